"""The state of one llm node's conversation with its model."""

from dataclasses import dataclass, field

from runs.engine import events as e
from tools.llm.messages import Message


@dataclass
class Chat:
    messages: list[Message] = field(default_factory=list)
    turns: int = 0
    call: int = 0  # the latest
    reply: e.ModelCalled | None = None  # the latest, until the next request
    attempts: int = 0
    retry_at: float = 0
    failure: e.ModelFailed | None = None

    def reopen(self) -> None:
        self.failure, self.attempts, self.turns = None, 0, 0
