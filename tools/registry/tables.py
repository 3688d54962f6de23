import django_filters
import django_tables2 as tables
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from reins.core.tables import StatusColumn
from reins.core.ui.marks import badge
from tenants.resources.tables import NameFilter, NewestTable
from tools.registry.models import ToolVersion


class ToolTable(NewestTable):
    description = tables.Column(_("Description"), "spec__description", attrs={"td": {"class": "text-secondary"}})
    effect = StatusColumn(_("Effect"), accessor="spec__effect")
    status = tables.Column(_("Status"))
    agents = tables.Column(_("Agents"), "usage__agents")
    success = tables.Column(_("Success, 7 days"), "usage__week__success", attrs={"td": {"class": "numeric"}})

    class Meta:
        sequence = ("name", "description", "effect", "status", "number", "agents", "success", "...")

    def render_description(self, value: str) -> str:
        return Truncator(value).chars(70)

    def render_agents(self, value: list[str]) -> str:
        return Truncator(", ".join(value)).chars(60) or "—"

    def render_status(self, value: str, record: ToolVersion) -> str:
        return badge("disabled", _("Disabled")) if record.resource.disabled_reason else badge(record.status, value)


class ToolFilter(NameFilter):
    status = django_filters.ChoiceFilter(choices=ToolVersion.Status.choices, label=_("Status"), empty_label=_("Any"))
