"""Long-term memory. Masking would leave most of a memory readable, so the record shows none of its text."""

from typing import TYPE_CHECKING, Any, Literal
from uuid import UUID

from reins.core.masking import HIDDEN
from runs.engine.events.base import Event
from runs.engine.events.flow import WorkClosed, WorkStarted

if TYPE_CHECKING:
    from runs.engine.redaction import Redactor
    from runs.engine.state import State


def memory_notes(state: "State") -> dict[str, Any]:
    """What was `recalled`, and the calls that began `writing`, in a scope that no node can see."""
    return state.outputs["~memory"]


class MemoryWriting(WorkStarted, tag="memory.writing", kw_only=True):
    private = ("text",)
    kind: Literal["memory"]  # type: ignore[assignment]
    asked_in: int  # the event in which the model asked for it
    text: str

    def apply(self, state: "State") -> None:
        super().apply(state)
        memory_notes(state).setdefault("writing", set()).add(self.asked_in)

    def shown(self, redactor: "Redactor") -> dict[str, Any]:
        return {"text": HIDDEN}


class MemoryWritten(WorkClosed, tag="memory.written", kw_only=True):
    kind: Literal["preference", "background", "summary"]
    memory_id: UUID | None  # none if the run was cancelled first, or the person's own edits leave no room

    def apply(self, state: "State") -> None:
        super().apply(state)
        state.steps[self.step].work.output = {"kept": self.memory_id is not None}


class MemoryRecalled(Event, tag="memory.recalled"):
    """Once in a run, so that every prompt of it is the same after a crash and in a replay."""

    private = ("memories",)
    memories: list[dict[str, str]]  # each with its `kind`, `date` and `text`, oldest first
    may_write: bool

    def apply(self, state: "State") -> None:
        memory_notes(state)["recalled"] = self

    def hidden(self) -> list[dict[str, str]]:
        return [each | {"text": HIDDEN} for each in self.memories]

    def shown(self, redactor: "Redactor") -> dict[str, Any]:
        return {"memories": self.hidden()}
