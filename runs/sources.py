"""The documents behind a run's answer, as one reader may see them now."""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import or_
from uuid import UUID

import msgspec
from django.db.models import Q

from runs.engine import records
from runs.engine.events.knowledge import Citation
from runs.models import Event, Run, Status
from tenants.actors import Actor
from tools.knowledge.access import readable


def citations_of(runs: Sequence[Run], actor: Actor) -> defaultdict[UUID, list[Citation]]:
    """Of runs in one conversation. Whoever acts for an end user gets what that customer may open."""
    found: defaultdict[UUID, list[Citation]] = defaultdict(list)
    ended = [run for run in runs if run.status == Status.SUCCEEDED]
    places = list(Event.objects.filter(run__in=ended, type="answer.cited").values_list("run", "seq"))
    if not places:
        return found
    first = ended[0]
    private = records.originals(reduce(or_, (Q(run=run, seq=seq) for run, seq in places), Q(run=first, seq=1)))
    end_user = private.get((first.pk, 1), {}).get("end_user") if first.is_own(actor) else None
    for place in places:
        found[place[0]] = msgspec.convert(private.get(place, {}).get("citations", []), list[Citation])
    allowed = readable({each.document_id for cited in found.values() for each in cited}, actor, end_user=end_user)
    for cited in found.values():
        cited[:] = [each for each in cited if each.document_id in allowed]
    return found
