"""The part of a tool's document that says who may call it, with what, and who must agree."""

from collections.abc import Callable, Collection, Iterator
from typing import Annotated, Any, Literal

from django.utils.translation import gettext as _
from msgspec import Meta, field

from reins.core.classification import Classification
from reins.core.errors import Problem
from reins.core.specs import Spec
from reins.core.templating import TemplateFault, expression_variables, variables
from tools.registry.tiers import Approvers, Deadline, Expression, Tier
from tools.registry.tiers import Confirm as Confirm

SCOPE = r"[A-Za-z0-9][A-Za-z0-9_.:/-]{0,99}"
# What a binding may read. A rule or a tier finds the same under `run`, beside the arguments.
IDENTITY = frozenset({"user", "end_user", "requester", "metadata", "input", "agent", "environment", "today"})

Calls = Annotated[int, Meta(ge=1, le=1_000_000)]


class Rule(Spec):
    check: Expression
    message: Annotated[str, Meta(min_length=1, max_length=500)]


class RateLimit(Spec):
    calls: Calls | None = None
    per_agent: Calls | None = None
    per_s: Annotated[float, Meta(ge=0.1, le=86_400)] = 60

    def __post_init__(self) -> None:
        if not (self.calls or self.per_agent):
            raise ValueError("Give `calls`, `per_agent` or both")


class Breaker(Spec):
    failures: Annotated[int, Meta(ge=1, le=1000)] = 10
    open_s: Annotated[float, Meta(ge=0.1, le=3600)] = 5


class ToolPolicy(Spec, kw_only=True):
    input: dict[str, Any] = field(default_factory=lambda: {"type": "object", "properties": {}})
    effect: Literal["read", "write", "dangerous"] = "write"
    confirm: Confirm | None = None  # where no tier applies
    tiers: Annotated[list[Tier], Meta(max_length=20)] = []
    approvers: Approvers = []  # emails and group names
    deadline: Deadline | None = None
    classification: Classification = "confidential"
    scopes: Annotated[list[Annotated[str, Meta(pattern=rf"^{SCOPE}\Z")]], Meta(max_length=50)] = []
    bind: Annotated[dict[str, Any], Meta(max_length=50)] = {}
    rules: Annotated[list[Rule], Meta(max_length=100)] = []
    unique_by: Annotated[list[str], Meta(max_length=20)] = []
    rate_limit: RateLimit | None = None
    breaker: Breaker | None = None
    max_wait_s: Annotated[float, Meta(ge=0, le=86_400)] = 120  # for a rate limit or an open breaker

    @property
    def writes(self) -> bool:
        return self.effect != "read"

    @property
    def confirmation(self) -> Confirm | None:
        defaults: dict[str, Confirm] = {"write": "operator", "dangerous": "two_operators"}
        return self.confirm or defaults.get(self.effect)

    @property
    def offered_input(self) -> dict[str, Any]:
        """The schema that a model sees."""
        if not self.bind:
            return self.input
        properties = {name: each for name, each in self._properties.items() if name not in self.bind}
        required = [name for name in self.input.get("required", ()) if name not in self.bind]
        return self.input | {"properties": properties, "required": required}

    @property
    def _properties(self) -> dict[str, Any]:
        properties = self.input.get("properties")
        return properties if isinstance(properties, dict) else {}

    def policy_problems(self) -> Iterator[Problem]:
        if self.effect == "dangerous" and self.confirmation != "two_operators":
            yield Problem("confirm", _("A dangerous tool needs two_operators."))
        if self.unique_by and not self.writes:
            yield Problem("unique_by", _("This is for writes. A read may be repeated."))
        named = [(f"bind.{name}", name) for name in self.bind]
        named += [(f"unique_by[{index}]", name) for index, name in enumerate(self.unique_by)]
        for place, name in named:
            if name not in self._properties:
                yield Problem(place, _("`input.properties` has no %(name)s.") % {"name": name})
        for name, template in self.bind.items():
            yield from _unreadable(f"bind.{name}", variables, template, IDENTITY)
        known = {"run", "arguments", *self._properties}
        for index, rule in enumerate(self.rules):
            yield from _unreadable(f"rules[{index}].check", expression_variables, rule.check, known)
        for index, tier in enumerate(self.tiers):
            yield from self._tier_problems(f"tiers[{index}]", tier, known)
            if index and not (self.tiers[index - 1].when or self.tiers[index - 1].daily_cap):
                yield Problem(f"tiers[{index}]", _("This is never reached: the tier before it takes every call."))

    def _tier_problems(self, place: str, tier: Tier, known: Collection[str]) -> Iterator[Problem]:
        if self.effect == "dangerous" and tier.confirm != "two_operators":
            yield Problem(f"{place}.confirm", _("A dangerous tool needs two_operators."))
        if tier.when:
            yield from _unreadable(f"{place}.when", expression_variables, tier.when, known)
        if tier.daily_cap and tier.daily_cap.sum is not None:
            summed = self._properties.get(tier.daily_cap.sum)
            if not isinstance(summed, dict) or summed.get("type") not in ("number", "integer"):
                yield Problem(f"{place}.daily_cap.sum", _("Name an argument of the type number or integer."))


def _unreadable(place: str, read: Callable[[Any], set[str]], source: Any, known: Collection[str]) -> Iterator[Problem]:
    try:
        unknown = read(source).difference(known)
    except TemplateFault as fault:
        yield Problem(place, str(fault))
        return
    if unknown:
        names = {"unknown": ", ".join(sorted(unknown)), "known": ", ".join(sorted(known))}
        yield Problem(place, _("There is no %(unknown)s here. You can read: %(known)s.") % names)
