import django_filters
import django_tables2 as tables
from django.utils.translation import gettext_lazy as _
from django_filters.filterset import FilterSet

from evals.releases.models import Kind, Release, Status
from reins.core.tables import Table, TimeColumn
from reins.core.ui.marks import badge
from tenants.models import Environment


class ReleaseTable(Table):
    version = tables.Column(_("Version"), linkify=("release", [tables.A("pk")]))
    environment = tables.Column(_("To"))
    kind = tables.Column(_("Kind"))
    status = tables.Column(_("Status"))
    requester = tables.Column(_("Requested by"))
    approver = tables.Column(_("Approved by"))
    created_at = TimeColumn(_("Ordered"))

    def render_environment(self, value: str) -> str:
        return badge(value, value)

    def render_kind(self, value: str, record: Release) -> str:
        return badge(record.kind, value, "red") if record.kind == Kind.EMERGENCY else value

    def render_status(self, value: str, record: Release) -> str:
        return badge("pending", _("Needs a decision")) if record.question else badge(record.status, value, record.tone)


class ReleaseFilter(FilterSet):
    agent = django_filters.CharFilter("agent__name", label=_("Agent"))
    environment = django_filters.ChoiceFilter(
        choices=[(each.value, each.label) for each in Environment if each.needs_release],
        label=_("Environment"),
        empty_label=_("Any"),
    )
    status = django_filters.ChoiceFilter(choices=Status.choices, label=_("Status"), empty_label=_("Any"))
