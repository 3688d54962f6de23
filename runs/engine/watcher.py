"""One thread per worker renews its leases, and breaks off calls that were cancelled, switched off or taken over."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import UUID

from django.conf import settings

from runs.engine import store
from runs.engine.plan import Call
from runs.engine.standing import standing
from runs.models import Status

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.25


@dataclass
class Lease:
    run: store.Claim
    since: float = field(default_factory=time.monotonic)
    calls: set[Call] = field(default_factory=set)

    def review(self, status: str | None, epoch: int) -> None:
        """With no status, another worker has the run."""
        now = standing(self.run, epoch)
        unwanted = status in (None, Status.CANCELLED) or now.refusal
        for call in self.calls.copy():
            if now.halted or call.subject in now.barred or (unwanted and call.interruptible):
                call.abort.trigger()


class Watcher:
    def __init__(self) -> None:
        self._leases: dict[tuple[UUID, int], Lease] = {}
        self._started = threading.Lock()

    @contextmanager
    def holding(self, run: store.Claim) -> Iterator[Lease]:
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._watch, name="watcher", daemon=True).start()
        self._leases[run.id, run.fence] = lease = Lease(run)
        try:
            yield lease
        finally:
            del self._leases[run.id, run.fence]

    def _watch(self) -> None:
        while True:
            time.sleep(TICK_SECONDS)
            try:
                self._tick()
            except Exception as error:
                logger.warning("Leases were not renewed: %s", error)

    def _tick(self) -> None:
        cutoff = time.monotonic() - TICK_SECONDS
        leases = {key: lease for key, lease in self._leases.copy().items() if lease.since < cutoff}
        if not leases:
            return
        ids, fences = map(list, zip(*leases, strict=True))
        sql = "SELECT * FROM reins_renew(%s::uuid[], %s::integer[], %s)"
        held = {row[:2]: row[2:] for row in store.query(sql, ids, fences, settings.LEASE_SECONDS)}
        for key, lease in leases.items():
            lease.review(*held.get(key, (None, lease.run.epoch)))


watcher = Watcher()
