"""Calls to built-in tools, which are answered inside Reins."""

from typing import TYPE_CHECKING, Any

from runs.engine.events.base import Event
from runs.engine.use import Outcome, Use

if TYPE_CHECKING:
    from runs.engine.state import State


class BuiltInRequested(Event, tag="built_in.requested"):
    private = ("arguments",)
    call: int
    step: str
    node: str
    name: str
    arguments: dict[str, Any]

    def apply(self, state: "State") -> None:
        state.add_use(self.step, self.node, Use(self.call, self.name, self.arguments))


class BuiltInAnswered(Event, tag="built_in.answered"):
    private = ("result",)
    call: int
    result: str
    refused: bool = False

    def apply(self, state: "State") -> None:
        state.uses[self.call].outcome = Outcome("invalid" if self.refused else "done", self.result)
