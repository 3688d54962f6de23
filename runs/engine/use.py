"""The state of one tool call, or of one question to a person."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple
from uuid import UUID


class Outcome(NamedTuple):
    kind: Literal["done", "rejected", "transient", "denied", "invalid", "configuration"]
    text: str  # what a model is told


class Edit(NamedTuple):
    seq: int  # of the event that holds the new arguments
    by: str
    member_id: UUID
    original: dict[str, Any]  # as they were first requested


@dataclass
class Use:
    call: int
    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)
    hash: str = ""
    writes: bool = False
    compensates: str = ""
    asked: bool = False
    approval_id: UUID | None = None
    approved_hash: str = ""
    approvers: list[str] = field(default_factory=list)
    answer: dict[str, Any] | None = None  # given by a person, in place of a result
    edit: Edit | None = None
    result: str = ""  # the outcome's text, without what the model is told about an edit
    attempts: int = 0
    starts: int = 0  # unlike `attempts`, never reset
    limited_since: float = 0
    retry_at: float = 0
    maybe_done: bool = False
    doubted: bool = False  # its outcome was unknown at some time
    doubt: str = ""  # why the service's status query is to be asked
    held: str = ""  # why its outcome is unknown
    outcome: Outcome | None = None

    @property
    def may_have_happened(self) -> bool:
        return self.maybe_done or self.doubted or (self.outcome is not None and self.outcome.kind == "done")

    def reopen(self) -> None:
        """Try again, under the approval and the idempotency key that it has. A write that happened is never redone."""
        if not (self.writes and self.outcome and self.outcome.kind == "done"):
            self.outcome, self.attempts = None, 0

    def reopen_question(self) -> None:
        """An ending withdraws what was waiting for a decision, so a run that continues must ask again."""
        if self.approved_hash != self.hash and self.outcome is None:
            self.asked, self.approvers = False, []
