"""Calls to tools, and the questions put to people before them."""

from typing import TYPE_CHECKING, Any
from uuid import UUID

from runs.engine.events.base import Event, Intent, Recovery
from runs.engine.events.flow import FaultKind
from runs.engine.use import Outcome, Use
from runs.engine.values import as_text, parsed

if TYPE_CHECKING:
    from agents.manifest import Manifest
    from runs.engine.redaction import Redactor
    from runs.engine.state import State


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


class QuestionAsked(Event, tag="question.asked"):
    """An approval node's message, and its form if it has one. It goes through approval as a tool's call does."""

    private = ("arguments",)
    structured = "arguments"
    call: int
    step: str
    node: str
    hash: str
    arguments: dict[str, Any]

    def apply(self, state: "State") -> None:
        state.add_use(self.step, self.node, Use(self.call, "", self.arguments, self.hash))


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
        state.uses[self.call].attempts = self.attempt
        state.open_calls[self.call] = self


class UseEvent(Event):
    call: int

    def apply(self, state: "State") -> None:
        state.open_calls.pop(self.call, None)
        self.update(state.uses[self.call])

    def update(self, use: Use) -> None:
        raise NotImplementedError


class ToolRefused(UseEvent, tag="tool.refused"):
    """Policy forbids the call, so it was never sent."""

    tool: str
    reason: str

    def update(self, use: Use) -> None:
        use.outcome = Outcome("denied", self.reason)


class ToolCompleted(UseEvent, tag="tool.completed"):
    private = ("result",)
    tool: str
    status: int
    result: str
    duration_ms: int = 0

    def update(self, use: Use) -> None:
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

    def update(self, use: Use) -> None:
        use.retry_at, use.maybe_done = self.retry_at or 0, self.maybe_done
        use.outcome = None if self.retry_at else Outcome(self.kind, self.error)


class OutcomeUnknown(UseEvent, tag="tool.outcome_unknown"):
    error: str
    duration_ms: int = 0

    def update(self, use: Use) -> None:
        use.held, use.maybe_done = self.error, True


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


class ApprovalRequested(UseEvent, tag="approval.requested"):
    approval_id: UUID
    hash: str
    confirm: str
    approvers: list[str]
    tool: str = ""  # neither is set for an approval node
    tool_version_id: UUID | None = None

    def update(self, use: Use) -> None:
        use.asked, use.approval_id = True, self.approval_id


class Decision(UseEvent):
    approval_id: UUID
    hash: str
    by: str


class ApprovalEndorsed(Decision, tag="approval.endorsed"):
    """The first of two operators agreed."""

    def update(self, use: Use) -> None:
        use.approvers.append(self.by)


class ApprovalGranted(Decision, tag="approval.granted"):
    private = ("values",)
    values: dict[str, Any] | None = None  # the answers to an approval node's form

    def update(self, use: Use) -> None:
        use.approvers.append(self.by)
        use.approved_hash, use.answer = self.hash, self.values


class ApprovalRejected(Decision, tag="approval.rejected"):
    private = ("reason",)
    reason: str = ""

    def update(self, use: Use) -> None:
        use.outcome = Outcome("rejected", f"A person rejected this call, so it was not made. {self.reason}".strip())
