"""Moves a tenant's evaluations on. Each step changes rows under the evaluation's lock, so it can be repeated."""

from datetime import timedelta
from decimal import Decimal
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.manifest import manifest_of
from evals.evaluations import metrics, scoring
from evals.evaluations.actions import ENVIRONMENT, abandon, close
from evals.evaluations.models import Evaluation, Trial
from reins.core.db.scope import tenant_scope
from reins.core.errors import Denied, Refusal, TooMany
from reins.core.specs import plain
from runs import actions as runs
from runs import inbox
from runs.engine.script import Given, Injected, Script
from runs.rehearsals.actions import rehearse
from runs.rehearsals.models import Purpose
from tenants.actors import Actor
from tenants.roles import Permission

WINDOW = 32  # of a tenant's trials, running or being scored
LONGEST_TURN = timedelta(hours=1)
State = Trial.State


def _script(trial: Trial, reads: str, actor: Actor) -> Script:
    case, nodes = trial.case, manifest_of(trial.tenant_id, trial.version_id).nodes
    # Naming a customer in a case must not be a way to read their data.
    live = reads == "live" and (not case.end_user or actor.can(Permission.ACT_FOR_CUSTOMERS))
    return Script(
        results=[Given(each.tool, each.result, each.arguments or {}, each.status) for each in case.tool_results],
        faults=[
            Injected(each.kind, *((each.at, "") if each.at in nodes else ("", each.at)), always=not each.once)
            for each in case.faults
        ],
        approve=case.approvals == "approve",
        reads="live" if live else "refused",
    )


def _start_turn(evaluation: Evaluation, trial: Trial, actor: Actor) -> None:
    case = trial.case
    try:
        trial.run = rehearse(
            trial.version,
            ENVIRONMENT,
            [*case.earlier, case.input][-trial.turns_left],
            _script(trial, evaluation.spec.reads, actor),
            purpose=Purpose.EVALUATION,
            conversation_id=trial.run.conversation_id if trial.run else None,
            end_user=case.end_user,
            budget_usd=None if case.budget_usd is None else Decimal(str(case.budget_usd)),
            actor=actor,
        )
    except (TooMany, Denied):
        raise
    except Refusal as refusal:
        scoring.give_up(trial, str(refusal))
    else:
        trial.state, trial.turns_left = State.RUNNING, trial.turns_left - 1
    trial.save(update_fields=trial.mutable)


def _collect(evaluation: Evaluation, system: Actor) -> None:
    for trial in evaluation.trials.filter(state=State.RUNNING).select_related("run").order_by("run_id"):
        if (run := trial.run) is None:
            continue
        if run.finished_at:
            trial.cost_usd += run.cost_usd
            trial.state = State.WAITING if trial.turns_left else State.SCORING
            trial.save(update_fields=["cost_usd", "state"])
        elif run.created_at < timezone.now() - LONGEST_TURN:
            inbox.lock(run)
            if not run.has_ended:
                runs.cancel(run, system.name)
            trial.cost_usd += run.cost_usd
            scoring.give_up(trial, _("Its run had not ended after an hour."))
            trial.save(update_fields=trial.mutable)


def _conclude(evaluation: Evaluation, system: Actor) -> None:
    names = ("evaluation", "number", "is_baseline", "suite", "name", "high_risk", "passed", "measures")
    trials = list(evaluation.trials.only(*names).order_by("number"))
    ours = [trial for trial in trials if not trial.is_baseline]
    theirs = {trial.number: trial.measures for trial in trials if trial.is_baseline} if evaluation.baseline_id else None
    found = metrics.findings(evaluation.spec.thresholds, {trial.number: trial.measures for trial in ours}, theirs)
    evaluation.findings = plain(found)
    evaluation.metrics = {each.metric: each.estimate and each.estimate.value for each in found}
    close(evaluation, list(metrics.objections(found, ours)), system)


def _advance(evaluation: Evaluation, share: int) -> None:
    system = Actor.system(evaluation.tenant, "evaluations")
    _collect(evaluation, system)
    busy = evaluation.trials.filter(state__in=(State.RUNNING, State.SCORING)).count()
    waiting = evaluation.trials.filter(state=State.WAITING).select_related("run", "version__resource")
    due = list(waiting.order_by("number")[: max(share - busy, 0)])
    if not (due or busy):
        _conclude(evaluation, system)
    if not due:
        return
    try:
        if (actor := Actor.of(evaluation.requester, evaluation.key).refreshed()) is None:
            raise Denied(_("Whoever started it has been removed, or their key has ended."))
        for trial in due:
            _start_turn(evaluation, trial, actor)
    except TooMany:
        pass  # the tenant's quota of runs will have room again
    except Denied as denial:
        abandon(evaluation, str(denial), system)


def running(tenant_id: UUID) -> list[UUID]:
    with tenant_scope(tenant_id):
        return list(Evaluation.objects.filter(status=Evaluation.Status.RUNNING).values_list("pk", flat=True))


def advance(tenant_id: UUID, evaluation_id: UUID, *, among: int = 1) -> list[UUID]:
    """Returns the trials that are ready to be scored."""
    with tenant_scope(tenant_id):
        free = Evaluation.objects.select_for_update(no_key=True, skip_locked=True, of=["self"])
        open_ = free.filter(pk=evaluation_id, status=Evaluation.Status.RUNNING)
        if (evaluation := open_.select_related("tenant", "requester__tenant", "key").first()) is None:
            return []
        _advance(evaluation, max(WINDOW // among, 1))
        return list(evaluation.trials.filter(scoring.unclaimed()).values_list("pk", flat=True))
