"""A tool's policy applied to one call. `identity` holds the names in `policy.IDENTITY`."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from reins.core.classification import kinds_above
from reins.core.errors import Invalid, Problem
from reins.core.templating import TemplateFault, fill, holds
from tools.registry.policy import ToolPolicy
from tools.registry.tiers import LEVELS, Confirm, Tier, strictest

Identity = Mapping[str, Any]
_EXPRESSION = re.compile(r"\{\{.*?\}\}", re.DOTALL)
KINDS = {
    "phone": "a phone number",
    "email": "an email address",
    "cn_id": "an identity number",
    "ssn": "a social security number",
    "card": "a card number",
    "iban": "a bank account number",
    "credential": "a credential",
}


class Unbound(Exception):
    """The run lacks what a binding needs."""


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, path)
    else:
        yield path, value


def _value(template: Any, identity: Identity) -> Any:
    for _, text in _leaves(template):
        # Null is written as nothing, which would give every run without an end user the same `customer-`.
        parts = _EXPRESSION.findall(text) if isinstance(text, str) and "{%" not in text else ()
        if any(fill(part, identity) in (None, "") for part in parts):
            return None
    return fill(template, identity)


def with_bound(policy: ToolPolicy, arguments: dict[str, Any], identity: Identity) -> dict[str, Any]:
    """Raises `Invalid` if the caller tried to choose one of them, or `Unbound`."""
    if chosen := [name for name in policy.bind if name in arguments]:
        raise Invalid(*(Problem(name, "The platform fills this in. Leave it out.") for name in chosen))
    bound = {}
    for name, template in policy.bind.items():
        try:
            bound[name], cause = _value(template, identity), "it is empty."
        except TemplateFault as fault:
            bound[name], cause = None, str(fault)
        if bound[name] in (None, ""):
            raise Unbound(f"Not called: the platform fills in {name}, and this run has no value for it: {cause}")
    return arguments | bound


def _context(policy: ToolPolicy, arguments: dict[str, Any], identity: Identity) -> dict[str, Any]:
    absent = dict.fromkeys(policy.input.get("properties", ()))
    return {**absent, **arguments, "arguments": arguments, "run": identity}


def leaks(policy: ToolPolicy, arguments: dict[str, Any]) -> Iterator[Problem]:
    for path, value in _leaves(arguments):
        if isinstance(value, str | int | float):
            # The name is a cue: nine digits under `ssn` are not an order number.
            for kind in sorted(kinds_above(policy.classification, f"{path}: {value}")):
                message = f"This holds {KINDS[kind]}, which a tool classified {policy.classification} may not receive."
                yield Problem(path, message)


def broken_rules(policy: ToolPolicy, arguments: dict[str, Any], identity: Identity) -> Iterator[Problem]:
    context = _context(policy, arguments, identity)
    for rule in policy.rules:
        try:
            if not holds(rule.check, context):
                yield Problem("", rule.message)
        except TemplateFault as fault:
            yield Problem("", f"{rule.message} (The rule could not be checked: {fault})")


class Level(NamedTuple):
    confirm: Confirm | None
    tier: int | None = None
    capped: bool = False  # a lower tier would have applied, but for its daily cap


def _above(confirm: Confirm) -> Confirm:
    return LEVELS[LEVELS.index(confirm) + 1]


def level(
    policy: ToolPolicy, arguments: dict[str, Any], identity: Identity, floor: Confirm | None, full: Collection[int] = ()
) -> Level:
    """The first tier that fits decides. One whose cap is `full` passes the call on, to someone stricter."""
    context, capped = _context(policy, arguments, identity), False
    for index, tier in enumerate(policy.tiers):
        try:
            if tier.when and not holds(tier.when, context):
                continue
        except TemplateFault:
            return Level(strictest("operator", floor, policy.confirmation, *(each.confirm for each in policy.tiers)))
        if strictest(floor, tier.confirm) != tier.confirm:
            return Level(floor, capped=capped)  # above this tier, so outside its cap
        if index not in full and weight(tier, arguments) is not None:
            return Level(tier.confirm, index, capped)
        floor, capped = _above(tier.confirm), True
    return Level(strictest(floor, policy.confirmation), capped=capped)


def weight(tier: Tier, arguments: dict[str, Any]) -> float | None:
    """What a call takes of the tier's cap. None if it lacks the argument, which may then stand for any amount."""
    if tier.daily_cap is None or tier.daily_cap.sum is None:
        return 1
    amount = arguments.get(tier.daily_cap.sum)
    return abs(amount) if isinstance(amount, int | float) else None
