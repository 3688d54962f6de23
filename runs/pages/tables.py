import django_tables2 as tables
from django.db.models import F
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from reins.core.tables import DurationColumn, MoneyColumn, StatusColumn, Table, TimeColumn
from reins.core.ui.marks import badge
from runs.models import REHEARSAL, Run

RUNS = (
    Run.objects.select_related("version__resource", "requester")
    .defer("version__document")
    .annotate(took=F("finished_at") - F("created_at"))
    .order_by("-id")
)


class RunTable(Table):
    summary = tables.Column(_("Request"), linkify=True, empty_values=(), attrs={"td": {"class": "run-request"}})
    status = StatusColumn(_("State"))
    version = tables.Column(_("Agent"), attrs={"td": {"class": "text-nowrap"}})
    environment = tables.Column(_("Environment"))
    requester = tables.Column(_("Started by"), attrs={"td": {"class": "text-nowrap"}})
    created_at = TimeColumn(_("When"))
    took = DurationColumn(_("Took"))
    cost_usd = MoneyColumn(_("Cost"))

    def render_summary(self, record: Run) -> str:
        return Truncator(record.summary.strip() or str(record)).chars(90)

    def render_environment(self, value: str, record: Run) -> str:
        return badge(REHEARSAL, _("Rehearsal"), tone="blue") if REHEARSAL in record.metadata else badge(value, value)
