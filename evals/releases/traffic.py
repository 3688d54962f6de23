"""What the candidate's and the live version's runs did, in the form that the rule reads."""

from datetime import timedelta
from math import ceil

from django.db.models import Q, QuerySet
from django.utils import timezone

from evals.gates.spec import Stage
from evals.quality.signals import faulted, feedback_of
from evals.releases.models import Release
from evals.releases.rule import WINDOW, Sample, Traffic
from reins.core.db.fields import first_id_at
from reins.core.db.scope import rows
from runs.models import ENDED, Run, Status
from runs.rehearsals.models import rehearsed

BASELINE_AGE = timedelta(days=30)
# A run that is held for a person has failed as far as its requester can tell. A cancelled one says nothing.
SETTLED = (Q(status__in=ENDED) & ~Q(status=Status.CANCELLED)) | (Q(status=Status.WAITING_USER) & ~Q(error=""))

# Time is that spent in calls, so that neither a person's decision nor the shadow's slower queue counts.
SIGNS = """
SELECT run_id,
    bool_or(type IN ('question.asked', 'tool.outcome_unknown', 'rehearsal.would_wait')
            OR type = 'node.failed' AND data->>'then' = 'hold'
            OR type = 'guardrail.checked' AND data->>'outcome' = 'hand_over'),
    bool_or(type IN ('tool.failed', 'tool.invalid') OR type = 'tool.completed' AND (data->>'status')::int >= 400),
    bool_or(type = 'tool.refused' OR starts_with(type, 'guardrail.') AND data->>'outcome' IN ('block', 'blocked')),
    bool_or(type = 'model.called'
            AND (data @> '{"cached": true}' OR COALESCE((data->'usage'->>'cache_read_tokens')::bigint, 0) > 0)),
    COALESCE(sum((data->>'duration_ms')::float8), 0) / 1000
FROM runs_event WHERE run_id = ANY(%s) GROUP BY run_id
"""


def _since(runs: QuerySet[Run], age: timedelta) -> QuerySet[Run]:
    """Ids begin with their time, and are indexed."""
    return runs.filter(pk__gte=first_id_at(timezone.now() - age))


def real_runs(release: Release) -> QuerySet[Run]:
    ours = Run.objects.filter(agent=release.agent_id, environment=release.environment, parent=None)
    return ours.exclude(rehearsed())


def live_runs(release: Release) -> QuerySet[Run]:
    age = timezone.now() - release.created_at + BASELINE_AGE
    return _since(real_runs(release), age).filter(SETTLED, version=release.previous_id)


def candidate_runs(release: Release, *, shadow: bool) -> QuerySet[Run]:
    if shadow:
        return Run.objects.filter(SETTLED, pk__in=release.copies.values("run"))
    return real_runs(release).filter(SETTLED, version=release.version_id, pk__gt=release.pk)


def sample(runs: QuerySet[Run], refused: int = 0) -> Sample:
    """`refused` counts the requests that never became runs."""
    latest = list(runs.order_by("-id").values_list("pk", "status", "cost_usd")[:WINDOW])
    ids = [pk for pk, _status, _cost in latest]
    if not ids:
        return Sample(success=[False] * refused)
    chosen = Run.objects.filter(pk__in=ids)
    bad = set(faulted(chosen).values_list("pk", flat=True))
    _ids, handovers, errors, blocks, hits, seconds = zip(*rows(SIGNS, [ids]), strict=True)
    return Sample(
        success=[status == Status.SUCCEEDED and pk not in bad for pk, status, _cost in latest] + [False] * refused,
        handovers=handovers,
        tool_errors=errors,
        safety_blocks=blocks,
        cache_hits=hits,
        feedback=_unhelpful(chosen),
        seconds=seconds,
        usd=[float(cost) for _pk, _status, cost in latest],
    )


def _unhelpful(runs: QuerySet[Run]) -> list[bool]:
    helpful, unhelpful = feedback_of(runs)
    return [False] * helpful + [True] * unhelpful


def of(release: Release, *, shadow: bool) -> Traffic:
    ours, refusals = candidate_runs(release, shadow=shadow), release.copies.filter(run=None)
    refusals = refusals if shadow else refusals.none()
    refused, in_stage = refusals.count(), Q(created_at__gte=release.progress.since)
    return Traffic(
        runs=ours.count() + refused,
        stage_runs=ours.filter(in_stage).count() + refusals.filter(in_stage).count(),
        samples=lambda: (sample(ours, refused), sample(live_runs(release))),
    )


def runs_a_day(release: Release) -> int:
    return _since(real_runs(release), timedelta(days=1)).count()


def expected_hours(stages: list[Stage], index: int, daily: int) -> float | None:
    """None without traffic, or for a stage that selects people by name only."""
    stage = stages[index]
    percent = 100 if stage.shadow else max(each.percent or 0 for each in stages[: index + 1])
    return ceil(stage.min_runs / (daily * percent / 100) * 2400) / 100 if daily and percent else None
