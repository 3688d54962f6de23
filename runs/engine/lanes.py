"""How a worker shares its threads between the lanes. It fetches from a lane only while that lane has a thread left."""

import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from kombu.asynchronous import get_event_loop

from runs.engine.waking import QUEUES, Lane

LANES = {queue: lane for lane, queue in QUEUES.items()}
QUIET_SECONDS = 0.008
LONGEST_YIELD_SECONDS = 0.05


class Shares:
    def __init__(self) -> None:
        self._busy: Counter[Lane] = Counter()
        self._lock = threading.Lock()
        self._batch_turns = threading.Semaphore(2)
        self._quiet_at = 0.0
        self.divide(128, QUEUES)

    def divide(self, threads: int, lanes: Iterable[Lane]) -> None:
        """An eighth is kept for key tenants, and batch runs get at most a quarter, unless they are all there is."""
        served = set(lanes)
        self._threads = threads
        self._common = threads - threads // 8 if "key" in served else threads
        self._batch = threads if served == {"batch"} else max(threads // 4, 1)

    def has_room(self, lane: Lane) -> bool:
        key, interactive, batch = self._busy["key"], self._busy["interactive"], self._busy["batch"]
        if key + interactive + batch >= self._threads:
            return False
        return lane == "key" or (interactive + batch < self._common and (lane != "batch" or batch < self._batch))

    @contextmanager
    def turn(self, lane: Lane) -> Iterator[None]:
        """Around a step. Threads share one interpreter and one pool of connections, so batch runs compute two at a
        time, and briefly stand back when an interactive run is stepping. Their calls still overlap."""
        if lane != "batch":
            self._quiet_at = time.monotonic() + QUIET_SECONDS
            yield
            self._quiet_at = time.monotonic() + QUIET_SECONDS
            return
        with self._batch_turns:
            latest = time.monotonic() + LONGEST_YIELD_SECONDS
            while (pause := min(self._quiet_at, latest) - time.monotonic()) > 0:
                time.sleep(pause)
            yield

    def take(self, lane: Lane) -> None:
        if lane != "batch":
            self._quiet_at = time.monotonic() + QUIET_SECONDS
        with self._lock:
            self._busy[lane] += 1

    def give_back(self, lane: Lane) -> None:
        with self._lock:
            was_full = not self.has_room("interactive")
            self._busy[lane] -= 1
        if was_full and (loop := get_event_loop()):
            loop.call_soon(lambda: None)  # with nothing to fetch from, it would sleep for up to a second


shares = Shares()


class OpenQueues:
    """Kombu's `queue_order_strategy`: it is asked before each fetch which queues to try, and in what order."""

    def __init__(self) -> None:
        self._queues: list[str] = []

    def update(self, queues: Iterable[str]) -> None:
        self._queues = sorted(queues, key=list(LANES).index)

    def consume(self, count: int) -> list[str]:
        return [queue for queue in self._queues if shares.has_room(LANES[queue])]

    def rotate(self, last_used: str) -> None:
        """Key tenants always come first. The other lanes take turns, so that neither starves."""
        if LANES[last_used] != "key" and last_used in self._queues:
            self._queues.remove(last_used)
            self._queues.append(last_used)
