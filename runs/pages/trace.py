"""A run's stored, masked events as rows: one for each call, approval and intervention."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from agents.nodes import Node
from runs.engine.driver import LOST
from runs.engine.values import as_text
from runs.models import Approval, Event, Status
from runs.pages import guard_rows
from runs.pages.outline import Outline
from runs.pages.remarks import remark
from runs.pages.rows import Kind, Row, Tone
from runs.rehearsals.findings import SOURCES

THINNEST_BAR = 1.2  # percent
UNLISTED = ("text.veiled", "knowledge.carried")


class Trace:
    def __init__(self, events: Iterable[Event], nodes: Mapping[str, Node] | None = None) -> None:
        """With a flow's `nodes`, the timeline nests each call under its node."""
        self.rows: list[Row] = []
        self.calls: dict[int, Row] = {}
        self.approvals: dict[int, Row] = {}
        self.budget: dict[str, Any] = {}  # where the run's own limits replace the agent's
        self.untrusted: dict[str, list[str]] = {}  # the names of arguments, by approval
        self.outline = Outline(nodes or {})
        self._works: dict[str, Row] = {}  # by step
        self._children: dict[str, Row] = {}  # by run
        readers = {
            f"{family}.{name}": reader
            for family, names, reader in (
                ("model", "requested called failed", self._model),
                ("tool", "requested invalid started status_asked limited refused completed failed", self._tool),
                ("tool", "outcome_unknown outcome_decided", self._tool),
                ("tool", "edited", self._edit),
                ("cost", "charged", self._charge),
                ("approval", "requested endorsed granted rejected", self._approval),
                ("question", "asked", self._question),
                ("node", "completed failed recovered", self._node),
                ("loop", "started", self._node),
                ("work", "started done failed", self._work),
                ("agent", "requested working ended returned", self._work),
                ("memory", "writing", self._work),
                ("memory", "written", self._memory),
                ("knowledge", "searched", self._search),
                ("built_in", "requested answered", self._built_in),
                ("arguments", "traced", self._traced),
                ("rehearsal", "staged", self._staged),
            )
            for name in names.split()
        }
        for event in events:
            if event.type in UNLISTED:
                continue
            self.budget |= {name: event.data[name] for name in ("budget_usd", "budget_tokens") if event.data.get(name)}
            row = readers.get(event.type, self._run)(event, event.data)
            if event.digest:
                row.originals.append(event)
            if LOST in event.data.get("error", "") and row.kind not in ("end", "node"):
                self._add(event, "recovery", _("Taken over by another worker"), text=LOST)

    def _place(self, event: Event, row: Row) -> Row:
        of = self.calls.get(event.data.get("call", 0))
        # What is done beside a node, in a step named `~…`, is listed under the node itself.
        row.step = (event.data.get("step") or (of.step if of else "")).partition("~")[0].rstrip("/")
        if row.step:
            self.outline.heading(row.step, event)
        self.rows.append(row)
        return row

    def _add(self, event: Event, kind: Kind, title: str, **fields: Any) -> Row:
        fields = {"end": event.at, "call": event.data.get("call", 0)} | fields
        return self._place(event, Row(event.seq, kind, title, event.at, **fields))

    def _charge(self, event: Event, data: dict[str, Any]) -> Row:
        row = (self.approvals if data["kind"] == "approval" else self.calls)[data["call"]]
        row.cost = (row.cost or 0) + Decimal(data["cost_usd"])
        return row

    def _edit(self, event: Event, data: dict[str, Any]) -> Row:
        tool, row = self.calls[data["call"]], self.approvals[data["call"]]
        row.close(event.at, _("Changed by %(by)s") % data, "grey", data.get("reason", ""))
        tool.notes.append(_("First requested with %(arguments)s") % {"arguments": tool.arguments_text})
        tool.arguments = data["arguments"]
        return row

    def _model(self, event: Event, data: dict[str, Any]) -> Row:
        if event.type == "model.requested":
            title = (_("Summary by %(model)s") if data.get("summarizes") else _("Model %(model)s")) % data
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
            served = _("Answered from the cache") if data.get("cached") else _("Served by %(served_by)s") % data
            row.notes.append(served)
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
            case "tool.status_asked":
                row.state, row.tone = _("Asking whether it happened"), "blue"
                row.notes.append(_("Its answer was lost, so the service was asked whether it happened"))
            case "tool.limited":
                row.state = (
                    _("Waiting for its rate limit") if data["limit"] == "rate_limit" else _("Its breaker is open")
                )
                row.tone = "blue"
            case "tool.completed":
                status, done = _("Answered HTTP %(status)d") % data, data["status"] < 400
                row.close(event.at, _("Done") if done else status, "green" if done else "red", data["summary"])
                row.notes.append(status)
            case "tool.failed" if data.get("retry_at"):
                row.state, row.tone = _("Waiting to try again"), "blue"
                row.notes.append(_("Attempt %(number)d: %(error)s") % {"number": row.attempts, "error": data["error"]})
            case "tool.failed":
                row.close(event.at, _("Failed"), "red", data["error"])
            case "tool.refused" | "tool.invalid":
                row.start = row.start if row.attempts else event.at
                state = _("Refused, not sent") if event.type == "tool.refused" else _("Invalid, not sent")
                row.close(event.at, state, "red", data["reason"])
            case "tool.outcome_unknown":
                row.close(event.at, _("Outcome unknown"), "yellow", data["error"])
            case "tool.outcome_decided":
                if data["action"] == "mark_done":
                    row.close(row.end or event.at, _("Confirmed by a person"), "green", data["note"])
                return self._recovery(event, row)
        return row

    def _recovery(self, event: Event, of: Row) -> Row:
        titles = {
            "retry": _("%(by)s had it tried again"),
            "skip": _("%(by)s went on without it"),
            "mark_done": _("%(by)s confirmed that it happened"),
            "compensate": _("%(by)s had the earlier steps undone"),
        }
        data, of.held = event.data, False
        return self._add(event, "recovery", titles[data["action"]] % data, state=of.title, text=data["note"])

    def _node(self, event: Event, data: dict[str, Any]) -> Row:
        row = self.outline.read(event, data)
        if event.type != "node.recovered":
            return row
        if data["action"] == "retry":
            self.outline.reopen(data["step"])
        return self._recovery(event, row)

    def _work(self, event: Event, data: dict[str, Any]) -> Row:
        """Code, retrieval or another agent: one row for the node's visit, however often it is woken."""
        if event.type == "agent.ended":
            return self._children[data["run_id"]]
        if data["step"] not in self._works or event.type == "agent.requested":
            titles = {"code": _("Code"), "memory": _("Remembering")}
            title = data.get("agent") or titles.get(data.get("kind", ""), _("Knowledge search"))
            self._works[data["step"]] = self._add(event, "work", title)
        row = self._works[data["step"]]
        if data.get("kind") in ("code", "retrieve") and event.type == "work.started":
            row.attempts += 1
        match event.type:
            case "work.done":
                row.close(event.at, _("Done"), "green")
            case "work.failed":
                row.close(event.at, _("Failed"), "red", data["error"])
                row.notes.append(_("Attempt %(number)d: %(error)s") % {"number": row.attempts, "error": data["error"]})
            case "agent.returned":
                tone: Tone = "green" if data["status"] == Status.SUCCEEDED else "red"
                row.close(event.at, str(Status(data["status"]).label), tone, data.get("error", ""))
                row.cost = (row.cost or 0) + Decimal(data["cost_usd"])
            case _:
                row.end, row.state, row.tone, row.child = None, _("Working"), "blue", data.get("run_id", row.child)
                self._children[row.child] = row
        return row

    def _memory(self, event: Event, data: dict[str, Any]) -> Row:
        row, kept = self._works[data["step"]], data["memory_id"] is not None
        row.symbol = "brain"
        row.close(event.at, _("Kept") if kept else _("Not kept"), "green" if kept else "grey", data["kind"])
        return row

    def _search(self, event: Event, data: dict[str, Any]) -> Row:
        row = self._works[data["step"]]
        row.text = ", ".join(hit["source"] for hit in data["hits"]) or _("No passage was found")
        if data.get("withheld"):
            row.notes.append(_("Passages withheld: %(withheld)d") % data)
        return row

    def _built_in(self, event: Event, data: dict[str, Any]) -> Row:
        if event.type == "built_in.requested":
            self.calls[data["call"]] = self._add(event, "work", data["name"], end=None, symbol="tool")
        else:
            refused = data.get("refused")
            self.calls[data["call"]].close(
                event.at, _("Refused") if refused else _("Done"), "red" if refused else "green"
            )
        return self.calls[data["call"]]

    def _traced(self, event: Event, data: dict[str, Any]) -> Row:
        self.untrusted[data["approval_id"]] = data["untrusted"]
        row = self.approvals[data["call"]]
        row.notes.append(_("From untrusted text: %(names)s") % {"names": ", ".join(data["untrusted"])})
        return row

    def _staged(self, event: Event, data: dict[str, Any]) -> Row:
        row = self.calls.get(data["call"]) or self._place(event, remark(event))
        row.staged = str(SOURCES[data["how"]])
        return row

    def _question(self, event: Event, data: dict[str, Any]) -> Row:
        text = str(data["arguments"].get("message", ""))
        self.calls[data["call"]] = row = self._add(event, "node", _("Question"), text=text, symbol="help")
        return row

    def _approval(self, event: Event, data: dict[str, Any]) -> Row:
        tool = self.calls[data["call"]]
        if event.type == "approval.requested":
            waiting = _("Waiting for %(whom)s") % {"whom": Approval.Confirm(data["confirm"]).label}
            title = _("Approval of %(tool)s") % {"tool": tool.name} if tool.kind == "tool" else _("Decision")
            self.approvals[data["call"]] = row = self._add(event, "approval", title, state=waiting, tone="yellow")
            row.end = None
            row.notes.append(_("Bound to the hash %(hash)s") % data)
            if tool.kind == "tool":
                tool.seq = event.seq  # the call follows its approval
            return row
        row = self.approvals[data["call"]]
        if event.type == "approval.endorsed":
            row.state = _("%(by)s agreed; waiting for a second operator") % data
            row.notes.append(_("First approved by %(by)s") % data)
        elif event.type == "approval.granted":
            row.close(event.at, _("Approved by %(by)s") % data, "green")
        else:
            state = _("Nobody decided in time") if data.get("expired") else _("Rejected by %(by)s") % data
            row.close(event.at, state, "red", data["reason"])
            if tool.kind == "tool":
                tool.start = event.at
                tool.close(event.at, _("Never sent"), "grey")
        return row

    def _run(self, event: Event, data: dict[str, Any]) -> Row:
        match event.type:
            case "run.started":
                return self._add(event, "input", _("Started by %(by)s") % data, text=as_text(data["input"]))
            case "run.continued":
                self.outline.reopen()
                return self._add(event, "recovery", _("Continued by %(by)s") % data)
            case "run.paused":
                return self._add(event, "control", _("Paused by %(by)s") % data)
            case "run.resumed":
                return self._add(event, "control", _("Resumed by %(by)s") % data)
            case "cancel.requested":
                return self._add(event, "control", _("Stopped by %(by)s") % data)
            case "run.succeeded":
                if data.get("node"):
                    self.outline.finish(event)
                return self._end(event, _("Succeeded"), tone="green", text=as_text(data["output"]))
            case "run.cancelled":
                return self._end(event, _("Cancelled"))
            case "run.failed" | "run.budget_exhausted":
                title = _("Failed") if event.type == "run.failed" else _("Out of budget")
                return self._end(event, title, tone="red", text=data["error"])
        return self._place(event, guard_rows.ROWS.get(event.type, remark)(event))

    def _end(self, event: Event, title: str, **fields: Any) -> Row:
        for row in (*self.rows, *self.outline.headings.values()):
            if row.end is None:
                unsent = row.kind == "tool" and not row.attempts
                row.start = event.at if unsent else row.start
                row.close(event.at, _("Never sent") if unsent else _("Broken off"), "grey")
        return self._add(event, "end", title, **fields)

    def timeline(self, now: datetime) -> list[Row]:
        """In order, each with its place on one time axis."""
        rows = sorted(self.rows, key=lambda row: (row.seq, row.kind == "tool"))
        if self.outline.nodes:
            rows = self.outline.nest(rows, now)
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
