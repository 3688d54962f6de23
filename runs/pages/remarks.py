"""Rows for events that open and close nothing: routing, budgets, rehearsals, and any that this page does not know."""

from typing import Any

from django.utils.translation import gettext as _

from runs.models import Event
from runs.pages.rows import Kind, Row

SYMBOLS = {"memory": "brain", "route": "route", "budget": "coin", "rehearsal": "flask"}
PLUMBING = {
    "step",
    "node",
    "call",
    "reason",
    "error",
    "since",
    "until",
    "gives_up_at",
    "after",
    "continuation",
    "entry",
    "seq",
    "source_seq",
    "how",
    "fetched_at",
}


def _title(name: str) -> tuple[Kind, str] | None:
    titles: dict[str, tuple[Kind, str]] = {
        "memory.recalled": ("control", _("Recalled what it knows of this person")),
        "route.waiting": ("control", _("Waiting for a turn at the model")),
        "route.fell_back": ("recovery", _("Fell back to another model")),
        "budget.refused": ("refusal", _("A shared budget cannot cover the next call")),
        "rehearsal.staged": ("control", _("Staged, and not really called")),
        "rehearsal.diverged": ("recovery", _("The replay departs from its source")),
        "rehearsal.would_wait": ("recovery", _("A real run would now wait for a person")),
    }
    return titles.get(name)


def _budget_title(action: str) -> str:
    return {
        "wait": _("Waiting for room in the budget"),
        "alert": _("The budget is nearly used"),
        "throttle": _("Slowed down to save the budget"),
        "shorten": _("Context shortened to save the budget"),
        "cheaper_model": _("Moved to a cheaper model to save the budget"),
        "hand_over": _("Handed to a person to save the budget"),
        "reply": _("Gave the fixed reply to save the budget"),
    }[action]


def remark(event: Event) -> Row:
    data: dict[str, Any] = event.data
    kind, title = _title(event.type) or ("control", event.type)
    facts = {name: value for name, value in data.items() if name not in PLUMBING and not name.endswith("_id")}
    text = data.get("reason") or data.get("error") or ""
    if event.type == "memory.recalled":
        facts = {"memories": len(data["memories"])}
    elif event.type == "budget.acted":
        title = _budget_title(facts.pop("action"))
    symbol = SYMBOLS.get(event.type.partition(".")[0], "")
    return Row(event.seq, kind, title, event.at, event.at, text=str(text), arguments=facts or None, symbol=symbol)
