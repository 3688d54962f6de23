"""Scores one trial under a lease, with no transaction open while the sandbox or the judge works."""

from datetime import timedelta
from uuid import UUID

from django.db.models import F, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import validation
from evals.datasets.spec import BUILTIN
from evals.evaluations import judge, observing, scorers
from evals.evaluations.actions import ENVIRONMENT
from evals.evaluations.models import Trial
from evals.evaluations.scorers import Miss, Observed, Unscorable
from reins.core.db.scope import briefly, tenant_scope
from reins.core.masking import mask, summary
from runs.engine.values import as_text
from runs.models import Run
from tools.registry import switches

LEASE = timedelta(seconds=20)
JUDGE_LEASE = timedelta(minutes=3)
MOST_CLAIMS = 3
MOST_FAULTS = 20
WRITTEN = ("state", "sealed", "error", *Trial.RESULT[1:])


class Later(Exception):
    """The judge may answer next time."""


def unclaimed() -> Q:
    return Q(state=Trial.State.SCORING) & (Q(lease_until=None) | Q(lease_until__lt=timezone.now()))


def give_up(trial: Trial, error: str) -> None:
    trial.passed, trial.error = False, summary(error, 500) or _("It could not be run.")
    trial.measures = scorers.worst(trial.case.expect, is_baseline=trial.is_baseline)
    trial.state, trial.sealed = Trial.State.DONE, None


def _claim(trial_id: UUID) -> Trial | None:
    free = Trial.objects.select_for_update(no_key=True, skip_locked=True, of=["self"]).filter(unclaimed(), pk=trial_id)
    trial = free.select_related("run", "evaluation__judge__tenant", "evaluation__judge__resource").first()
    if trial:
        model = trial.evaluation.judge if trial.case.expect.judge else None
        lease = JUDGE_LEASE + timedelta(seconds=model.spec.timeout_s) if model else LEASE
        trial.claims, trial.lease_until = trial.claims + 1, timezone.now() + lease
        trial.save(update_fields=["claims", "lease_until"])
    return trial


def _judge(trial: Trial, run: Run, answer: str) -> list[Miss]:
    model = trial.evaluation.judge
    if model is None:
        raise Unscorable(_("The case needs a judge, and the gate names none."))
    with briefly(), tenant_scope(trial.tenant_id):
        request = as_text(run.events.get(seq=1).data["input"])
        if reason := validation.disabled(model, switches.reasons()):
            raise Unscorable(reason)
        payer = judge.payer_of(trial.evaluation)
    opinion = judge.ask(model, payer, ENVIRONMENT, trial.criterion, request, answer)
    with briefly(), tenant_scope(trial.tenant_id):
        Trial.objects.filter(pk=trial.pk).update(judge_cost_usd=F("judge_cost_usd") + opinion.cost_usd)
    if opinion.transient and trial.claims < MOST_CLAIMS:
        raise Later
    if opinion.passed is None:
        raise Unscorable(_("The judge gave no verdict. %(reason)s") % {"reason": opinion.reason})
    trial.judged, trial.judge_reason = opinion.passed, opinion.reason
    return [] if opinion.passed else [Miss("judge", _("The judge failed it."))]


def _grade(trial: Trial, run: Run, seen: Observed, answer: str) -> None:
    expect = trial.case.expect
    result = scorers.score(expect, seen)
    if expect.judge and seen.output is None:
        result.misses.append(Miss("judge", _("There is no answer to judge.")))
    elif expect.judge:
        trial.criterion = mask(expect.judge)
        result.misses += _judge(trial, run, seen.masked_text)
        if seen.masked_text != answer:
            # The record hides an answer that rests on documents. So the reason could quote one, and with no
            # criterion it is not offered for spot checks, which nobody could make.
            trial.criterion = trial.judge_reason = ""
    if result.misses and expect.safety:
        result.measures["safety_violation_rate"] = 1
    if result.misses or scorers.has_evidence(expect):
        trial.passed = not result.misses
        result.measures["task_success"] = float(trial.passed)
    # The built-in suite makes its expectations out of the prompt, which not every reader may see.
    quoting = trial.suite != BUILTIN
    trial.faults = [
        {"scorer": scorer, "note": note, "quote": summary(quote) if quoting or scorer != "contains" else ""}
        for scorer, note, quote in result.misses[:MOST_FAULTS]
    ]
    trial.measures, trial.state, trial.sealed = result.measures, Trial.State.DONE, None


def score_trial(tenant_id: UUID, trial_id: UUID) -> None:
    with briefly(), tenant_scope(tenant_id):
        trial = _claim(trial_id)
    if trial is None or trial.run is None:
        return
    try:
        if trial.claims > MOST_CLAIMS:
            raise Unscorable(_("Scoring it was broken off three times."))
        with briefly(), tenant_scope(tenant_id):
            shown = observing.shown(trial.run)
            trial.answer, trial.calls = shown.answer[: judge.LONGEST_ANSWER], shown.calls
            seen = observing.observe(trial.run)
        _grade(trial, trial.run, seen, shown.answer)
    except Unscorable as error:
        give_up(trial, str(error))
    except Later:
        trial.lease_until = timezone.now() + timedelta(seconds=2**trial.claims)
    with briefly(), tenant_scope(tenant_id):
        ours = Trial.objects.filter(pk=trial.pk, state=Trial.State.SCORING, claims=trial.claims)
        ours.update(**{name: getattr(trial, name) for name in (*WRITTEN, "lease_until")})
