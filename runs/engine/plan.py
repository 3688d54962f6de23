"""One step in the making: the events to append, and the calls to start once they are committed."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from agents.manifest import Manifest
from reins.core.http import Abort
from runs.engine import events as e
from runs.engine.history import History
from runs.engine.standing import Standing
from runs.engine.state import State
from runs.engine.store import Claim

RETRY_DELAYS = (1, 2, 4)
LONGEST_RETRY_AFTER = 60


class Stop(Exception):
    """Ends the run, once its open calls are in."""

    def __init__(self, ending: e.Ending) -> None:
        self.ending = ending


def failure(error_class: e.ErrorClass, error: str) -> Stop:
    return Stop(e.RunFailed(error=error, error_class=error_class))


def retry_time(attempt: int, retry_after: float | None = None) -> float | None:
    if attempt > len(RETRY_DELAYS):
        return None
    delay = RETRY_DELAYS[attempt - 1] * random.uniform(0.75, 1.25)  # noqa: S311
    return time.time() + (max(delay, min(retry_after, LONGEST_RETRY_AFTER)) if retry_after else delay)


def milliseconds_since(start: float) -> int:
    return round((time.monotonic() - start) * 1000)


@dataclass
class Call:
    number: int
    perform: Callable[[Abort], e.Event]  # the I/O, on any thread, answering with the event that closes the call
    interruptible: bool  # a write is left to answer, or nobody would know whether it happened
    abort: Abort = field(default_factory=Abort)


@dataclass
class Plan:
    run: Claim
    manifest: Manifest
    standing: Standing
    history: History
    state: State
    events: list[e.Event] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    wake_at: float | None = None

    @property
    def next_number(self) -> int:
        return self.state.seq + 1

    def emit(self, event: e.Event) -> None:
        self.state.apply(event)
        self.events.append(event)

    def start(
        self, intent: e.ModelRequested | e.ToolStarted, perform: Callable[[Abort], e.Event], *, interruptible: bool
    ) -> None:
        self.emit(intent)
        self.calls.append(Call(intent.call, perform, interruptible))

    def is_due(self, moment: float) -> bool:
        """If not, the run wakes then."""
        if moment <= time.time():
            return True
        self.wake_at = min(moment, self.wake_at or moment)
        return False
