import django_tables2 as tables
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from evals.quality.models import Assessment
from reins.core.tables import Table, TimeColumn


class AssessmentTable(Table):
    request = tables.Column(_("Request"), accessor="run__summary", linkify=True, empty_values=())
    why = tables.TemplateColumn(template_name="quality/why.html", verbose_name=_("Signals"))
    version = tables.Column(_("Agent"), accessor="run__version")
    environment = tables.Column(_("Environment"), accessor="run__environment")
    intent = tables.Column(_("Intent"))
    when = TimeColumn(_("When"), accessor="run__created_at")

    def render_request(self, record: Assessment) -> str:
        return Truncator(record.run.summary.strip() or str(record)).chars(70)
