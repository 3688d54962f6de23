"""An evaluation as the pages and the API tell it."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher
from typing import Any

from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Sum
from django.utils.translation import gettext_lazy as _

from evals.evaluations import actions
from evals.evaluations.models import Evaluation, Trial
from evals.evaluations.veil import Veil
from tenants.actors import Actor

FILTERS = {"": _("All"), "failed": _("Failed"), "regressions": _("Regressions"), "improvements": _("Improvements")}
VEILED = ("error", "faults", "calls", "answer", "criterion", "judge_reason")


@dataclass
class Progress:
    done: int  # of both versions' cases
    total: int
    passed: int
    failed: int
    errors: int
    uncounted: int
    judged: int
    reused: int
    baseline_errors: int
    judge_cost_usd: Decimal
    cost_usd: Decimal


def progress(evaluation: Evaluation) -> Progress:
    done, ours, sound = Q(state=Trial.State.DONE), Q(is_baseline=False), Q(error="")
    counted = {
        "done": done,
        "total": Q(),
        "passed": ours & Q(passed=True),
        "failed": ours & sound & Q(passed=False),
        "errors": ours & ~sound,
        "uncounted": ours & done & Q(passed=None),
        "judged": Q(judged__isnull=False, reused=False),
        "reused": Q(reused=True),
        "baseline_errors": ~ours & ~sound,
    }
    # An aggregate named like a column would hide that column from the filters.
    found = evaluation.trials.aggregate(
        **{f"n_{name}": Count("pk", filter=which or None) for name, which in counted.items()},
        n_judge_cost_usd=Sum("judge_cost_usd", default=0),
    )
    cost = actions.spent(evaluation) if evaluation.is_running else evaluation.cost_usd
    return Progress(**{name.removeprefix("n_"): value for name, value in found.items()}, cost_usd=cost)


def _which(only: str) -> Q:
    live = Trial.objects.filter(
        evaluation=OuterRef("evaluation"), number=OuterRef("number"), is_baseline=True, state=Trial.State.DONE
    )
    return {
        "failed": Q(passed=False),
        "regressions": Q(Exists(live.exclude(passed=False)), passed=False),
        "improvements": Q(Exists(live.filter(passed=False)), passed=True),
    }.get(only, Q())


def trials(evaluation: Evaluation, actor: Actor, only: str = "") -> QuerySet[Trial]:
    ours = Trial.objects.visible_to(actor).filter(_which(only), evaluation=evaluation, is_baseline=False)
    return ours.defer("sealed").order_by("number")


def to_spot_check(evaluation: Evaluation, actor: Actor) -> QuerySet[Trial]:
    """In the order of their hashes, which has nothing to do with their verdicts."""
    judged = Trial.objects.visible_to(actor).filter(evaluation=evaluation, judged__isnull=False, reused=False)
    return (
        judged.exclude(criterion="")
        .exclude(spot_checks__member=actor.member)
        .select_related("run")
        .order_by("digest", "id")
    )


@dataclass
class Pair:
    result: Trial
    baseline: Trial | None

    @property
    def change(self) -> str:
        if self.baseline is None or "pending" in (self.result.outcome, self.baseline.outcome):
            return ""
        if self.result.passed is False and self.baseline.passed is not False:
            return "regression"
        return "improvement" if self.result.passed and self.baseline.passed is False else "same"

    @property
    def calls(self) -> list[dict[str, Any]]:
        """Both versions' calls in one list. `side` is added, removed or same."""
        ours = self.result.calls
        theirs = self.baseline.calls if self.baseline and self.change else ours
        old, new = ([(call["name"], call["arguments"]) for call in each] for each in (theirs, ours))
        matcher = SequenceMatcher(None, old, new)
        lines = []
        for tag, start, end, our_start, our_end in matcher.get_opcodes():
            lines += [call | {"side": "removed"} for call in theirs[start:end] if tag != "equal"]
            lines += [call | {"side": "same" if tag == "equal" else "added"} for call in ours[our_start:our_end]]
        return lines


def veiled(evaluation: Evaluation, shown: Sequence[Trial], actor: Actor) -> None:
    veil = Veil(evaluation, actor)
    for trial in shown:
        vars(trial).update({name: veil(getattr(trial, name)) for name in VEILED})


def pairs(evaluation: Evaluation, ours: Sequence[Trial], actor: Actor) -> list[Pair]:
    live = evaluation.trials.filter(is_baseline=True, number__in=[each.number for each in ours]).defer("sealed")
    theirs = {trial.number: trial for trial in live}
    veiled(evaluation, [*ours, *theirs.values()], actor)
    return [Pair(trial, theirs.get(trial.number)) for trial in ours]
