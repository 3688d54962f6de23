"""What a rehearsal did in place of the real thing. The run's own state ignores these."""

from datetime import datetime
from typing import TYPE_CHECKING, Literal

from runs.engine.events.base import Event

if TYPE_CHECKING:
    from runs.engine.state import State

Staging = Literal["recorded", "given", "simulated", "refused", "timeout", "failure", "garbage"]
Difference = Literal["prompt", "call", "arguments", "route", "output"]


class Remark(Event):
    step: str
    node: str

    def apply(self, state: "State") -> None:
        pass


class CallStaged(Remark, tag="rehearsal.staged", kw_only=True):
    """The call was not made. `how` says where its result comes from, or which fault was injected."""

    call: int
    how: Staging
    source_seq: int = 0  # the source run's event that holds the result
    fetched_at: datetime | None = None
    entry: int = 0  # which of the script's results or faults


class Diverged(Remark, tag="rehearsal.diverged", kw_only=True):
    """The first place where a replay departs from its source."""

    difference: Difference
    seq: int  # of the replay's event
    source_seq: int = 0  # of its counterpart, if it has one


class WouldWait(Remark, tag="rehearsal.would_wait", kw_only=True):
    """A real run would now be held for a person. A rehearsal ends instead."""

    error: str
