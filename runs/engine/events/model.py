"""Calls to models."""

from decimal import Decimal
from typing import TYPE_CHECKING, Any, cast

from runs.engine.events.base import Event, Intent
from runs.engine.events.flow import FaultKind
from tools.llm.messages import Assistant, Usage, User

if TYPE_CHECKING:
    from runs.engine.chat import Chat
    from runs.engine.redaction import Redactor
    from runs.engine.state import State


class ModelRequested(Intent, tag="model.requested"):
    private = ("said",)
    step: str
    node: str
    model: str
    reserved_usd: Decimal
    reserved_tokens: int
    said: str | None = None  # what this request adds to the conversation in the user's voice

    def apply(self, state: "State") -> None:
        step = state.step(self.step, self.node)
        chat = step.chat
        chat.messages += step.results()
        if self.said is not None:
            chat.messages.append(User(self.said))
        chat.reply, chat.attempts, chat.call, step.uses = None, self.attempt, self.call, []
        state.open_calls[self.call] = self


class ModelSettled(Event):
    call: int
    usage: Usage
    cost_usd: Decimal
    duration_ms: int = 0
    saved_usd: dict[str, Decimal] = {}  # by kind: history, summary, prefix, cache, loop
    price_version: str = ""

    def settle(self, state: "State") -> "Chat":
        intent = cast(ModelRequested, state.open_calls.pop(self.call))
        state.cost_usd += self.cost_usd
        state.tokens += self.usage.input_tokens + self.usage.output_tokens
        return state.steps[intent.step].chat


class ModelCalled(ModelSettled, tag="model.called", kw_only=True):
    private = ("message",)
    served_by: str
    finish: str
    message: Assistant

    def apply(self, state: "State") -> None:
        chat = self.settle(state)
        chat.messages.append(self.message)
        chat.reply, chat.turns, chat.attempts, chat.retry_at = self, chat.turns + 1, 0, 0

    def shown(self, redactor: "Redactor") -> dict[str, Any]:
        names = [redactor.text(call.name, 64) for call in self.message.calls]
        return {"summary": redactor.text(self.message.text), "tools": names}


class ModelFailed(ModelSettled, tag="model.failed", kw_only=True):
    error: str
    kind: FaultKind
    retry_at: float | None = None

    def apply(self, state: "State") -> None:
        chat = self.settle(state)
        chat.retry_at, chat.failure = self.retry_at or 0, None if self.retry_at else self
