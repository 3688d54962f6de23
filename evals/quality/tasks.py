"""Checks a sample of the runs that have ended."""

import logging
import time
from dataclasses import asdict
from datetime import datetime, timedelta
from uuid import UUID

from django.db import InterfaceError, OperationalError
from django.db.models import Exists, OuterRef, QuerySet, TextField
from django.db.models.functions import MD5, Cast, Coalesce
from django.utils.translation import gettext as _

from evals.quality.assessing import describe, locked, store
from evals.quality.evidence import Evidence
from evals.quality.models import Assessment, Checks
from evals.quality.rules import Finding, judge
from reins.core.db.scope import rows, tenant_scope
from reins.core.periodic import every, isolated
from runs.models import Run
from runs.rehearsals.models import Purpose, Rehearsal

logger = logging.getLogger(__name__)

BATCH = 500
TURN_SECONDS = 2  # then the next agent has its turn
OUTAGES = (OperationalError, InterfaceError, OSError)  # no fault of the run, which is tried again
MARGIN = timedelta(seconds=5)  # a transaction takes its time a moment before others can see that it began


def _horizon() -> datetime:
    """`finished_at` is when a step's transaction began, so every run that ended before the oldest open one shows."""
    [(oldest,)] = rows(
        """SELECT LEAST(now(), min(xact_start)) FROM pg_stat_activity
           WHERE datname = current_database() AND usename = current_user"""
    )
    return oldest - MARGIN  # type: ignore[no-any-return]


def sampled(runs: QuerySet[Run], rate: float) -> QuerySet[Run]:
    """By the run's id alone, so every scheduler agrees, and a higher rate keeps what a lower one took."""
    if rate >= 1:
        return runs
    return runs.alias(lot=MD5(Cast("pk", TextField()))).filter(lot__lt=f"{int(rate * 16**8):08x}")


def due(checks: Checks) -> QuerySet[Run]:
    # `purged_at` lets this read the index of ending times, and only from the last look onwards.
    ended = Run.objects.filter(agent=checks.agent_id, purged_at=None, finished_at__gte=checks.checked_until)
    unreal = Rehearsal.objects.filter(pk=Coalesce(OuterRef("root"), OuterRef("pk"))).exclude(purpose=Purpose.SHADOW)
    done = Assessment.objects.filter(pk=OuterRef("pk"), checked_seq=OuterRef("seq"))
    return sampled(ended, checks.spec.sample).filter(~Exists(unreal), ~Exists(done)).order_by("finished_at")


def _check(run_id: UUID, checks: Checks) -> None:
    run = locked(run_id)
    assessment = Assessment.objects.filter(pk=run_id).first() or Assessment(pk=run_id, run=run)
    if assessment.checked_seq == run.seq or run.purged_at or not run.finished_at:
        return
    evidence = Evidence.of(run)
    describe(assessment, evidence, checks)
    judged, findings = judge(checks.spec.rules, evidence)
    assessment.checked_seq, assessment.checked_nodes = run.seq, sorted(judged)
    assessment.findings = [asdict(each) for each in findings]
    assessment.flagged_nodes = sorted({each.node for each in findings if each.broken})
    assessment.flagged = bool(assessment.flagged_nodes)
    if assessment.flagged:
        assessment.reopen()
    store(assessment)


def _pass_over(run_id: UUID, checks: Checks) -> None:
    run = locked(run_id)
    assessment = Assessment.objects.filter(pk=run_id).first() or Assessment(pk=run_id, run=run)
    error = _("The run could not be read. The scheduler's log has the cause.")
    assessment.checked_seq = run.seq
    assessment.findings = [*assessment.findings, asdict(Finding(checks.name, "*", broken=False, error=error))]
    store(assessment)


def _take_turn(tenant_id: UUID, checks_id: UUID) -> bool:
    """True if runs are left."""
    horizon, deadline = _horizon(), time.monotonic() + TURN_SECONDS
    with tenant_scope(tenant_id):
        checks = Checks.objects.filter(pk=checks_id).first()
        if checks is None:
            return False
        batch = list(due(checks).values_list("pk", "finished_at")[:BATCH]) if checks.spec.rules else []
    reached = None
    for count, (run_id, finished_at) in enumerate(batch, 1):
        try:
            with tenant_scope(tenant_id):
                _check(run_id, checks)
        except OUTAGES:
            raise
        except Exception:
            logger.exception("Run %s could not be checked.", run_id)
            with tenant_scope(tenant_id):
                _pass_over(run_id, checks)
        if count == BATCH or time.monotonic() > deadline:
            reached = finished_at
            break
    until = min(horizon, reached or horizon)
    with tenant_scope(tenant_id):
        Checks.objects.filter(pk=checks_id, checked_until__lt=until).update(checked_until=until)
    return reached is not None


@every(5)
def check_runs() -> None:
    behind, deadline = rows("SELECT * FROM reins_all_checks()"), time.monotonic() + 30
    while behind and time.monotonic() < deadline:
        turns, behind = behind, []
        for tenant_id, checks_id in turns:
            with isolated("checks", checks_id):
                if _take_turn(tenant_id, checks_id):
                    behind.append((tenant_id, checks_id))
