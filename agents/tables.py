from typing import Any

import django_filters
import django_tables2 as tables
from django.utils.html import format_html_join
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _
from django_filters.filterset import FilterSet

from agents.models import Deployment, WriteGrant
from reins.core.tables import StatusColumn, Table, TimeColumn
from reins.core.ui.marks import badge
from tenants.models import Environment


def _environments(deployments: list[Deployment]) -> str:
    used = {deployment.environment for deployment in deployments}
    return format_html_join(" ", "{}", ((badge(each),) for each in Environment if each in used)) or "—"


class AgentTable(Table):
    """Each row has `shown`, the version that the reader may be told about, and `places`, its deployments."""

    name = tables.Column(_("Name"), linkify=True, attrs={"td": {"class": "text-nowrap"}})
    description = tables.Column(_("Description"), "shown__spec__description", attrs={"td": {"class": "text-secondary"}})
    project = tables.Column(_("Project"))
    places = tables.Column(_("Deployed to"), attrs={"td": {"class": "text-nowrap"}})
    changed = TimeColumn(_("Changed"), accessor="shown__created_at")

    def render_description(self, value: str) -> str:
        return Truncator(value).chars(110)

    def render_places(self, value: list[Deployment]) -> str:
        return _environments(value)


class AgentFilter(FilterSet):
    name = django_filters.CharFilter(lookup_expr="icontains", label=_("Name"))


class VersionTable(Table):
    number = tables.Column(_("Version"), linkify=("agent-version", [tables.A("pk")]))
    state = StatusColumn(_("State"))
    deployments = tables.Column(_("Deployed to"))
    hash = tables.Column(_("Hash"), attrs={"td": {"class": "literal"}})
    author = tables.Column(_("Author"))
    created_at = TimeColumn(_("Saved"))

    def render_number(self, record: Any) -> str:
        return str(record)

    def render_deployments(self, value: Any) -> str:
        return _environments(value.all())

    def render_hash(self, value: str) -> str:
        return value[:12]


class GrantTable(Table):
    agent = tables.Column(_("Agent"), linkify=True)
    tool_version = tables.Column(_("May write with"), linkify=True)
    status = StatusColumn(_("Status"))
    requester = tables.Column(_("Requested by"))
    decided_by = tables.Column(_("Decided by"))
    reason = tables.Column(_("Reason"), attrs={"td": {"class": "text-secondary"}})
    decision = tables.TemplateColumn(template_name="agents/grant_decision.html", verbose_name="")


class GrantFilter(FilterSet):
    agent = django_filters.CharFilter("agent__name", label=_("Agent"))
    tool = django_filters.CharFilter("tool_version__resource__name", label=_("Tool"))
    status = django_filters.ChoiceFilter(choices=WriteGrant.Status.choices, label=_("Status"), empty_label=_("Any"))
