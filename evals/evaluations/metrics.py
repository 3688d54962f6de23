"""From the cases' measures to metrics, and from those to the gate's verdict."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from msgspec import Struct

from evals.evaluations import statistics
from evals.evaluations.models import Trial
from evals.evaluations.statistics import Estimate
from evals.gates.spec import Threshold
from reins.core.ui.formats import NOTHING, duration, money

LAYERS = {"result": gettext_lazy("Result"), "process": gettext_lazy("Process"), "system": gettext_lazy("System")}
KNOWN = {
    "task_success": ("result", gettext_lazy("Task success")),
    "citation_accuracy": ("result", gettext_lazy("Citation accuracy")),
    "no_answer_recognition": ("result", gettext_lazy("No-answer recognition")),
    "safety_violation_rate": ("result", gettext_lazy("Safety violations")),
    "tool_choice": ("process", gettext_lazy("Tool choice")),
    "argument_validity": ("process", gettext_lazy("Argument validity")),
    "human_intervention_rate": ("process", gettext_lazy("Human intervention")),
    "p95_latency_s": ("system", gettext_lazy("p95 latency")),
    "cost_per_run_usd": ("system", gettext_lazy("Cost per run")),
}
ROUNDING = 1e-12  # 0.92 - 0.9 is a little over 0.02
MOST_NAMED = 10
MOST_CODE_METRICS = 50

Measures = Mapping[int, Mapping[str, float]]  # by case
Outcome = Literal["held", "missed", "unmeasured", "skipped"]


class Check(Struct):
    rule: str
    limit: float
    outcome: Outcome


class Finding(Struct):
    metric: str
    layer: str
    estimate: Estimate | None
    baseline: Estimate | None
    change: Estimate | None  # over the cases that were measured on both
    checks: list[Check]


def is_share(metric: str) -> bool:
    return metric in KNOWN and KNOWN[metric][0] != "system"


def label(metric: str) -> str:
    return str(KNOWN[metric][1]) if metric in KNOWN else metric


def written(metric: str, value: float | None, *, signed: bool = False) -> str:
    if value is None:
        return NOTHING
    size = abs(value)
    if is_share(metric):
        text = f"{round(size * 100, 2 if 0 < min(size, 1 - size) < 0.001 else 1):g}%"
    else:
        text = {"p95_latency_s": duration(size), "cost_per_run_usd": money(size)}.get(metric, f"{size:,.6g}")
    return f"{'-' if value < -ROUNDING else '+' if signed and value > ROUNDING else ''}{text}"


def _statistic(metric: str) -> statistics.Statistic:
    return statistics.p95 if metric == "p95_latency_s" else statistics.mean


def _values(metric: str, measures: Measures) -> dict[int, float]:
    if metric.startswith("code.") and any("code_failed" in each for each in measures.values()):
        return {}  # a mean over the cases that happened to work would drop the others
    return {number: each[metric] for number, each in measures.items() if metric in each}


def _estimate(metric: str, values: dict[int, float]) -> Estimate | None:
    if not values:
        return None
    if is_share(metric):
        return statistics.wilson(sum(values.values()), len(values))
    return statistics.amount(list(values.values()), _statistic(metric))


def _change(metric: str, ours: dict[int, float], theirs: dict[int, float]) -> Estimate | None:
    if not (pairs := [(value, theirs[number]) for number, value in ours.items() if number in theirs]):
        return None
    return statistics.paired_shares(pairs) if is_share(metric) else statistics.paired_amounts(pairs, _statistic(metric))


def _outcome(rule: str, limit: float, ours: Estimate | None, theirs: Estimate | None, *, compared: bool) -> Outcome:
    if rule in ("min", "max"):
        value = ours.value if ours else None
    elif not compared:
        return "skipped"
    else:
        value = (ours.value - theirs.value) * (-1 if rule == "max_drop" else 1) if ours and theirs else None
    if value is None:
        return "unmeasured"
    return "held" if (limit - value if rule == "min" else value - limit) <= ROUNDING else "missed"


def findings(thresholds: Mapping[str, Threshold], ours: Measures, theirs: Measures | None) -> list[Finding]:
    """`theirs` is none when no other version is live."""
    coded = sorted({name for each in ours.values() for name in each if name.startswith("code.")})
    found = []
    for metric in dict.fromkeys([*KNOWN, *thresholds, *coded[:MOST_CODE_METRICS]]):
        mine, live = _values(metric, ours), _values(metric, theirs or {})
        estimate, baseline = _estimate(metric, mine), _estimate(metric, live)
        checks = [
            Check(rule, limit, _outcome(rule, limit, estimate, baseline, compared=theirs is not None))
            for rule in Threshold.__struct_fields__
            if (limit := getattr(thresholds.get(metric), rule, None)) is not None
        ]
        layer = KNOWN[metric][0] if metric in KNOWN else "result"
        found.append(Finding(metric, layer, estimate, baseline, _change(metric, mine, live), checks))
    return found


def rule_in_words(metric: str, check: Check) -> str:
    words = {
        "min": _("at least %(limit)s"),
        "max": _("at most %(limit)s"),
        "max_drop": _("a drop of at most %(limit)s"),
        "max_increase": _("a rise of at most %(limit)s"),
    }
    return words[check.rule] % {"limit": written(metric, check.limit)}


def _objection(finding: Finding, check: Check) -> str:
    metric = finding.metric
    names = {
        "metric": label(metric),
        "rule": rule_in_words(metric, check),
        "value": written(metric, finding.estimate.value if finding.estimate else None),
        "live": written(metric, finding.baseline.value if finding.baseline else None),
    }
    if check.outcome == "unmeasured" and finding.estimate:
        return _("%(metric)s could not be measured on the live version, and the gate asks for %(rule)s.") % names
    if check.outcome == "unmeasured":
        return _("%(metric)s could not be measured, and the gate asks for %(rule)s.") % names
    if check.rule in ("min", "max"):
        return _("%(metric)s is %(value)s, and the gate asks for %(rule)s.") % names
    return _("%(metric)s went from %(live)s to %(value)s, and the gate allows %(rule)s.") % names


def objections(found: Sequence[Finding], trials: Sequence[Trial]) -> Iterator[str]:
    """Why the version fails. `trials` are its own."""
    # A high-risk case with only a judge's approval has not been shown to pass either.
    risky = [trial for trial in trials if trial.high_risk and not trial.passed]
    for trial in risky[:MOST_NAMED]:
        unproven, failed = (
            _("Only a judge vouches for the high-risk case %(case)s."),
            _("The high-risk case %(case)s failed."),
        )
        yield (unproven if trial.passed is None else failed) % {"case": f"`{trial}`"}
    if more := len(risky[MOST_NAMED:]):
        yield ngettext("So did %(more)d more high-risk case.", "So did %(more)d more high-risk cases.", more) % {
            "more": more
        }
    for finding in found:
        yield from (_objection(finding, each) for each in finding.checks if each.outcome in ("missed", "unmeasured"))
    if not any(trial.passed for trial in trials):
        alone = any(trial.passed is None for trial in trials)
        yield _("No case passed on more than a judge's opinion.") if alone else _("No case passed.")
