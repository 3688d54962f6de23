import django_tables2 as tables
from django.utils.translation import gettext_lazy as _

from reins.core.tables import Table, TimeColumn
from reins.core.ui.marks import badge
from tools.mcp.models import Drift


class DriftTable(Table):
    version = tables.Column(_("Tool"), linkify=lambda record: record.get_absolute_url())
    summary = tables.Column(_("What changed"))
    audience = tables.Column(_("Service"))
    state = tables.Column(_("State"))
    created_at = TimeColumn(_("Found"))

    def render_state(self, value: str, record: Drift) -> str:
        return badge(record.state, value, "red" if record.state == Drift.State.OPEN else "grey")
