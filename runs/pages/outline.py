"""The part of a trace that a flow adds: a heading for each visit to a node, with its calls beneath it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from agents.diagram import Mark, kind_of
from agents.nodes import Node
from runs.engine.values import as_text
from runs.models import Event
from runs.pages.rows import Row


def _outer(step: str) -> str:
    """An undoing, `STEP!N`, stands on its own."""
    return "" if "!" in step else step.rpartition("/")[0]


class Outline:
    def __init__(self, nodes: Mapping[str, Node]) -> None:
        self.nodes = nodes
        self.headings: dict[str, Row] = {}  # by step
        self.taken: set[tuple[str, str]] = set()

    def heading(self, step: str, event: Event) -> Row:
        if step not in self.headings:
            if outer := _outer(step):
                self.heading(outer, event)
            name, _mark, visit = step.rpartition("/")[2].partition("!")[0].partition("#")
            row = Row(event.seq, "node", name, event.at, None, _("Under way"), "blue", step=outer)
            if "!" in step:
                row.title, row.symbol = _("Undoing %(node)s") % {"node": name}, "arrow-back-up"
            elif name.isdigit():
                row.title, row.symbol = _("Item %(number)d") % {"number": int(name) + 1}, "point"
            elif name in self.nodes:
                row.node, row.symbol = name, kind_of(self.nodes[name])[0]
                if visit not in ("", "1"):
                    row.title = _("%(node)s, visit %(number)s") % {"node": name, "number": visit}
            row.anchor = "node-" + step.translate(str.maketrans("#/!", "---"))
            self.headings[step] = row
        return self.headings[step]

    def read(self, event: Event, data: dict[str, Any]) -> Row:
        row = self.heading(data["step"], event)
        if event.type == "node.failed":
            held = data["then"] == "hold"
            row.close(event.at, _("Held") if held else _("Failed"), "yellow" if held else "red", data["error"])
            row.notes.append(data["error"])
        elif event.type == "loop.started":
            row.text = _("Items: %(count)d") % data
        elif event.type == "node.completed":
            how = data.get("how", "done")
            states = {"skipped": _("Skipped"), "rejected": _("Rejected"), "failed": _("Failed, went on")}
            text = as_text(data["output"]) if data["output"] else row.text
            tone = "green" if how == "done" else "red" if how == "failed" else "grey"
            row.close(event.at, states.get(how, _("Finished")), tone, text)  # type: ignore[arg-type]
            if following := data.get("next"):
                self.taken.add((data["node"], following))
                row.notes.append(_("Went on to %(node)s") % {"node": following})
        return row

    def reopen(self, step: str = "") -> None:
        """What a retry of the step, or else a continued run, takes up again."""
        for key, row in self.headings.items():
            top = self.headings[key.partition("/")[0]]
            over = top.state not in (_("Failed"), _("Held"), _("Under way"), _("Broken off"))
            again = row.state in (_("Failed"), _("Broken off")) and f"{key}/".startswith(step and f"{step}/")
            if key == step or (again and not over):
                row.end, row.state, row.tone, row.text = None, _("Under way"), "blue", ""

    def finish(self, event: Event) -> None:
        """The node that ends a run has no event of its own."""
        name = event.data.get("node", "")
        visits = [row for key, row in self.headings.items() if row.node == name and "/" not in key]
        row = (
            visits[-1]
            if visits and visits[-1].tone in ("blue", "yellow")
            else self.heading(f"{name}#{len(visits) + 1}", event)
        )
        row.close(event.at, _("Finished"), "green")

    def nest(self, rows: list[Row], now: datetime) -> list[Row]:
        """`rows` are in order, and each names its step."""
        under: dict[str, list[tuple[str | None, Row]]] = {key: [] for key in ("", *self.headings)}
        for key, row in (*self.headings.items(), *((None, row) for row in rows)):
            under[row.step].append((key, row))

        def lines(step: str, depth: int) -> list[Row]:
            found = []
            for key, row in sorted(under[step], key=lambda each: each[1].seq):
                row.depth = depth
                inside = lines(key, depth + 1) if key else []
                if inside:
                    _sum_up(row, inside, now)
                found += [row, *inside]
            return found

        return lines("", 0)

    def marks(self, page_of: Mapping[int, str]) -> dict[str, Mark]:
        """Each node's latest visit, or one that needs attention. `page_of` has each row's address by its `id`."""
        rows = sorted((row for row in self.headings.values() if row.node), key=lambda row: row.end is None)
        return {row.node: Mark(row.tone, row.state, f"{page_of[id(row)]}#{row.anchor}") for row in rows}


def _sum_up(heading: Row, inside: list[Row], now: datetime) -> None:
    direct = [row for row in inside if row.depth == heading.depth + 1]
    waiting = any(row.held or (row.tone == "yellow" and (row.end is None or row.kind == "node")) for row in direct)
    if heading.end is None and waiting:
        heading.state, heading.tone = _("Waiting for a person"), "yellow"
    elif not heading.node and all(row.end for row in direct):
        # An item or an undoing, which no event closes.
        heading.close(max(row.end or now for row in direct), "", "grey")
