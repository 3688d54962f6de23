"""The state of one llm node's conversation with its model."""

from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from runs.engine import events as e
from runs.engine.events import aid, guard, knowledge  # noqa: F401 (so that stored events of these kinds can be read)
from tools.llm.messages import Assistant, Message, ToolResult, User
from tools.llm.screening import Seen

Calls = list[tuple[str, str]]


class Summary(NamedTuple):
    through: UUID  # the latest run that it covers
    text: str


def calls_of(message: Assistant) -> Calls:
    return sorted((call.name, call.arguments) for call in message.calls)


@dataclass
class Chat:
    messages: list[Message] = field(default_factory=list)
    turns: int = 0
    call: int = 0  # the latest
    reply: e.ModelCalled | None = None  # the latest, until the next request
    attempts: int = 0
    retry_at: float = 0
    failure: e.ModelFailed | None = None
    fallbacks: int = 0  # taken so far, which is the place in the route
    corrections: int = 0  # how often the present model was told that it missed the schema
    waiting_since: float | None = None
    summary: Summary | None = None
    summary_tried: bool = False
    last_round: tuple[Calls, list[str]] = field(default_factory=lambda: ([], []))
    repeats: int = 0  # of that round, in a row
    authors: dict[int, str] = field(default_factory=dict)  # the model that wrote each message, by the message's `id`
    screened: Seen = field(default_factory=dict)  # only a shortcut
    reopenings: int = 0

    def add_request(self, results: list[ToolResult], said: str | None) -> None:
        self.messages += results
        if self.reply:
            latest = calls_of(self.reply.message), sorted(result.text for result in results)
            self.repeats, self.last_round = self.repeats + 1 if latest == self.last_round else 1, latest
        if said is not None:
            self.messages.append(User(said))
            self.corrections += self.reply is not None
        self.reply = None

    def add_summary(self, through: UUID, text: str) -> None:
        self.summary, self.summary_tried = Summary(through, text) if text.strip() else None, True

    def exhausted_calls(self, most_repeats: int) -> Calls | None:
        """The calls that it would be a loop to ask for again."""
        return self.last_round[0] or None if self.repeats >= most_repeats else None

    def reopen(self) -> None:
        self.failure, self.waiting_since, self.reopenings = None, None, self.reopenings + 1
        self.attempts = self.turns = self.fallbacks = self.corrections = self.repeats = 0
