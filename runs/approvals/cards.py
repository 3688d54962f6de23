"""What a person needs in front of them to decide a call, and afterwards to see what came of it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.forms.utils import pretty_name
from django.http import QueryDict
from django.utils.translation import gettext as _

from runs import reading
from runs.models import Approval, Event
from runs.pages.forms import SchemaForm
from runs.pages.rows import Row
from runs.pages.trace import Trace, traces
from tenants.actors import Actor
from tenants.models import Member
from tools.registry.models import ToolVersion

MOST_LOOK_UPS = 5
MOST_IN_WORDS = 6
APPROVALS = Approval.objects.select_related(
    "tool_version__resource", "decided_by", "endorsed_by", "run__requester", "run__version__resource"
)


def exact(value: Any, indent: int | None = 2) -> str:
    """JSON in which nothing can hide: characters that print as nothing, or reorder their neighbours, are escaped."""
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    return "".join(each if each.isprintable() or each == "\n" else json.dumps(each)[1:-1] for each in text)


def _in_words(value: Any) -> str:
    text = exact(value, None)
    return text[1:-1] if isinstance(value, str) else text.removesuffix(".0")


@dataclass(frozen=True)
class Card:
    approval: Approval
    arguments: dict[str, Any]
    trace: Trace
    obstacle: str  # why the reader cannot decide it

    @property
    def tool(self) -> ToolVersion | None:
        """None for the question of an approval node."""
        return self.approval.tool_version

    @property
    def title(self) -> str:
        return pretty_name(self.outcome.name)

    def form(self, data: QueryDict | None = None) -> SchemaForm | None:
        schema = None if self.tool else self.arguments.get("form")
        return SchemaForm(data, schema=schema, auto_id=f"{self.approval.pk}-%s") if schema else None

    @property
    def terms(self) -> list[tuple[str, str]]:
        """The first arguments, under the titles that the tool's schema gives them and in its order."""
        properties = self.tool.spec.input.get("properties", {}) if self.tool else {}
        titles = {name: each.get("title") for name, each in properties.items() if isinstance(each, dict)}
        names = [name for name in titles | self.arguments if name in self.arguments][:MOST_IN_WORDS]
        return [(titles.get(name) or pretty_name(_in_words(name)), _in_words(self.arguments[name])) for name in names]

    @property
    def exact_arguments(self) -> str:
        return exact(self.arguments)

    @property
    def host(self) -> str:
        return urlsplit(self.tool.spec.http.url).netloc if self.tool and self.tool.spec.http else ""

    @property
    def look_ups(self) -> list[Row]:
        earlier = [row for call, row in self.trace.calls.items() if call < self.approval.call]
        return [row for row in earlier if row.effect == "read" and row.end][-MOST_LOOK_UPS:]

    @property
    def decision(self) -> Row:
        return self.trace.approvals[self.approval.call]

    @property
    def waited(self) -> timedelta | None:
        return self.approval.decided_at - self.approval.created_at if self.approval.decided_at else None

    @property
    def outcome(self) -> Row:
        return self.trace.calls[self.approval.call]


def _obstacle(card: reading.Card, actor: Actor, *, alone: bool) -> str:
    approval = card.approval
    whom = {"whom": approval.get_confirm_display()}
    if (
        approval.confirm != Approval.Confirm.REQUESTER
        and actor.is_behind(approval.run.requester)
        and not (alone and card.addressed)
    ):
        return _("This is your own request, and nobody decides their own. It waits for %(whom)s.") % whom
    if not card.addressed:
        return _("This call waits for %(whom)s.") % whom
    if approval.endorsed_by == actor.member:
        return _("You have approved this call. It now waits for a second operator.")
    return ""


def cards(approvals: Sequence[Approval], actor: Actor) -> list[Card]:
    """`approvals` come from `APPROVALS`."""
    if not approvals:
        return []
    events = Event.objects.filter(run__in={each.run_id for each in approvals}).exclude(type__startswith="model.")
    by_run = traces(events)
    alone = Member.objects.filter(is_service=False).count() == 1
    return [
        Card(card.approval, card.arguments, by_run[card.approval.run_id], _obstacle(card, actor, alone=alone))
        for card in reading.cards(approvals, actor)
    ]
