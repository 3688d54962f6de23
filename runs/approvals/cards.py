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
from runs.approvals.context import Background, backgrounds
from runs.approvals.staff import Decider, assignable, staff
from runs.models import Approval, Stake
from runs.pages.forms import SchemaForm
from runs.pages.rows import Row
from tenants.actors import Actor
from tools.registry.models import ToolVersion

MOST_LOOK_UPS = 5
MOST_IN_WORDS = 6
APPROVALS = Approval.objects.select_related(*reading.CARD_RELATIONS, "run__requester", "run__version__resource")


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
    background: Background
    obstacle: str  # why the reader cannot decide it
    edited_by: str | None
    twins: list[Stake]
    colleagues: list[Decider]  # to whom the reader may hand it, themselves included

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
        if not self.tool:
            return ""
        return urlsplit(self.tool.spec.address_in(self.approval.run.environment)).netloc

    @property
    def bound(self) -> list[str]:
        return list(self.tool.spec.bind) if self.tool else []

    @property
    def untrusted(self) -> list[tuple[str, str]]:
        """The arguments that appear in a tool's result or a document, and not in the user's words."""
        names = self.background.trace.untrusted.get(str(self.approval.pk), [])
        return [(_in_words(name), _in_words(self.arguments.get(name, ""))) for name in names]

    @property
    def stamp(self) -> str:
        """Changes whenever a waiting card must be drawn again."""
        approval = self.approval
        twins = [(each.pk.hex, each.sent) for each in self.twins]
        return f"{self.obstacle} {approval.endorsed_by_id} {approval.claimed_by_id} {approval.escalated_at} {twins}"

    @property
    def look_ups(self) -> list[Row]:
        return self.background.look_ups(self.approval.call)[-MOST_LOOK_UPS:]

    @property
    def decision(self) -> Row:
        return self.background.trace.approvals[self.approval.call]

    @property
    def waited(self) -> timedelta | None:
        return self.approval.decided_at - self.approval.created_at if self.approval.decided_at else None

    @property
    def outcome(self) -> Row:
        return self.background.trace.calls[self.approval.call]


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
    if approval.claimed_by not in (None, actor.member):
        return _("%(person)s has claimed this call.") % {"person": approval.claimed_by}
    return ""


def cards(approvals: Sequence[Approval], actor: Actor) -> list[Card]:
    """`approvals` come from `APPROVALS`."""
    if not approvals:
        return []
    by_run, deciders = backgrounds({each.run for each in approvals}), staff()
    alone = actor.is_alone
    shown = []
    for card in reading.cards(approvals, actor):
        approval = card.approval
        hands_over = (
            card.addressed
            and approval.confirm != Approval.Confirm.REQUESTER
            and not actor.is_behind(approval.run.requester)
        )
        colleagues = assignable(approval, deciders, actor) if hands_over else []
        obstacle = _obstacle(card, actor, alone=alone)
        shown.append(
            Card(approval, card.arguments, by_run[approval.run_id], obstacle, card.edited_by, card.twins, colleagues)
        )
    return shown
