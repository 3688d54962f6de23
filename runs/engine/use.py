"""The state of one tool call, or of one question to a person."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple
from uuid import UUID


class Outcome(NamedTuple):
    kind: Literal["done", "rejected", "transient", "denied", "invalid", "configuration"]
    text: str  # what a model is told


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
    attempts: int = 0
    retry_at: float = 0
    maybe_done: bool = False
    held: str = ""  # why its outcome is unknown
    outcome: Outcome | None = None

    def reopen(self) -> None:
        """Try again, under the approval and the idempotency key that it has. A write that happened is never redone."""
        if not (self.writes and self.outcome and self.outcome.kind == "done"):
            self.outcome, self.attempts = None, 0

    def reopen_question(self) -> None:
        """An ending withdraws what was waiting for a decision, so a run that continues must ask again."""
        if self.approved_hash != self.hash and self.outcome is None:
            self.asked, self.approvers = False, []
