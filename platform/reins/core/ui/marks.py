"""The small pieces of HTML that tables and templates share."""

import json
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from django.contrib.humanize.templatetags.humanize import naturaltime
from django.contrib.staticfiles import finders
from django.utils.html import format_html
from django.utils.safestring import mark_safe
from django.utils.text import capfirst

from reins.core.ui.formats import NOTHING

_STATES = {
    "green": "succeeded approved granted active passed ready created enabled ok done prod",
    "blue": "running waiting_tool testing updated indexing read",
    "yellow": "pending waiting_user paused canary write unknown staging",
    "red": "failed rejected denied disabled budget_exhausted dangerous revoked error",
}
TONES = {state: tone for tone, states in _STATES.items() for state in states.split()}


@cache
def icons() -> dict[str, str]:
    shapes: dict[str, str] = json.loads(Path(str(finders.find("vendor/tabler-icons/icons.json"))).read_text())
    return shapes


def icon(name: str, classes: str = "") -> str:
    return format_html(
        '<svg class="icon {}" width="24" height="24" viewBox="0 0 24 24" fill="none" stroke="currentColor" '
        'stroke-linecap="round" stroke-linejoin="round" aria-hidden="true">{}</svg>',
        classes,
        mark_safe(icons().get(name, "")),  # noqa: S308
    )


def badge(value: object, label: object = "", tone: str = "") -> str:
    state = str(value).lower()
    label = label or getattr(value, "label", None) or capfirst(state.replace("_", " "))
    return format_html('<span class="state state-{}">{}</span>', tone or TONES.get(state, "grey"), label)


def when(moment: datetime | str | None) -> str:
    """reins.js keeps the words current, and gives the exact time in the reader's zone."""
    if not moment:
        return NOTHING
    moment = (datetime.fromisoformat(moment) if isinstance(moment, str) else moment).astimezone(UTC)
    return format_html(
        '<time datetime="{}" title="{}" data-relative>{}</time>',
        moment.isoformat(timespec="seconds"),
        f"{moment:%Y-%m-%d %H:%M:%S} UTC",
        naturaltime(moment),
    )
