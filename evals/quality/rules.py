from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import re2
from django.utils.translation import gettext as _

from evals.quality.evidence import Evidence
from evals.quality.spec import EVERY_NODE, ChecksSpec, Rule
from reins.core.errors import Problem
from reins.core.masking import summary
from reins.core.templating import TemplateFault, expression_variables, holds
from runs.engine.values import as_text
from tools.guardrails.checks import compiled

OF_RUN = {"input", "nodes", "run"}
OF_OUTPUT = OF_RUN | {"node", "output", "text"}
MOST_OUTPUTS = 200  # for one rule in one run


@dataclass(frozen=True)
class Finding:
    """An output broke the rule or, with `error`, could not be judged by it. Only the first flags the run."""

    rule: str
    node: str
    broken: bool
    excerpt: str = ""
    error: str = ""


def _expression_problems(field: str, source: str | None, known: set[str]) -> Iterator[Problem]:
    try:
        unknown = expression_variables(source) - known if source else ()
    except TemplateFault as fault:
        yield Problem(field, fault.message)
        return
    if unknown:
        names = {"name": min(unknown), "known": ", ".join(sorted(known))}
        yield Problem(field, _("`%(name)s` is unknown here. Use %(known)s.") % names)


def problems(spec: ChecksSpec, nodes: set[str]) -> Iterator[Problem]:
    yield from _expression_problems("intent", spec.intent, OF_RUN)
    for index, rule in enumerate(spec.rules):
        at = f"rules[{index}]"
        if any(each.name == rule.name for each in spec.rules[:index]):
            yield Problem(f"{at}.name", _("Another rule has this name."))
        if not (rule.expect or rule.matches or rule.forbids):
            yield Problem(at, _("Give `expect`, `matches` or `forbids`."))
        if rule.node not in (None, EVERY_NODE, *nodes):
            message = _("The agent has no such node. It has %(nodes)s.") % {"nodes": ", ".join(sorted(nodes))}
            yield Problem(f"{at}.node", message)
        yield from _expression_problems(f"{at}.when", rule.when, OF_OUTPUT)
        yield from _expression_problems(f"{at}.expect", rule.expect, OF_OUTPUT)
        for name, pattern in (("matches", rule.matches), ("forbids", rule.forbids)):
            try:
                compiled(pattern or "")
            except re2.error as error:
                message = _(
                    "This is not usable (%(cause)s). Patterns are RE2's, with no look-around or back-references."
                )
                yield Problem(f"{at}.{name}", message % {"cause": error.args[0].decode(errors="replace")})


def _subjects(rule: Rule, evidence: Evidence) -> list[tuple[str, dict[str, Any]]]:
    if rule.node is None:
        return [evidence.answer] if evidence.answer else []
    return [each for each in evidence.outputs if rule.node in (EVERY_NODE, each[0])][:MOST_OUTPUTS]


def _passes(rule: Rule, context: dict[str, Any]) -> bool:
    return (
        not (rule.forbids and compiled(rule.forbids).search(context["text"]))
        and bool(not rule.matches or compiled(rule.matches).search(context["text"]))
        and (not rule.expect or holds(rule.expect, context))
    )


def judge(rules: list[Rule], evidence: Evidence) -> tuple[set[str], list[Finding]]:
    """The nodes that got a verdict, and at most one finding for each rule and node."""
    judged: set[str] = set()
    findings: dict[tuple[str, str], Finding] = {}
    for rule in rules:
        for node, output in _subjects(rule, evidence):
            text = as_text(output)
            context = evidence.context | {"node": node, "output": output, "text": text}
            try:
                if rule.when and not holds(rule.when, context):
                    continue
                if not _passes(rule, context):
                    findings[rule.name, node] = Finding(rule.name, node, broken=True, excerpt=summary(text, 300))
                judged.add(node)
            except TemplateFault as fault:
                findings.setdefault((rule.name, node), Finding(rule.name, node, broken=False, error=fault.message))
    return judged, list(findings.values())
