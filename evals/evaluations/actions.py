from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.db.models import F, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import validation
from agents.models import Agent, AgentVersion
from evals.evaluations.models import Evaluation, SpotCheck, Trial
from evals.evaluations.verdicts import baseline_for
from evals.gates.resolving import Resolved, resolve
from reins.core.db.fields import first_id_at
from reins.core.errors import Conflict, Denied, NotReady, Problem, TooMany
from reins.core.masking import summary
from reins.core.specs import canonical, plain
from runs import actions as runs
from runs.models import ENDED, Run
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Environment
from tenants.models.base import data_key
from tenants.roles import Permission
from tools.llm.pricing import price_of

ENVIRONMENT = Environment.TEST
MOST_CASES = 20_000
MOST_RUNNING = 20
REUSED_FOR = timedelta(days=1)  # providers and live reads drift


def _obstacles(version: AgentVersion, resolved: Resolved, actor: Actor) -> Iterator[Problem]:
    yield from validation.obstacles(version, ENVIRONMENT, actor.member)
    if resolved.judge and price_of(resolved.judge.spec) is None:
        message = _("The judge %(model)s has no known price. Give it a `price` (0 for a local one).")
        yield Problem("judge", message % {"model": resolved.judge})
    if sum(len(suite.cases) for suite in resolved.suites) > MOST_CASES:
        yield Problem("datasets", _("A gate's datasets may have at most 20,000 cases together."))


def _reusable(version: AgentVersion) -> dict[str, dict[str, Any]]:
    """The newest result of each case. One that ended in an error would make the live version easy to beat."""
    recent = Trial.objects.filter(version=version, pk__gte=first_id_at(timezone.now() - REUSED_FOR), reused=False)
    sound = recent.filter(state=Trial.State.DONE, error="").exclude(passed=False, run__error_class__gt="")
    newest = sound.order_by("digest", "-id").distinct("digest")
    return {row["digest"]: row for row in newest.values("digest", *Trial.RESULT)}


def _trials(evaluation: Evaluation, resolved: Resolved) -> Iterator[Trial]:
    key, baseline = data_key(evaluation.tenant_id), evaluation.baseline
    known = _reusable(baseline) if baseline else {}
    cases = ((suite, place, case) for suite in resolved.suites for place, case in enumerate(suite.cases, 1))
    for number, (suite, place, case) in enumerate(cases, 1):
        # Scopes and knowledge rights are the requester's, so another person's result is not comparable.
        terms = [case, resolved.spec.reads, evaluation.judge_id, evaluation.requester_id]
        digest, name = key.digest(canonical(terms)), summary(case.name) or f"#{place}"
        shared = {"evaluation": evaluation, "tenant_id": evaluation.tenant_id, "number": number, "suite": suite.name}
        for version in filter(None, (evaluation.version, baseline)):
            trial = Trial(**shared, version=version, is_baseline=version is baseline, name=name, digest=digest)
            trial.high_risk = case.high_risk
            if trial.is_baseline and digest in known:
                vars(trial).update(known[digest], reused=True, state=Trial.State.DONE)
            else:
                trial.turns_left = len(case.earlier) + 1
                trial.seal(case)
            yield trial


@action
def evaluate(version: AgentVersion, *, actor: Actor) -> Evaluation:
    """While the same evaluation is running, that one is the answer."""
    actor.require(Permission.TEST_AGENT, version.resource)
    if actor.member is None:
        raise Denied(_("A run needs a person or a service account to answer for it."))
    agent = Agent.objects.select_for_update(no_key=True).get(pk=version.resource_id)
    resolved = resolve(version)
    if problems := list(_obstacles(version, resolved, actor)):
        raise NotReady(*problems)
    terms = {"version": version, "baseline": baseline_for(version), "gate_hash": resolved.hash}
    running = Evaluation.objects.filter(status=Evaluation.Status.RUNNING)
    if twin := running.filter(**terms).first():
        return twin
    if running.count() >= MOST_RUNNING:
        raise TooMany(_("A tenant may have 20 evaluations running. Wait for one, or cancel it."), retry_after=5)
    evaluation = Evaluation.objects.create(
        **terms,
        agent=agent,
        manifest_hash=version.hash,
        gate=plain(resolved.spec),
        suites=[
            plain({"name": each.name, "version_id": each.version_id, "number": each.number, "size": len(each.cases)})
            for each in resolved.suites
        ],
        judge=resolved.judge,
        attempt=agent.evaluations.filter(manifest_hash=version.hash).count() + 1,
        total=sum(len(suite.cases) for suite in resolved.suites),
        requester=actor.member,
        key=actor.key,
    )
    agent.versions.filter(pk=version.pk, state=AgentVersion.State.DRAFT).update(state=AgentVersion.State.TESTING)
    record(actor, "evaluation.started", evaluation, hash=version.hash, gate=resolved.hash, attempt=evaluation.attempt)
    if resolved.obstacles:
        abandon(evaluation, " ".join(resolved.obstacles), actor)
    else:
        Trial.objects.bulk_create(_trials(evaluation, resolved), batch_size=500)
    return evaluation


def spent(evaluation: Evaluation) -> Decimal:
    """So far: by turns that have ended, turns under way, and the judge."""
    booked = evaluation.trials.aggregate(usd=Sum(F("cost_usd") + F("judge_cost_usd"), default=0))
    open_ = evaluation.trials.filter(state=Trial.State.RUNNING).aggregate(usd=Sum("run__cost_usd", default=0))
    return Decimal(booked["usd"] + open_["usd"])


def close(evaluation: Evaluation, reasons: list[str], actor: Actor) -> None:
    evaluation.status = Evaluation.Status.FAILED if reasons else Evaluation.Status.PASSED
    evaluation.reasons, evaluation.cost_usd, evaluation.finished_at = reasons, spent(evaluation), timezone.now()
    evaluation.save(update_fields=evaluation.mutable)
    record(actor, f"evaluation.{evaluation.status}", evaluation, reasons=reasons, attempt=evaluation.attempt)


def abandon(evaluation: Evaluation, error: str, actor: Actor) -> None:
    """Of a locked evaluation."""
    unfinished = Run.objects.filter(pk__in=evaluation.trials.filter(state=Trial.State.RUNNING).values("run"))
    for run in unfinished.exclude(status__in=ENDED).select_for_update(no_key=True).order_by("id"):
        runs.cancel(run, actor.name)
    evaluation.error = error
    close(evaluation, [error], actor)
    evaluation.trials.exclude(state=Trial.State.DONE).update(
        state=Trial.State.DONE, sealed=None, passed=False, error=_("The evaluation stopped before this case ended.")
    )


def may_cancel(evaluation: Evaluation, actor: Actor) -> bool:
    return actor.can(Permission.TEST_AGENT, evaluation.agent) or actor.can(Permission.RECOVER_RUNS)


@action
def cancel_evaluation(evaluation: Evaluation, *, actor: Actor) -> None:
    if not may_cancel(evaluation, actor):
        actor.require(Permission.TEST_AGENT, evaluation.agent)
    evaluation.refresh_from_db(from_queryset=Evaluation.objects.select_for_update(no_key=True))
    if not evaluation.is_running:
        raise Conflict(_("This evaluation has already ended."))
    abandon(evaluation, _("%(who)s cancelled it.") % {"who": actor.name}, actor)


@action
def spot_check(trial: Trial, passed: bool, *, actor: Actor) -> None:
    """It measures the judge, and changes no verdict."""
    actor.require(Permission.REVIEW_RUNS)
    if actor.member is None or trial.judged is None or trial.reused:
        raise Conflict(_("The judge gave no verdict on this case in this evaluation."))
    if not SpotCheck.objects.get_or_create(trial=trial, member=actor.member, defaults={"passed": passed})[1]:
        raise Conflict(_("You have already checked this answer."))
    record(actor, "evaluation.spot_checked", trial.evaluation, case=trial.number, agreed=passed == trial.judged)
