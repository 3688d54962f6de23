"""Nodes, and the work that Reins does for them itself: code, retrieval and other agents."""

from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal
from uuid import UUID

from runs.engine.events.base import ErrorClass, Event, Intent, Recovery
from runs.engine.values import as_text

if TYPE_CHECKING:
    from agents.manifest import Manifest
    from runs.engine.redaction import Redactor
    from runs.engine.state import State

# transient: its retries ran out. denied: it lacks a permission or an input. invalid: its result is unusable.
# configuration: trying again cannot help.
FaultKind = Literal["transient", "denied", "invalid", "configuration"]
SECRET = {"sensitive": True}
LONGEST_SHOWN = 500


class LoopStarted(Event, tag="loop.started"):
    private = ("items",)
    step: str
    node: str
    count: int
    items: list[Any]

    def apply(self, state: "State") -> None:
        state.step(self.step, self.node).items = self.items


class NodeCompleted(Event, tag="node.completed"):
    private = ("output",)
    structured = "output"
    step: str
    node: str
    output: dict[str, Any] | None  # none if it was skipped, rejected, or failed and took its `on_error`
    how: Literal["done", "skipped", "rejected", "failed"] = "done"
    scope: str = ""  # the step of the for-each item that alone sees this output
    next: str | None = None
    secret: bool = False

    def apply(self, state: "State") -> None:
        state.complete(self)

    def schema(self, manifest: "Manifest") -> Any:
        return SECRET if self.secret else manifest.output_document(self.node)

    def shown(self, redactor: "Redactor") -> dict[str, Any]:
        shown = super().shown(redactor)
        text = as_text(shown["output"])
        return shown if len(text) <= LONGEST_SHOWN else {"output": {"message": f"{text[:LONGEST_SHOWN]}…"}}


class NodeFailed(Event, tag="node.failed"):
    step: str
    node: str
    error: str
    error_class: ErrorClass
    kind: FaultKind
    then: Literal["hold", "fail", "go_on"]

    def apply(self, state: "State") -> None:
        state.fail(self)


class NodeRecovered(Event, tag="node.recovered"):
    """A person decided about a held node."""

    private = ("note",)
    step: str
    action: Recovery
    by: str
    note: str = ""

    def apply(self, state: "State") -> None:
        step = state.steps[self.step]
        if self.action == "retry":
            step.reopen()
            # A container is held because of its nodes, so they are what is tried again.
            for inner in state.failed:
                if inner.key.startswith(f"{step.key}/") and inner.failure and inner.failure.then == "fail":
                    inner.reopen()
        else:
            step.recovery = self


class WorkStarted(Intent, tag="work.started"):
    step: str
    node: str
    kind: Literal["code", "retrieve", "agent"]

    def apply(self, state: "State") -> None:
        work = state.step(self.step, self.node).work
        work.attempts, work.call, work.news = self.attempt, self.call, False
        state.open_calls[self.call] = self


class WorkClosed(Event):
    call: int
    step: str
    duration_ms: int = 0

    def apply(self, state: "State") -> None:
        del state.open_calls[self.call]


class WorkDone(WorkClosed, tag="work.done", kw_only=True):
    private = ("output",)
    output: dict[str, Any]

    def apply(self, state: "State") -> None:
        super().apply(state)
        state.steps[self.step].work.output = self.output


class WorkFailed(WorkClosed, tag="work.failed", kw_only=True):
    error: str
    kind: FaultKind
    retry_at: float | None = None

    def apply(self, state: "State") -> None:
        super().apply(state)
        work = state.steps[self.step].work
        work.retry_at, work.failure, work.news = self.retry_at or 0, None if self.retry_at else self, True


class AgentRequested(Event, tag="agent.requested"):
    private = ("input",)
    step: str
    node: str
    agent: str
    run_id: UUID
    reserved_usd: Decimal
    input: dict[str, Any]

    def apply(self, state: "State") -> None:
        state.step(self.step, self.node).work.news = True
        state.children[self.step] = self


class AgentWorking(WorkClosed, tag="agent.working"):
    def apply(self, state: "State") -> None:
        super().apply(state)
        state.steps[self.step].work.attempts = 0


class AgentEnded(Event, tag="agent.ended"):
    """Appended to the parent by the child's last step."""

    run_id: UUID

    def apply(self, state: "State") -> None:
        for step, child in state.children.items():
            if child.run_id == self.run_id:
                state.steps[step].work.news = True


class AgentReturned(WorkClosed, tag="agent.returned", kw_only=True):
    private = ("output",)
    status: str
    cost_usd: Decimal
    tokens: int
    output: dict[str, Any] | None = None
    error: str = ""

    def apply(self, state: "State") -> None:
        super().apply(state)
        del state.children[self.step]
        state.cost_usd += self.cost_usd
        state.tokens += self.tokens
        work = state.steps[self.step].work
        work.output = self.output
        if self.output is None:
            work.failure = WorkFailed(call=self.call, step=self.step, error=self.error, kind="invalid")
