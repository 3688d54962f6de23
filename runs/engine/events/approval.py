"""The questions put to people before a call, and their answers."""

from typing import TYPE_CHECKING, Any
from uuid import UUID

from runs.engine.events.base import Event
from runs.engine.events.tool import UseEvent
from runs.engine.use import Edit, Outcome, Use
from tools.registry.tiers import Deadline

if TYPE_CHECKING:
    from agents.manifest import Manifest
    from runs.engine.state import State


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


class ApprovalRequested(UseEvent, tag="approval.requested"):
    approval_id: UUID
    hash: str
    confirm: str
    approvers: list[str]
    tool: str = ""  # neither is set for an approval node
    tool_version_id: UUID | None = None
    tier: int | None = None  # the index of the tier that applied
    over_daily_cap: bool = False  # a lower tier would have applied, but for its cap
    deadline: Deadline | None = None  # an approval node's
    same_as_run: UUID | None = None  # that run asked for the same write

    def update(self, use: Use) -> None:
        use.asked, use.approval_id, use.approved_hash, use.approvers = True, self.approval_id, "", []
        use.limited_since = 0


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
    expired: bool = False

    def update(self, use: Use) -> None:
        cause = "Nobody decided this call in time" if self.expired else "A person rejected this call"
        use.outcome = Outcome("rejected", f"{cause}, so it was not made. {self.reason}".strip())


class ToolEdited(Event, tag="tool.edited"):
    """An approver replaced the arguments. Whatever was agreed before no longer counts."""

    private = ("arguments", "reason")
    structured = "arguments"
    call: int
    approval_id: UUID
    tool: str
    hash: str
    arguments: dict[str, Any]
    by: str
    member_id: UUID
    reason: str = ""

    def apply(self, state: "State") -> None:
        use = state.uses[self.call]
        use.edit = Edit(state.seq, self.by, self.member_id, use.edit.original if use.edit else use.arguments)
        use.arguments, use.hash = self.arguments, self.hash
        use.asked, use.approved_hash, use.approvers = False, "", []

    def schema(self, manifest: "Manifest") -> Any:
        return manifest.tools[self.tool].spec.input
