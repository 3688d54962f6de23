"""Following a run as it happens. Events always come from the database, by number, so a reader misses none."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any

from asgiref.sync import sync_to_async

from reins.core import valkey
from reins.core.db.scope import briefly, tenant_scope
from runs.engine import events as e
from runs.live import hints
from runs.models import Run
from runs.reading import event_data
from tenants import epochs
from tenants.actors import Actor

POLL_SECONDS = 5
BATCH = 200


@dataclass(frozen=True)
class Update:
    """A stored event, which alone has a `seq`; or `delta`, `reset` or `idle`."""

    type: str
    data: dict[str, Any]
    seq: int | None = None


@sync_to_async(thread_sensitive=False)
def _read(actor: Actor, run: Run, after: int, *, recheck: bool) -> list[Update] | None:
    """None once there is nothing more for this reader: the run has ended, or their access has."""
    with briefly(), tenant_scope(run.tenant_id):
        if recheck:
            current = actor.refreshed()
            visible = current and Run.objects.visible_to(current).filter(pk=run.pk).first()
            if not visible or (visible.finished_at and visible.seq <= after):
                return None
        stored = run.events.filter(seq__gt=after).order_by("seq")[:BATCH]
        return [Update(event.type, event_data(event, run, actor), event.seq) for event in stored]


class Draft:
    """Turns overlapping or late deltas into text that only ever continues."""

    def __init__(self) -> None:
        self.call = self.length = self.closed = 0

    def extend(self, call: int, offset: int, text: str) -> Update | None:
        if call > self.call:
            self.call, self.length = call, 0
        if call < self.call or call <= self.closed or not offset <= self.length < offset + len(text):
            return None
        text = text[self.length - offset :]
        self.length += len(text)
        return Update("delta", {"call": call, "text": text})

    def close(self, event: Update) -> Update | None:
        if event.type not in ("model.called", "model.failed"):
            return None
        self.closed = event.data["call"]
        withdrawn = event.type == "model.failed" and self.call == self.closed and self.length
        return Update("reset", {"call": self.call}) if withdrawn else None


async def follow(actor: Actor, run: Run, after: int = 0) -> AsyncGenerator[Update]:
    groups = [hints.run_group(run.tenant_id, run.pk), epochs.group(run.tenant_id)]
    if run.is_own(actor):
        groups.append(hints.delta_group(run.tenant_id, run.pk))
    draft = Draft()
    async with valkey.subscription(*groups) as subscription:
        recheck = True
        while (batch := await _read(actor, run, after, recheck=recheck)) is not None:
            for update in batch:
                after = update.seq or after
                if reset := draft.close(update):
                    yield reset
                yield update
            # A run that was continued has an ending in its middle, so one only counts when nothing follows it.
            recheck = bool(batch) and issubclass(e.kind_of(batch[-1].type), e.Ending)
            if recheck:
                continue
            while len(batch) < BATCH:
                try:
                    message = await asyncio.wait_for(subscription.receive(), POLL_SECONDS)
                except TimeoutError:
                    message = {"type": "idle"}
                    yield Update("idle", {})
                if message["type"] != "delta":
                    recheck = message["type"] != "events"
                    break
                if delta := draft.extend(message["call"], message["offset"], message["text"]):
                    yield delta
