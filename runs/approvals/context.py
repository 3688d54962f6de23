"""What led up to a call: the conversation so far and its look-ups, all masked."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, Window
from django.db.models.functions import RowNumber

from runs.models import Event, Run
from runs.pages.rows import Row
from runs.pages.trace import Trace, traces

MOST_RUNS = 6  # of one conversation


class Said(NamedTuple):
    by_agent: bool
    text: str
    at: datetime


@dataclass
class Background:
    trace: Trace
    earlier: list[Trace] = field(default_factory=list)  # oldest first

    @property
    def conversation(self) -> list[Said]:
        answered = [row for trace in self.earlier for row in trace.rows if row.kind == "input" or _is_answer(row)]
        asked = [row for row in self.trace.rows if row.kind == "input"]
        return [Said(row.kind == "end", row.text, row.start) for row in (*answered, *asked)]

    def look_ups(self, before_call: int) -> list[Row]:
        rows = [row for trace in self.earlier for row in trace.calls.values()]
        rows += [row for call, row in self.trace.calls.items() if call < before_call]
        return [row for row in rows if row.effect == "read" and row.end]


def _is_answer(row: Row) -> bool:
    return row.kind == "end" and row.tone == "green"


def backgrounds(runs: Collection[Run]) -> dict[UUID, Background]:
    """By run, in at most two queries."""
    continued = {run.conversation_id for run in runs if run.follows}
    newest = Window(RowNumber(), partition_by="conversation", order_by="-created_at")
    recent = Run.objects.filter(conversation__in=continued, parent=None)
    by_conversation = defaultdict(list)
    for each in recent.annotate(rank=newest).filter(Q(rank__lte=MOST_RUNS)).order_by("created_at"):
        by_conversation[each.conversation_id].append(each)
    earlier = {
        run.pk: [each.pk for each in by_conversation[run.conversation_id] if each.created_at < run.created_at]
        for run in runs
    }
    wanted = set(earlier).union(*earlier.values())
    found = traces(Event.objects.filter(run__in=wanted).exclude(type__startswith="model."))
    return {pk: Background(found[pk], [found[each] for each in before]) for pk, before in earlier.items()}
