"""One step in the making: the events to append, and the calls to start once they are committed."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from uuid import UUID

from agents.manifest import Manifest
from reins.core.http import Abort
from runs.engine import events as e
from runs.engine.history import History
from runs.engine.standing import Standing
from runs.engine.state import State
from runs.engine.store import Claim

if TYPE_CHECKING:
    from runs.engine.rehearsal import Rehearsal
    from runs.engine.use import Use

RETRY_DELAYS = (1, 2, 4)
LONGEST_RETRY_AFTER = 60

Perform = Callable[[Abort], e.Event]  # a call's I/O, on any thread. It answers with the event that closes the call.


class Stop(Exception):
    """Ends the run, once its open calls are in."""

    def __init__(self, ending: e.Ending) -> None:
        self.ending = ending


class Fault(Exception):
    """A node cannot go on. Its `on_error` and the fault's kind decide what follows."""

    def __init__(self, error_class: e.ErrorClass, kind: e.FaultKind, error: str) -> None:
        super().__init__(error)
        self.error_class = error_class
        self.kind = kind


def retry_time(attempt: int, retry_after: float | None = None, *, retries: int = 3) -> float | None:
    if attempt > retries:
        return None
    delay = RETRY_DELAYS[min(attempt, len(RETRY_DELAYS)) - 1] * random.uniform(0.75, 1.25)  # noqa: S311
    return time.time() + (max(delay, min(retry_after, LONGEST_RETRY_AFTER)) if retry_after else delay)


def milliseconds_since(start: float) -> int:
    return round((time.monotonic() - start) * 1000)


@dataclass(eq=False)
class Call:
    intent: e.Intent
    perform: Perform
    interruptible: bool  # a cancel leaves a write to answer, or nobody would know whether it happened
    subject: UUID | None  # the tool or model version, whose kill switch breaks the call off
    abort: Abort = field(default_factory=Abort)


@dataclass
class Plan:
    run: Claim
    manifest: Manifest
    standing: Standing
    history: History
    state: State
    refusals: dict[str, Any]  # why the database refused this step's earlier plans, by the key that it named
    events: list[e.Event] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    wake_at: float | None = None
    rehearsal: "Rehearsal | None" = None

    @property
    def next_number(self) -> int:
        return self.state.seq + 1

    @property
    def budget_usd(self) -> Decimal:
        return self.manifest.spec.budget.run_usd if self.state.budget_usd is None else self.state.budget_usd

    @property
    def calls_models(self) -> bool:
        """False if a rehearsal has only recorded replies, which no shared limit should count or hold up.

        One that may go live learns so from the very call that diverges, which must have passed the limits by then.
        """
        script = self.rehearsal and self.rehearsal.script
        return not script or script.model == "live" or script.on_divergence == "live"

    def sends(self, use: "Use") -> bool:
        """The same for a tool's next attempt."""
        return not (self.rehearsal and self.rehearsal.stages(self, use))

    def emit(self, event: e.Event) -> None:
        if self.rehearsal:
            self.rehearsal.emit(self, event)
        else:
            self.append(event)

    def append(self, event: e.Event) -> None:
        """As `emit`, but a rehearsal has no say."""
        self.state.apply(event)
        self.events.append(event)
        if self.rehearsal:
            self.rehearsal.learn(event)

    def start(
        self, intent: e.Intent, perform: Perform, *, interruptible: bool = True, subject: UUID | None = None
    ) -> None:
        if self.rehearsal is None:
            self.append(intent)
        elif not self.rehearsal.start(self, intent, perform):
            return
        self.calls.append(Call(intent, perform, interruptible, subject))

    def is_due(self, moment: float) -> bool:
        """If not, the run wakes then."""
        if moment <= time.time():
            return True
        self.wake_at = min(moment, self.wake_at or moment)
        return False
