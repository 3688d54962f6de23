"""Who sees what unmasked: whoever started a run, its input and output; whoever decides a call, its arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any
from uuid import UUID

from django.db.models import Q, Window
from django.db.models.functions import RowNumber

from runs.engine import records
from runs.models import Approval, Event, Run, Stake, Status
from tenants.actors import Actor

MOST_TWINS = 5
CARD_RELATIONS = ("tool_version__resource", "decided_by", "endorsed_by", "claimed_by")


def _own_fields(event: Event, run: Run, actor: Actor) -> dict[str, Any]:
    if event.type not in ("run.started", "run.succeeded") or not run.is_own(actor):
        return {}
    return records.originals(Q(run=run, seq=event.seq)).get((run.pk, event.seq), {})


def event_data(event: Event, run: Run, actor: Actor) -> dict[str, Any]:
    own = _own_fields(event, run, actor) if event.type == "run.succeeded" else {}
    return {"seq": event.seq, "type": event.type, "at": event.at, **event.data, **own}


def _field(run: Run, seq: int, name: str, actor: Actor) -> Any:
    event = run.events.get(seq=seq)
    return (event.data | _own_fields(event, run, actor))[name]


def output_of(run: Run, actor: Actor) -> Any:
    return _field(run, run.seq, "output", actor) if run.status == Status.SUCCEEDED else None


@dataclass(frozen=True)
class Card:
    """An approval as one reader sees it."""

    approval: Approval
    arguments: dict[str, Any]
    addressed: bool  # it is pending, and the reader has the role to decide it
    edited_by: str | None
    twins: list[Stake]

    @property
    def message(self) -> str | None:
        return None if self.approval.tool_version_id else self.arguments.get("message")

    @property
    def form(self) -> dict[str, Any] | None:
        return None if self.approval.tool_version_id else self.arguments.get("form")


def _calls(approvals: Sequence[Approval]) -> Q:
    return reduce(or_, (Q(run=each.run_id, seq=each.arguments_at[1]) for each in approvals), Q(seq__in=()))


def _twins(approvals: Sequence[Approval]) -> dict[tuple[UUID, int], list[Stake]]:
    """By run and call. Those that were sent come first."""
    runs = {each.run_id for each in approvals if each.tool_version and each.tool_version.spec.unique_by}
    own = list(Stake.objects.filter(run__in=runs).exclude(sameness=""))
    same = Stake.objects.filter(sameness__in={each.sameness for each in own}, released=False).exclude(sameness="")
    rank = Window(RowNumber(), partition_by="sameness", order_by=("-sent", "created_at"))
    first = list(same.annotate(rank=rank).filter(rank__lte=MOST_TWINS + 1).order_by("rank"))
    return {
        (mine.run_id, mine.call): [each for each in first if each.sameness == mine.sameness and each != mine]
        for mine in own
    }


def cards(approvals: Sequence[Approval], actor: Actor) -> list[Card]:
    if not approvals:
        return []
    pending = Approval.objects.filter(pk__in=[each.pk for each in approvals], status=Approval.Status.PENDING)
    addressed = set(pending.addressed_to(actor).values_list("pk", flat=True))
    deciders = {each.pk: {each.decided_by_id, each.endorsed_by_id} - {None} for each in approvals}
    me = actor.member and actor.member.pk
    entitled = [each for each in approvals if each.pk in addressed or me in deciders[each.pk]]
    masked = {(event.run_id, event.seq): event.data for event in Event.objects.filter(_calls(approvals))}
    fields, twins = masked | records.originals(_calls(entitled)), _twins(approvals)
    return [
        Card(
            each,
            fields[each.arguments_at]["arguments"],
            each.pk in addressed,
            masked[each.arguments_at].get("by"),
            twins.get((each.run_id, each.call), []),
        )
        for each in approvals
    ]
