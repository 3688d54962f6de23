"""What a list of rules makes of one value."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from msgspec import Struct

from tools.guardrails.checks import REMOVED, Guarded, Hit, Rule, masked, rewritten
from tools.guardrails.spec import Action

Outcome = Literal["pass"] | Action
_ORDER = ("pass", *get_args(Action))


class Finding(Struct, omit_defaults=True):
    guardrail: str
    number: int  # of the check, from 1
    check: str
    action: Action
    signs: list[str] = []


@dataclass
class Verdict:
    value: Any  # with what the rules mask taken out
    findings: list[Finding] = field(default_factory=list)
    strictest: Rule | None = None

    @property
    def outcome(self) -> Outcome:
        return self.strictest.check.action if self.strictest else "pass"

    def add(self, rule: Rule, signs: list[str]) -> None:
        self.findings.append(Finding(rule.guardrail, rule.number, rule.check.type, rule.check.action, signs))
        if _ORDER.index(rule.check.action) > _ORDER.index(self.outcome):
            self.strictest = rule

    def add_ruling(self, rule: Rule, sign: str) -> None:
        """A judge points at no span, so masking takes all the text."""
        self.add(rule, [sign])
        if rule.check.action == "mask":
            self.value = _emptied(self.value)


def _emptied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _emptied(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_emptied(item) for item in value]
    return REMOVED if isinstance(value, str) else value


def examine(rules: Sequence[Rule], value: Any, guarded: Guarded) -> Verdict:
    signs: defaultdict[int, set[str]] = defaultdict(set)
    seen: dict[str, str] = {}

    def change(text: str) -> str:
        if text not in seen:
            to_mask: list[Hit] = []
            for index, rule in enumerate(rules):
                if hits := rule.hits(text, guarded):
                    signs[index].update(hit.sign for hit in hits)
                    to_mask += hits if rule.check.action == "mask" else ()
            seen[text] = masked(text, to_mask)
        return seen[text]

    verdict = Verdict(rewritten(value, change))
    for index in sorted(signs):
        verdict.add(rules[index], sorted(signs[index] - {""}))
    return verdict
