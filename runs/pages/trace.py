"""A run's stored, masked events as rows: one for each call, approval and intervention."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from runs.engine.driver import LOST
from runs.engine.values import as_text
from runs.models import Approval, Event, Status
from runs.pages.rows import Kind, Row, Tone

THINNEST_BAR = 1.2  # percent


class Trace:
    def __init__(self, events: Iterable[Event]) -> None:
        self.rows: list[Row] = []
        self.calls: dict[int, Row] = {}
        self.approvals: dict[int, Row] = {}
        self.failures: dict[str, Row] = {}  # by step
        self.budget: dict[str, Any] = {}  # where the run's own limits replace the agent's
        self._works: dict[str, Row] = {}
        readers = {"model": self._model, "tool": self._tool, "approval": self._approval, "question": self._question}
        readers |= {"node": self._node, "loop": self._node, "work": self._work, "agent": self._work}
        for event in events:
            self.budget |= {name: event.data[name] for name in ("budget_usd", "budget_tokens") if event.data.get(name)}
            row = readers.get(event.type.partition(".")[0], self._run)(event, event.data)
            if event.digest:
                row.originals.append(event)
            if LOST in event.data.get("error", "") and row.kind not in ("end", "node"):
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
            case "tool.refused" | "tool.invalid":
                row.start = row.start if row.attempts else event.at
                row.close(event.at, _("Refused, not sent"), "red", data["reason"])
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
        if event.type == "node.recovered":
            return self._recovery(event, self.failures[data["step"]])
        row = self._add(event, "node", _("Node %(node)s") % data)
        if event.type == "node.failed":
            self.failures[data["step"]], row.held = row, data["then"] == "hold"
            row.close(event.at, _("Failed"), "red", data["error"])
        elif event.type == "loop.started":
            row.state = _("Items: %(count)d") % data
        else:
            states = {"skipped": _("Skipped"), "rejected": _("Rejected"), "failed": _("Went on after failing")}
            row.state = states.get(data.get("how", ""), _("Finished"))
            row.text = as_text(data["output"]) if data["output"] else ""
        return row

    def _work(self, event: Event, data: dict[str, Any]) -> Row:
        """Code, retrieval or another agent: one row for the node's visit, however often it is woken."""
        if event.type == "agent.ended":
            return next(row for row in self._works.values() if row.child == data["run_id"])
        if data["step"] not in self._works:
            self._works[data["step"]] = self._add(event, "work", data.get("agent") or data["node"])
        row = self._works[data["step"]]
        match event.type:
            case "work.done":
                row.close(event.at, _("Done"), "green")
            case "work.failed":
                row.close(event.at, _("Failed"), "red", data["error"])
            case "agent.returned":
                tone: Tone = "green" if data["status"] == Status.SUCCEEDED else "red"
                row.close(event.at, str(Status(data["status"]).label), tone, data.get("error", ""))
                row.cost = (row.cost or 0) + Decimal(data["cost_usd"])
            case _:
                row.end, row.state, row.tone, row.child = None, _("Working"), "blue", data.get("run_id", row.child)
        return row

    def _question(self, event: Event, data: dict[str, Any]) -> Row:
        text = str(data["arguments"].get("message", ""))
        self.calls[data["call"]] = row = self._add(event, "node", data["node"], state=_("Asks a person"), text=text)
        return row

    def _approval(self, event: Event, data: dict[str, Any]) -> Row:
        tool = self.calls[data["call"]]
        if event.type == "approval.requested":
            waiting = _("Waiting for %(whom)s") % {"whom": Approval.Confirm(data["confirm"]).label}
            title = _("Approval of %(tool)s") % {"tool": tool.name}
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
            row.close(event.at, _("Rejected by %(by)s") % data, "red", data["reason"])
            if tool.kind == "tool":
                tool.start = event.at
                tool.close(event.at, _("Never sent"), "grey")
        return row

    def _run(self, event: Event, data: dict[str, Any]) -> Row:
        match event.type:
            case "run.started":
                return self._add(event, "input", _("Started by %(by)s") % data, text=as_text(data["input"]))
            case "run.continued":
                return self._add(event, "recovery", _("Continued by %(by)s") % data)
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

    @property
    def held(self) -> Row | None:
        """What `resume_run` would settle next."""
        return next((row for row in (*self.calls.values(), *self.failures.values()) if row.held), None)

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
