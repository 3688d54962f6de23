"""Tool calls and their figures, read from the stored events. Each reading looks at a bounded number of runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import TextChoices
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import ToolTrial
from reins.core.db.fields import first_id_at
from reins.core.db.scope import rows
from runs.models import Run
from runs.rehearsals.models import rehearsed
from tenants.actors import Actor
from tools.registry.models import ToolVersion
from tools.registry.usage import Figures

FIRST, LAST = UUID(int=0), UUID(int=2**128 - 1)
PAGE = 50
WINDOWS = (60, 500, 4500)  # of runs, looked at in turn until a page is full
LIST_SAMPLE, TRIAL_SAMPLE = 500, 5000  # each version's latest runs


class Status(TextChoices):
    SUCCEEDED = "succeeded", _("Succeeded")
    FAILED = "failed", _("Failed")
    UNKNOWN = "unknown", _("Outcome unknown")
    REFUSED = "refused", _("Refused by policy")
    INVALID = "invalid", _("Invalid arguments")
    REJECTED = "rejected", _("Rejected")
    PENDING = "pending", _("Awaiting approval")
    RUNNING = "running", _("Under way")
    ABANDONED = "abandoned", _("Not made")


@dataclass(frozen=True)
class Call:
    run: Run
    call: int
    at: datetime
    tool: str
    arguments: dict[str, Any]
    status: Status
    summary: str
    duration_ms: int | None

    @property
    def seconds(self) -> float | None:
        return None if self.duration_ms is None else self.duration_ms / 1000


def _calling(references: list[str], after: UUID, before: UUID, most: int, *, each: int) -> list[UUID]:
    sql = "SELECT DISTINCT id FROM unnest(%s::text[]) t, reins_runs_calling(t, %s, %s, %s) id ORDER BY 1 DESC LIMIT %s"
    return [pk for (pk,) in rows(sql, [references, after, before, each, most])]


def _references(tool: str) -> list[str]:
    numbers = ToolVersion.objects.filter(resource__name=tool).values_list("number", flat=True)
    return [tool, *(f"{tool}@{number}" for number in numbers)]


def page(actor: Actor, *, before: UUID | None = None, **wanted: Any) -> tuple[list[Call], UUID | None]:
    """Whole runs' calls, newest run first, and the `before` that continues. A rare match can make a page short."""
    lookups = {"agent": "agent__name", "user": "requester__user__email__iexact", "environment": "environment"}
    runs = Run.objects.visible_to(actor).select_related("agent", "requester__user").order_by("-id")
    runs = runs.filter(**{field: wanted[name] for name, field in (lookups | {"run": "pk"}).items() if wanted.get(name)})
    references = _references(wanted["tool"]) if wanted.get("tool") else []
    found: list[Call] = []
    cursor = before or LAST
    for size in WINDOWS:
        if references and not wanted.get("run"):
            window = _calling(references, FIRST, cursor, size, each=size)
            ids = list(runs.filter(pk__in=window).values_list("pk", flat=True))
        else:
            ids = window = list(runs.filter(pk__lt=cursor).values_list("pk", flat=True)[:size])
        sql = """SELECT * FROM reins_calls(%s::uuid[]) WHERE %s IN ('', status) AND (%s OR tool = ANY(%s::text[]))
                 ORDER BY run_id DESC, call DESC"""
        matches = rows(sql, [ids, wanted.get("status") or "", not references, references])
        room = PAGE - len(found)
        if full := len(matches) > room:
            matches = [row for row in matches if row[0] >= matches[room - 1][0]]
        by_id = runs.in_bulk({row[0] for row in matches})
        for run_id, call, at, tool, arguments, status, summary, ms in matches:
            found.append(
                Call(by_id[run_id], call, at, tool, msgspec.json.decode(arguments), Status(status), summary, ms)
            )
        if not full and len(window) < size:
            return found, None
        cursor = found[-1].run.pk if full else window[-1]
        if len(found) >= PAGE:
            break
    return found, cursor


def figures(references: list[str], since: datetime, until: datetime | None, sample: int) -> dict[str, Figures]:
    """Of the real runs that began in that time."""
    span = first_id_at(since), first_id_at(until) if until else LAST
    calling = _calling(references, *span, sample * len(references), each=sample)
    ids = list(Run.objects.filter(pk__in=calling).exclude(rehearsed()).values_list("pk", flat=True))
    sql = """SELECT tool, count(*), count(*) FILTER (WHERE status <> 'succeeded'),
                    percentile_cont(0.5) WITHIN GROUP (ORDER BY ms), percentile_cont(0.95) WITHIN GROUP (ORDER BY ms)
             FROM reins_calls(%s::uuid[]) WHERE status IN ('succeeded', 'failed', 'unknown') GROUP BY tool"""
    measured = {tool: Figures(*numbers) for tool, *numbers in rows(sql, [ids])}
    return {reference: measured.get(reference, Figures()) for reference in references}


def supply_week(versions: Sequence[ToolVersion], actor: Actor) -> None:
    week = figures([str(each) for each in versions], timezone.now() - timedelta(days=7), None, LIST_SAMPLE)
    for version in versions:
        version.usage.week = week[str(version)]


def observed(trial: ToolTrial) -> dict[str, Figures]:
    """The tried version first. The others' figures begin a period earlier, since the trial may take all their calls."""
    earlier = trial.created_at - (trial.ends_at - trial.created_at)
    tried = figures([str(trial.tool_version)], trial.created_at, trial.ends_at, TRIAL_SAMPLE)
    return tried | figures(trial.replaced, earlier, trial.ends_at, TRIAL_SAMPLE)
