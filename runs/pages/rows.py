"""One line of a trace."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from reins.core.ui.content import gist
from runs.models import Event

Kind = Literal["input", "model", "tool", "approval", "refusal", "recovery", "control", "node", "work", "end"]
Tone = Literal["grey", "green", "blue", "yellow", "red"]
ICONS = {
    "input": "message",
    "model": "sparkles",
    "tool": "tool",
    "approval": "user-check",
    "refusal": "ban",
    "recovery": "lifebuoy",
    "control": "hand-stop",
    "node": "git-branch",
    "work": "box",
    "end": "flag",
}


@dataclass
class Row:
    seq: int
    kind: Kind
    title: str
    start: datetime
    end: datetime | None  # None while it is open
    state: str = ""
    tone: Tone = "grey"
    text: str = ""
    arguments: dict[str, Any] | None = None
    effect: str = ""
    call: int = 0
    attempts: int = 0
    calls_tools: bool = False
    held: bool = False  # it waits for a person to decide how to go on
    cost: Decimal | None = None
    usage: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)
    originals: list[Event] = field(default_factory=list)
    staged: str = ""  # in a rehearsal, where its result came from
    child: str = ""  # the run of another agent that it called
    step: str = ""  # the visit that it belongs to
    depth: int = 0
    node: str = ""  # these three are a heading's
    symbol: str = ""
    anchor: str = ""
    seconds: float = 0
    left: float = 0  # percent of the run's time
    width: float = 0

    def close(self, at: datetime, state: str, tone: Tone, text: str = "") -> None:
        self.end, self.state, self.tone, self.text = at, state, tone, text

    @property
    def arguments_text(self) -> str:
        return gist(self.arguments or {})

    @property
    def gist(self) -> str:
        return gist(self.text) if self.kind in ("tool", "node") else self.text

    @property
    def icon(self) -> str:
        return self.symbol or ICONS[self.kind]

    @property
    def is_span(self) -> bool:
        return self.kind in ("model", "approval", "work") or self.attempts > 0 or bool(self.anchor)

    @property
    def name(self) -> str:
        return self.title.partition("@")[0]
