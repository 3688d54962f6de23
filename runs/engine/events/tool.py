"""Calls to tools."""

from typing import TYPE_CHECKING, Any, Literal

from runs.engine.events.base import Event, Intent, Recovery
from runs.engine.events.flow import FaultKind
from runs.engine.use import Outcome, Use
from runs.engine.values import as_text, parsed

if TYPE_CHECKING:
    from agents.manifest import Manifest
    from runs.engine.redaction import Redactor
    from runs.engine.state import State

Limit = Literal["rate_limit", "breaker"]


class ToolRequested(Event, tag="tool.requested"):
    private = ("arguments",)
    structured = "arguments"
    call: int
    step: str
    node: str
    tool: str
    effect: str
    hash: str  # of the tool version and the arguments
    arguments: dict[str, Any]
    compensates: str = ""  # the step that this call undoes

    def apply(self, state: "State") -> None:
        use = Use(self.call, self.tool, self.arguments, self.hash, self.effect != "read", self.compensates)
        state.add_use(self.step, self.node, use)

    def schema(self, manifest: "Manifest") -> Any:
        return manifest.tools[self.tool].spec.input


class ToolInvalid(Event, tag="tool.invalid"):
    """The model asked for something that cannot be sent."""

    private = ("reason", "fields")
    call: int
    step: str
    node: str
    tool: str
    reason: str
    fields: list[str] = []  # the arguments at fault

    def apply(self, state: "State") -> None:
        state.add_use(self.step, self.node, Use(self.call, self.tool, outcome=Outcome("invalid", self.reason)))

    def shown(self, redactor: "Redactor") -> dict[str, Any]:
        # The reason may quote arguments, which passed no schema that could have marked them.
        quiet = redactor.manifest.marks_sensitive and self.fields
        return {"reason": redactor.text(f"Invalid arguments: {', '.join(self.fields)}" if quiet else self.reason, 500)}


class ToolStarted(Intent, tag="tool.started"):
    def apply(self, state: "State") -> None:
        use = state.uses[self.call]
        use.attempts, use.starts, use.limited_since = self.attempt, use.starts + 1, 0
        state.open_calls[self.call] = self


class StatusAsked(ToolStarted, tag="tool.status_asked"):
    """A write's answer was lost, so the service is asked whether it happened."""

    def apply(self, state: "State") -> None:
        state.open_calls[self.call] = self


class UseEvent(Event):
    call: int

    def apply(self, state: "State") -> None:
        state.open_calls.pop(self.call, None)
        use = state.uses[self.call]
        before = use.outcome
        self.update(use)
        if use.outcome and use.outcome is not before:
            use.result, use.limited_since = use.outcome.text, 0
            if use.edit:
                # Only what changed, which is never a bound argument.
                names = use.edit.original | use.arguments
                changed = {
                    name: new for name in names if (new := use.arguments.get(name)) != use.edit.original.get(name)
                }
                note = f"An approver changed these arguments, and the call stood as changed: {as_text([changed])[1:-1]}"
                use.outcome = Outcome(use.outcome.kind, f"{note}\n{use.result}")

    def update(self, use: Use) -> None:
        raise NotImplementedError


class ToolRefused(UseEvent, tag="tool.refused"):
    """Policy forbids the call, so it was never sent."""

    tool: str
    reason: str

    def update(self, use: Use) -> None:
        use.outcome = Outcome("denied", self.reason)


class ToolLimited(UseEvent, tag="tool.limited"):
    """The call was not sent. It waits until `retry_at`, or without one has waited as long as it may."""

    limit: Limit
    since: float
    retry_at: float | None = None

    def update(self, use: Use) -> None:
        use.limited_since, use.retry_at = self.since, self.retry_at or 0


class ToolCompleted(UseEvent, tag="tool.completed"):
    private = ("result",)
    tool: str
    status: int
    result: str
    duration_ms: int = 0
    by_status_query: bool = False  # the status is the query's, and the write's own answer was lost

    def update(self, use: Use) -> None:
        use.maybe_done, use.doubt = False, ""
        if self.status < 400:
            use.outcome = Outcome("done", self.result or f"Done (HTTP {self.status}).")
        else:
            kind: FaultKind = "denied" if self.status in (401, 403) else "invalid"
            use.outcome = Outcome(kind, f"The tool answered HTTP {self.status}: {self.result}")

    def content(self) -> Any:
        return parsed(self.result)

    def schema(self, manifest: "Manifest") -> Any:
        return manifest.tools[self.tool].spec.output

    def shown(self, redactor: "Redactor") -> dict[str, Any]:
        value = self.content()
        text = value if isinstance(value, str) else as_text(redactor.json(value, self.schema(redactor.manifest)))
        return {"summary": redactor.text(text, 500)}


class ToolFailed(UseEvent, tag="tool.failed"):
    error: str
    kind: FaultKind
    duration_ms: int = 0
    retry_at: float | None = None
    maybe_done: bool = False  # a write that may have happened, and will be sent again under the same key
    asks_status: bool = False  # or else, the status query comes next

    def update(self, use: Use) -> None:
        use.doubt = self.error if self.asks_status else ""
        use.retry_at, use.maybe_done = self.retry_at or 0, self.maybe_done
        use.outcome = None if self.retry_at else Outcome(self.kind, self.error)


class OutcomeUnknown(UseEvent, tag="tool.outcome_unknown"):
    error: str
    duration_ms: int = 0

    def update(self, use: Use) -> None:
        use.held, use.maybe_done, use.doubted, use.doubt, use.limited_since = self.error, True, True, "", 0


class OutcomeDecided(UseEvent, tag="tool.outcome_decided"):
    private = ("note",)
    action: Recovery
    by: str
    note: str = ""

    def update(self, use: Use) -> None:
        use.held, use.maybe_done, use.attempts = "", False, 0
        if self.action == "mark_done":
            use.answer = {"reference": self.note}
            use.outcome = Outcome("done", f"A person confirmed that this was done. {self.note}".strip())
        elif self.action == "skip":
            text = f"It is not known whether this was done. Do not call it again. {self.note}"
            use.outcome = Outcome("rejected", text.strip())
