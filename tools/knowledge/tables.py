import django_filters
import django_tables2 as tables
from django.utils.translation import gettext_lazy as _
from django_filters.filterset import FilterSet

from reins.core.tables import NumberColumn, StatusColumn, Table, TimeColumn
from reins.core.ui.marks import badge
from tools.knowledge.readers import EVERYONE


class BaseTable(Table):
    name = tables.Column(_("Name"), linkify=True)
    status = StatusColumn(_("Status"))
    document_count = NumberColumn(_("Documents"))
    version = NumberColumn(_("Version"))
    unpublished = tables.Column(_("Changes"))

    def render_unpublished(self, value: bool) -> str:
        return badge("pending", _("Not yet published")) if value else badge("none", _("All published"))


class DocumentTable(Table):
    name = tables.Column(_("Document"), linkify=True)
    state = StatusColumn(_("State"))
    readers = tables.Column(_("Readers"), empty_values=())
    revision = NumberColumn(_("Revision"))
    passages = NumberColumn(_("Passages"))
    changed_at = TimeColumn(_("Changed"))

    def render_readers(self, value: list[str]) -> str:
        return str(_("Everyone")) if EVERYONE in value else badge("pending", _("Restricted"))


class NameFilter(FilterSet):
    name = django_filters.CharFilter("name", "icontains", label=_("Name"))
