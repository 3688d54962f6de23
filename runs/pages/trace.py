"""A run's stored, masked events as rows: one for each call, approval and intervention."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from reins.core.documents import load_json
from reins.core.errors import Refusal
from runs.engine.driver import LOST
from runs.engine.state import as_text
from runs.models import Approval, Event

Kind = Literal["input", "model", "tool", "approval", "refusal", "recovery", "control", "node", "end"]
Tone = Literal["grey", "green", "blue", "yellow", "red"]
THINNEST_BAR = 1.2  # percent
ICONS = {
    "input": "message",
    "model": "sparkles",
    "tool": "tool",
    "approval": "user-check",
    "refusal": "ban",
    "recovery": "lifebuoy",
    "control": "hand-stop",
    "node": "git-branch",
    "end": "flag",
}


def _inline(value: Any, *, nested: bool = False) -> str:
    if isinstance(value, dict):
        text = ", ".join(f"{key}: {_inline(each, nested=True)}" for key, each in value.items())
    elif isinstance(value, list):
        text = ", ".join(_inline(each, nested=True) for each in value)
    else:
        return value if isinstance(value, str) else as_text(value)
    return f"({text})" if nested else text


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
    held: bool = False  # its outcome is unknown, and nobody has decided what to do
    cost: Decimal | None = None
    usage: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)
    originals: list[Event] = field(default_factory=list)
    seconds: float = 0
    left: float = 0  # percent of the run's time
    width: float = 0

    def close(self, at: datetime, state: str, tone: Tone, text: str = "") -> None:
        self.end, self.state, self.tone, self.text = at, state, tone, text

    @property
    def arguments_text(self) -> str:
        return _inline(self.arguments or {})

    @property
    def gist(self) -> str:
        """Its text; a tool's JSON without the punctuation, unless the summary was cut short."""
        if self.kind == "tool" and self.text.startswith("{"):
            with suppress(Refusal):
                return _inline(load_json(self.text))
        return self.text

    @property
    def icon(self) -> str:
        return ICONS[self.kind]

    @property
    def is_span(self) -> bool:
        return self.kind in ("model", "approval") or self.attempts > 0

    @property
    def name(self) -> str:
        return self.title.partition("@")[0]


class Trace:
    def __init__(self, events: Iterable[Event]) -> None:
        self.rows: list[Row] = []
        self.calls: dict[int, Row] = {}
        self.approvals: dict[int, Row] = {}
        readers = {"model": self._model, "tool": self._tool, "approval": self._approval}
        for event in events:
            row = readers.get(event.type.partition(".")[0], self._run)(event, event.data)
            if event.digest:
                row.originals.append(event)
            if LOST in event.data.get("error", "") and row.kind != "end":
                self._add(event, "recovery", _("Taken over by another worker"), text=LOST)

    def _add(self, event: Event, kind: Kind, title: str, **fields: Any) -> Row:
        fields = {"end": event.at, "call": event.data.get("call", 0)} | fields
        self.rows.append(Row(event.seq, kind, title, event.at, **fields))
        return self.rows[-1]

    def _model(self, event: Event, data: dict[str, Any]) -> Row:
        if event.type == "model.requested":
            title = _("Model %(model)s") % data
            self.calls[data["call"]] = row = self._add(
                event, "model", title, end=None, state=_("Writing"), tone="blue", attempts=data["attempt"]
            )
            return row
        row = self.calls[data["call"]]
        row.cost, row.usage = Decimal(data["cost_usd"]), data["usage"]
        if event.type == "model.failed":
            row.close(event.at, _("Failed, to be tried again") if data.get("retry_at") else _("Failed"), "red")
            row.text = data["error"]
        else:
            row.calls_tools = bool(data["tools"])
            asked = _("Asked for %(tools)s") % {"tools": ", ".join(dict.fromkeys(data["tools"]))}
            answered = _("Cut off by the output limit") if data["finish"] == "length" else _("Answered")
            row.close(event.at, asked if row.calls_tools else answered, "grey", data["summary"])
            row.notes.append(_("Served by %(model)s") % {"model": data["served_by"]})
        return row

    def _tool(self, event: Event, data: dict[str, Any]) -> Row:
        if data["call"] not in self.calls:
            kind: Kind = "tool" if event.type == "tool.requested" else "refusal"
            self.calls[data["call"]] = self._add(
                event, kind, data["tool"], end=None, arguments=data.get("arguments"), effect=data.get("effect", "")
            )
        row = self.calls[data["call"]]
        row.held = event.type == "tool.outcome_unknown"
        match event.type:
            case "tool.requested":
                row.state, row.tone = _("Not sent yet"), "yellow"
            case "tool.started":
                row.start = row.start if row.attempts else event.at
                row.end, row.state, row.tone, row.attempts = None, _("Sent"), "blue", row.attempts + 1
            case "tool.completed":
                status, done = _("Answered HTTP %(status)d") % data, data["status"] < 400
                row.close(event.at, _("Done") if done else status, "green" if done else "red", data["summary"])
                row.notes.append(status)
            case "tool.failed" if data.get("retry_at"):
                row.state, row.tone = _("Waiting to try again"), "blue"
                row.notes.append(_("Attempt %(number)d: %(error)s") % {"number": row.attempts, "error": data["error"]})
            case "tool.failed":
                row.close(event.at, _("Failed"), "red", data["error"])
            case "tool.refused":
                row.start = row.start if row.attempts else event.at
                row.close(event.at, _("Refused, not sent"), "red", data["reason"])
            case "tool.outcome_unknown":
                row.close(event.at, _("Outcome unknown"), "yellow", data["error"])
            case "tool.outcome_decided":
                titles = {
                    "retry": _("%(by)s had it sent again"),
                    "skip": _("%(by)s went on without it"),
                    "mark_done": _("%(by)s confirmed that it happened"),
                }
                title = titles[data["action"]] % data
                if data["action"] == "mark_done":
                    row.close(row.end or event.at, _("Confirmed by a person"), "green", data["note"])
                return self._add(event, "recovery", title, state=row.title, text=data["note"])
        return row

    def _approval(self, event: Event, data: dict[str, Any]) -> Row:
        tool = self.calls[data["call"]]
        if event.type == "approval.requested":
            waiting = _("Waiting for %(whom)s") % {"whom": Approval.Confirm(data["confirm"]).label}
            title = _("Approval of %(tool)s") % {"tool": tool.name}
            self.approvals[data["call"]] = row = self._add(event, "approval", title, state=waiting, tone="yellow")
            row.end = None
            row.notes.append(_("Bound to the hash %(hash)s") % data)
            tool.seq = event.seq  # the call follows its approval
            return row
        row = self.approvals[data["call"]]
        if event.type == "approval.endorsed":
            row.state = _("%(by)s agreed; waiting for a second operator") % data
            row.notes.append(_("First approved by %(by)s") % data)
        elif event.type == "approval.granted":
            row.close(event.at, _("Approved by %(by)s") % data, "green")
        else:
            row.close(event.at, _("Rejected by %(by)s") % data, "red", data["reason"])
            tool.start = event.at
            tool.close(event.at, _("Never sent"), "grey")
        return row

    def _run(self, event: Event, data: dict[str, Any]) -> Row:
        match event.type:
            case "run.started":
                return self._add(event, "input", _("Started by %(by)s") % data, text=as_text(data["input"]))
            case "node.completed":
                return self._add(event, "node", _("Node %(node)s finished") % data, text=as_text(data["output"]))
            case "run.paused":
                return self._add(event, "control", _("Paused by %(by)s") % data)
            case "run.resumed":
                return self._add(event, "control", _("Resumed by %(by)s") % data)
            case "cancel.requested":
                return self._add(event, "control", _("Stopped by %(by)s") % data)
            case "run.succeeded":
                return self._end(event, _("Succeeded"), tone="green", text=as_text(data["output"]))
            case "run.cancelled":
                return self._end(event, _("Cancelled"))
            case "run.failed" | "run.budget_exhausted":
                title = _("Failed") if event.type == "run.failed" else _("Out of budget")
                return self._end(event, title, tone="red", text=data["error"])
        return self._add(event, "control", event.type)

    def _end(self, event: Event, title: str, **fields: Any) -> Row:
        for row in self.rows:
            if row.end is None:
                unsent = row.kind == "tool" and not row.attempts
                row.start = event.at if unsent else row.start
                row.close(event.at, _("Never sent") if unsent else _("Broken off"), "grey")
        return self._add(event, "end", title, **fields)

    def timeline(self, now: datetime) -> list[Row]:
        """In order, each with its place on one time axis."""
        rows = sorted(self.rows, key=lambda row: (row.seq, row.kind == "tool"))
        for row in rows:
            if row.kind == "tool" and row.end is None and not row.attempts:
                row.start = now
        first = min(row.start for row in rows)
        total = (max(row.end or now for row in rows) - first).total_seconds() or 1
        for row in rows:
            row.seconds = max(((row.end or now) - row.start).total_seconds(), 0)
            row.width = min(max(100 * row.seconds / total, THINNEST_BAR), 100)
            row.left = min(100 * (row.start - first).total_seconds() / total, 100 - row.width)
        return rows


def traces(events: QuerySet[Event]) -> dict[UUID, Trace]:
    """By run, in one query."""
    by_run = defaultdict(list)
    for event in events.order_by("seq"):
        by_run[event.run_id].append(event)
    return {run_id: Trace(each) for run_id, each in by_run.items()}
