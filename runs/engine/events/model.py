"""Calls to models."""

from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal, cast
from uuid import UUID

from runs.engine.events.base import Event, Intent
from runs.engine.events.flow import FaultKind
from tools.llm.messages import Assistant, Usage

if TYPE_CHECKING:
    from runs.engine.chat import Chat
    from runs.engine.redaction import Redactor
    from runs.engine.state import State

Obstacle = Literal["breaker", "concurrency", "rate"]
Cause = Literal["retries", "refused", "switched_off", "schema", "classification"] | Obstacle


class ModelRequested(Intent, tag="model.requested"):
    private = ("said",)
    step: str
    node: str
    model: str
    reserved_usd: Decimal
    reserved_tokens: int
    said: str | None = None  # what this request adds to the conversation in the user's voice
    route: list[str] = []  # the models that the node may try, if it has more than this one
    parameters: dict[str, Any] = {}
    template: str = ""  # the hash of the node's prompt and message, before they are filled in
    masked: list[str] = []  # the kinds of value that were above the model's classification
    price_version: str = ""
    summarizes: UUID | None = None  # set on a call that sums up the conversation as far as this run

    def apply(self, state: "State") -> None:
        step = state.step(self.step, self.node)
        chat = step.chat
        if not self.summarizes:
            chat.add_request(step.results(), self.said)
            chat.attempts, step.uses = self.attempt, []
        chat.call, chat.waiting_since = self.call, None
        state.open_calls[self.call] = self


class ModelSettled(Event):
    call: int
    usage: Usage
    cost_usd: Decimal
    duration_ms: int = 0
    saved_usd: dict[str, Decimal] = {}  # by kind: history, summary, prefix, cache, loop
    price_version: str = ""

    def settle(self, state: "State") -> "tuple[Chat, ModelRequested]":
        intent = cast(ModelRequested, state.open_calls.pop(self.call))
        state.cost_usd += self.cost_usd
        state.tokens += self.usage.input_tokens + self.usage.output_tokens
        return state.steps[intent.step].chat, intent


class ModelCalled(ModelSettled, tag="model.called", kw_only=True):
    private = ("message",)
    served_by: str
    finish: str
    message: Assistant
    first_token_ms: int | None = None  # until the first text
    cached: bool = False  # answered from the cache, with no call to the provider
    summarizes: bool = False  # a summary covers other runs, so nothing of it is kept readable in this one

    def apply(self, state: "State") -> None:
        chat, intent = self.settle(state)
        if intent.summarizes:
            chat.add_summary(intent.summarizes, self.message.text)
            return
        chat.messages.append(self.message)
        chat.authors[id(self.message)] = intent.model
        chat.reply, chat.turns, chat.attempts, chat.retry_at = self, chat.turns + 1, 0, 0

    def shown(self, redactor: "Redactor") -> dict[str, Any]:
        names = [redactor.text(call.name, 64) for call in self.message.calls]
        return {"summary": "" if self.summarizes else redactor.text(self.message.text), "tools": names}


class ModelFailed(ModelSettled, tag="model.failed", kw_only=True):
    error: str
    kind: FaultKind
    retry_at: float | None = None

    def apply(self, state: "State") -> None:
        chat, intent = self.settle(state)
        if intent.summarizes:
            chat.add_summary(intent.summarizes, "")
        else:
            chat.retry_at, chat.failure = self.retry_at or 0, None if self.retry_at else self


class RouteWaiting(Event, tag="route.waiting"):
    """The call waits its turn, until `gives_up_at` at the latest."""

    step: str
    node: str
    model: str
    cause: Obstacle
    since: float
    gives_up_at: float

    def apply(self, state: "State") -> None:
        state.step(self.step, self.node).chat.waiting_since = self.since


class RouteFellBack(Event, tag="route.fell_back"):
    step: str
    node: str
    model: str
    to: str
    cause: Cause
    reason: str

    def apply(self, state: "State") -> None:
        chat = state.step(self.step, self.node).chat
        chat.fallbacks += 1
        chat.failure, chat.attempts, chat.retry_at, chat.waiting_since = None, 0, 0, None
        chat.corrections = -1 if self.cause == "schema" else 0  # the next model's first answer is no regeneration
