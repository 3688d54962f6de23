"""A run's state: a fold over its events."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import msgspec

from runs.engine import events as e
from tools.llm.messages import Message, ToolResult, User


@dataclass
class Step:
    """One node's work."""

    node: str
    messages: list[Message] = field(default_factory=list)
    turns: int = 0
    reply: e.ModelCalled | None = None  # the latest, until the next request
    uses: list["ToolUse"] = field(default_factory=list)  # of that reply's calls, in order
    attempts: int = 0
    retry_at: float = 0

    def results(self, unanswered: str = "") -> list[ToolResult]:
        """One for each call of the latest reply, since providers refuse a call that has none."""
        calls = self.reply.message.calls if self.reply else []
        outcomes = [use.outcome for use in self.uses] + [None] * len(calls)
        return [
            ToolResult(call.id, call.name, *(outcome or (unanswered, True)))
            for call, outcome in zip(calls, outcomes, strict=False)
        ]


@dataclass
class ToolUse:
    call: int
    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)
    hash: str = ""
    asked: bool = False
    approved_hash: str = ""
    approvers: list[str] = field(default_factory=list)
    attempts: int = 0
    retry_at: float = 0
    maybe_done: bool = False
    held: str = ""  # why its outcome is unknown
    outcome: tuple[str, bool] | None = None  # what the model is told, and whether that is an error


@dataclass
class State:
    seq: int = 0
    started: e.RunStarted = field(init=False)
    next_node: str | None = None
    steps: dict[str, Step] = field(default_factory=dict)
    step: Step = field(init=False)  # the latest
    outputs: dict[str, Any] = field(default_factory=dict)
    uses: dict[int, ToolUse] = field(default_factory=dict)
    open_calls: dict[int, e.ModelRequested | e.ToolStarted] = field(default_factory=dict)
    cost_usd: Decimal = Decimal(0)
    tokens: int = 0
    paused: bool = False
    cancelled: bool = False
    fault: e.RunFailed | None = None  # ends the run once its open calls are in
    ending: e.Ending | None = None

    @classmethod
    def of(cls, events: Iterable[e.Event]) -> "State":
        state = cls()
        for event in events:
            state.apply(event)
        return state

    @property
    def reservations(self) -> list[e.ModelRequested]:
        return [intent for intent in self.open_calls.values() if isinstance(intent, e.ModelRequested)]

    @property
    def reserved_usd(self) -> Decimal:
        return sum((intent.reserved_usd for intent in self.reservations), Decimal(0))

    @property
    def held(self) -> list[ToolUse]:
        return [use for use in self.step.uses if use.held] if self.steps else []

    def apply(self, event: e.Event) -> None:
        self.seq += 1
        match event:
            case e.ModelRequested():
                self._request(event)
            case e.ModelCalled() | e.ModelFailed():
                self._settle(event)
            case e.ToolRequested():
                self._add_use(ToolUse(event.call, event.tool, event.arguments, event.hash))
            case e.RunStarted():
                self.started = event
            case e.NodeCompleted():
                self.outputs[event.node], self.next_node = event.output, event.next
            case e.Ending():
                self.ending = event
            case e.RunPaused() | e.RunResumed():
                self.paused = isinstance(event, e.RunPaused)
            case e.CancelRequested():
                self.cancelled = True
            case e.ToolRefused() if event.call not in self.uses:
                self._add_use(ToolUse(event.call, event.tool, outcome=(event.reason, True)))
            case _:
                self._update_use(event)

    def _add_use(self, use: ToolUse) -> None:
        self.uses[use.call] = use
        self.step.uses.append(use)

    def _request(self, event: e.ModelRequested) -> None:
        self.step = step = self.steps.setdefault(event.node, Step(event.node))
        step.messages += step.results()
        if event.said is not None:
            step.messages.append(User(event.said))
        step.reply, step.uses, step.attempts = None, [], event.attempt
        self.open_calls[event.call] = event

    def _settle(self, event: e.ModelCalled | e.ModelFailed) -> None:
        del self.open_calls[event.call]
        self.cost_usd += event.cost_usd
        self.tokens += event.usage.input_tokens + event.usage.output_tokens
        step = self.step
        if isinstance(event, e.ModelCalled):
            step.messages.append(event.message)
            step.reply, step.turns, step.attempts, step.retry_at = event, step.turns + 1, 0, 0
        elif event.retry_at:
            step.retry_at = event.retry_at
        else:
            self.fault = e.RunFailed(error=event.error, error_class="model")

    def _update_use(self, event: Any) -> None:
        use = self.uses[event.call]
        self.open_calls.pop(event.call, None)
        match event:
            case e.ToolStarted():
                use.attempts = event.attempt
                self.open_calls[event.call] = event
            case e.ToolCompleted() if event.status < 400:
                use.outcome = (event.result or f"Done (HTTP {event.status}).", False)
            case e.ToolCompleted():
                use.outcome = (f"The tool answered HTTP {event.status}: {event.result}", True)
            case e.ToolRefused():
                use.outcome = (event.reason, True)
            case e.ToolFailed() if event.retry_at:
                use.retry_at, use.maybe_done = event.retry_at, event.maybe_done
            case e.ToolFailed():
                use.outcome = (event.error, True)
                if event.fatal:
                    self.fault = e.RunFailed(error=event.error, error_class="tool")
            case e.OutcomeUnknown():
                use.held, use.maybe_done = event.error, True
            case e.ApprovalRequested():
                use.asked = True
            case e.ApprovalRejected():
                use.outcome = (f"A person rejected this call, so it was not made. {event.reason}".strip(), True)
            case e.Decision():
                use.approvers.append(event.by)
                if isinstance(event, e.ApprovalGranted):
                    use.approved_hash = event.hash
            case e.OutcomeDecided():
                self._decide_outcome(use, event)

    def _decide_outcome(self, use: ToolUse, event: e.OutcomeDecided) -> None:
        use.held = ""
        if event.action == "retry":
            use.attempts, use.maybe_done = 0, False
        elif event.action == "mark_done":
            use.outcome = (f"A person confirmed that this was done. {event.note}".strip(), False)
        else:
            use.outcome = (f"It is not known whether this was done. Do not call it again. {event.note}".strip(), True)


def as_text(value: Any) -> str:
    """An input or output as a person would read it."""
    message = value.get("message") if isinstance(value, dict) else None
    return message if isinstance(message, str) and len(value) == 1 else msgspec.json.encode(value).decode()
