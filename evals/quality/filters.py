"""Shared by the report, the lists behind its figures, and the API."""

from datetime import timedelta
from typing import Any

import django_filters
from django import forms
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_filters.filterset import FilterSet

from evals.quality.models import WAITING, Assessment
from tenants.models import Environment

SIGNALS = {
    "waiting": (_("Waiting for review"), WAITING),
    "rated": (_("Rated"), Q(helpful__isnull=False)),
    "helpful": (_("Helpful"), Q(helpful=True)),
    "not_helpful": (_("Not helpful"), Q(helpful=False)),
    "scored": (_("Scored"), Q(score__isnull=False)),
    "checked": (_("Checked"), ~Q(checked_nodes=[])),
    "flagged": (_("Flagged"), Q(flagged=True)),
    "unjudged": (_("A rule could not run"), Q(findings__contains=[{"broken": False}])),
    "good": (_("Reviewed as good"), Q(good=True)),
    "bad": (_("Reviewed as bad"), Q(good=False)),
}
AT_NODE = {"checked": "checked_nodes", "flagged": "flagged_nodes"}
PERIODS = [
    (str(days), label) for days, label in ((1, _("24 hours")), (7, _("7 days")), (30, _("30 days")), (90, _("90 days")))
]
Rows = QuerySet[Assessment]


class ReportFilter(FilterSet):
    agent = django_filters.CharFilter("run__agent__name", label=_("Agent"))
    environment = django_filters.ChoiceFilter(
        "run__environment", choices=Environment.choices, label=_("Environment"), empty_label=_("Any")
    )
    days = django_filters.ChoiceFilter(choices=PERIODS, method="since", label=_("Last"), empty_label=_("All time"))

    def since(self, rows: Rows, name: str, value: str) -> Rows:
        return rows.filter(created_at__gte=timezone.now() - timedelta(days=int(value)))


class AssessmentFilter(ReportFilter):
    signal = django_filters.ChoiceFilter(
        choices=[(name, label) for name, (label, _which) in SIGNALS.items()],
        method="having",
        label=_("Show"),
        empty_label=_("Any"),
    )
    version = django_filters.NumberFilter("run__version__number", label=_("Version"))
    intent = django_filters.CharFilter(label=_("Intent"))
    no_intent = django_filters.BooleanFilter(method="without_intent", widget=forms.HiddenInput)
    node = django_filters.CharFilter(method="through", label=_("Node"))

    def having(self, rows: Rows, name: str, value: str) -> Rows:
        return rows.filter(SIGNALS[value][1])

    def without_intent(self, rows: Rows, name: str, value: bool) -> Rows:
        return rows.filter(intent="") if value else rows.exclude(intent="")

    def through(self, rows: Rows, name: str, value: Any) -> Rows:
        column = AT_NODE.get(self.form.cleaned_data.get("signal", ""), "nodes")
        return rows.filter(**{f"{column}__contains": [value]})
