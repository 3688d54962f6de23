"""One thread per worker renews its leases, and breaks off the calls of runs that were cancelled or taken over."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import UUID

from django.conf import settings

from reins.core.http import Abort
from runs.engine import store
from runs.models import Status

logger = logging.getLogger(__name__)

TICK_SECONDS = 0.3


@dataclass
class Lease:
    since: float = field(default_factory=time.monotonic)
    interruptible: set[Abort] = field(default_factory=set)

    @contextmanager
    def guarding(self, abort: Abort, *, interruptible: bool) -> Iterator[None]:
        if interruptible:
            self.interruptible.add(abort)
        try:
            yield
        finally:
            self.interruptible.discard(abort)


class Watcher:
    def __init__(self) -> None:
        self._leases: dict[tuple[UUID, int], Lease] = {}
        self._started = threading.Lock()

    @contextmanager
    def holding(self, run_id: UUID, fence: int) -> Iterator[Lease]:
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._watch, name="watcher", daemon=True).start()
        self._leases[run_id, fence] = lease = Lease()
        try:
            yield lease
        finally:
            del self._leases[run_id, fence]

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
        held = store.query(
            "SELECT * FROM reins_renew(%s::uuid[], %s::integer[], %s)", ids, fences, settings.LEASE_SECONDS
        )
        going_on = {(run_id, fence) for run_id, fence, status in held if status != Status.CANCELLED}
        for key in leases.keys() - going_on:
            for abort in leases[key].interruptible.copy():
                abort.trigger()


watcher = Watcher()
