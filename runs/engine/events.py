"""Everything that can happen in a run. These are stored, so a change to one needs a migration.

`private` names the fields that are stored only encrypted. `call` is the number of the event that requested the call.
"""

from decimal import Decimal
from typing import Any, ClassVar, Literal
from uuid import UUID

from msgspec import Struct

from tools.llm.messages import Assistant, Usage

ErrorClass = Literal["model", "tool", "policy", "agent", "budget", "platform"]
Recovery = Literal["retry", "skip", "mark_done", "terminate"]


class Event(Struct, kw_only=True, omit_defaults=True, tag_field="type"):
    private: ClassVar[tuple[str, ...]] = ()

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class RunStarted(Event, tag="run.started"):
    private = ("input", "metadata", "end_user")
    version: str
    hash: str
    by: str
    input: dict[str, Any]
    metadata: dict[str, Any] = {}
    end_user: str = ""


class ModelRequested(Event, tag="model.requested"):
    private = ("said",)
    call: int
    node: str
    model: str
    attempt: int
    reserved_usd: Decimal
    reserved_tokens: int
    said: str | None = None  # what this request adds to the conversation in the user's voice


class ModelCalled(Event, tag="model.called"):
    private = ("message",)
    call: int
    served_by: str
    finish: str
    usage: Usage
    cost_usd: Decimal
    duration_ms: int
    message: Assistant


class ModelFailed(Event, tag="model.failed"):
    call: int
    error: str
    usage: Usage
    cost_usd: Decimal
    duration_ms: int = 0
    retry_at: float | None = None


class ToolRequested(Event, tag="tool.requested"):
    private = ("arguments",)
    call: int
    tool: str
    effect: str
    hash: str  # of the tool version and the arguments
    arguments: dict[str, Any]


class ToolRefused(Event, tag="tool.refused"):
    """Never sent. Without an earlier `tool.requested`, the model's arguments did not pass."""

    private = ("reason", "fields")
    call: int
    tool: str
    reason: str
    fields: list[str] = []  # the arguments at fault


class ToolStarted(Event, tag="tool.started"):
    call: int
    attempt: int


class ToolCompleted(Event, tag="tool.completed"):
    private = ("result",)
    call: int
    tool: str
    status: int
    duration_ms: int
    result: str


class ToolFailed(Event, tag="tool.failed"):
    call: int
    error: str
    duration_ms: int = 0
    retry_at: float | None = None
    maybe_done: bool = False  # a write that may have happened, and will be sent again under the same key
    fatal: bool = False  # a fault of configuration, which the model cannot work around


class OutcomeUnknown(Event, tag="tool.outcome_unknown"):
    call: int
    error: str
    duration_ms: int = 0


class ApprovalRequested(Event, tag="approval.requested"):
    call: int
    approval_id: UUID
    tool: str
    tool_version_id: UUID
    hash: str
    confirm: str
    approvers: list[str]


class Decision(Event):
    call: int
    approval_id: UUID
    hash: str
    by: str


class ApprovalEndorsed(Decision, tag="approval.endorsed"):
    """The first of two operators agreed."""


class ApprovalGranted(Decision, tag="approval.granted"):
    pass


class ApprovalRejected(Decision, tag="approval.rejected"):
    private = ("reason",)
    reason: str = ""


class OutcomeDecided(Event, tag="tool.outcome_decided"):
    private = ("note",)
    call: int
    action: Recovery
    by: str
    note: str = ""


class NodeCompleted(Event, tag="node.completed"):
    private = ("output",)
    node: str
    next: str
    output: dict[str, Any]


class RunPaused(Event, tag="run.paused"):
    by: str
    own: bool  # a requester can lift their own pause, but not an operator's


class RunResumed(Event, tag="run.resumed"):
    by: str


class CancelRequested(Event, tag="cancel.requested"):
    by: str


class Ending(Event):
    """Always the last event."""


class RunSucceeded(Ending, tag="run.succeeded"):
    private = ("output",)
    output: dict[str, Any]


class RunCancelled(Ending, tag="run.cancelled"):
    pass


class RunFailed(Ending, tag="run.failed"):
    error: str
    error_class: ErrorClass


class BudgetExhausted(RunFailed, tag="run.budget_exhausted"):
    pass


TYPES: dict[str, type[Event]] = {
    str(kind.__struct_config__.tag): kind
    for kind in list(globals().values())
    if isinstance(kind, type) and issubclass(kind, Event) and "." in str(kind.__struct_config__.tag)
}
ENDINGS = frozenset(name for name, kind in TYPES.items() if issubclass(kind, Ending))
