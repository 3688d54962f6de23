"""Spend over some days. It is read from the tallies, so the length of the ledger does not matter."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from django import forms
from django.db.models import Max, QuerySet, Sum
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from reins.core.errors import Invalid, Problem
from tenants.actors import Actor
from tenants.budgets.models import Kind, Tally, UserTally
from tenants.roles import Permission

MOST_DAYS = 731
MOST_ROWS = 50
GROUPS = {
    "step": ("agent", "node"),
    "agent": ("agent",),
    "project": ("project",),
    "version": ("version",),
    "model": ("subject",),
    "tool": ("subject",),
    "kind": ("kind",),
}
KINDS = {"model": (Kind.MODEL, Kind.EMBEDDING, Kind.RERANK, Kind.TEST), "tool": (Kind.TOOL,)}
SUMS = {"usd": Sum("cost_usd", default=0), "used": Sum("tokens", default=0), "count": Sum("calls", default=0)}


class RangeForm(forms.Form):
    since = forms.DateField(label=_("From"), required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label=_("To"), required=False, widget=forms.DateInput({"type": "date"}))
    agent = forms.CharField(label=_("Agent"), required=False, max_length=64)

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        until = given["until"] = given.get("until") or timezone.now().date()
        since = given["since"] = given.get("since") or date.fromordinal(max(until.toordinal() - 29, 1))
        if not 0 <= (until - since).days < MOST_DAYS:
            self.add_error("since", _("This must be before the end, by at most two years."))
        return given


@dataclass(frozen=True)
class Row:
    name: str
    node: str
    cost_usd: Decimal
    tokens: int
    calls: int


@dataclass(frozen=True)
class Costs:
    actor: Actor
    since: date
    until: date
    agent: str

    @classmethod
    def asked(cls, query: Any, actor: Actor) -> "Costs":
        actor.require(Permission.VIEW_RUNS)
        form = RangeForm(query)
        if form.errors:
            raise Invalid(*(Problem(name, str(errors[0])) for name, errors in form.errors.items()))
        return cls(actor, **form.cleaned_data)

    def of(self, model: Any) -> QuerySet[Any]:
        rows: QuerySet[Any] = model.objects.visible_to(self.actor).filter(day__range=(self.since, self.until))
        return rows.filter(agent=self.agent) if self.agent else rows

    def _spent(self) -> QuerySet[Any]:
        return self.of(Tally).exclude(kind=Tally.SAVING)

    def total(self) -> dict[str, Any]:
        sums = self._spent().aggregate(**SUMS, estimated=Sum("estimated_usd", default=0))
        names = {"cost_usd": "usd", "estimated_usd": "estimated", "tokens": "used", "calls": "count"}
        return {name: sums[key] for name, key in names.items()}

    def by(self, group: str) -> list[Row]:
        """The dearest first."""
        if group == "user":
            rows = self.of(UserTally).values("user_key").annotate(name=Max("user"), **SUMS)
            columns: tuple[str, ...] = ("name",)
        else:
            columns = GROUPS[group]
            rows = self._spent().filter(kind__in=KINDS.get(group, Kind.values)).values(*columns).annotate(**SUMS)
        if group == "step":
            rows = rows.exclude(agent="")
        return [
            Row(row[columns[0]], row.get("node", ""), row["usd"], row["used"], row["count"])
            for row in rows.order_by("-usd", "-used", "-count")[:MOST_ROWS]
        ]

    def days(self) -> list[Row]:
        found = {day: sums for day, *sums in self._spent().values_list("day").annotate(**SUMS)}
        days = (self.since + timedelta(count) for count in range((self.until - self.since).days + 1))
        return [Row(day.isoformat(), "", *found.get(day, (Decimal(0), 0, 0))) for day in days]

    def savings(self) -> dict[str, Decimal]:
        rows = self.of(Tally).filter(kind=Tally.SAVING).values_list("subject").annotate(usd=Sum("saved_usd"))
        return dict(rows.order_by("-usd"))
