import django_tables2 as tables
from django.utils.translation import gettext_lazy as _

from reins.core.ui.formats import money
from tenants.resources.tables import NewestTable
from tools.llm.models import ModelVersion
from tools.llm.pricing import price_of


class ModelTable(NewestTable):
    model = tables.Column(_("Model"), accessor="spec__model", default=_("Scripted"))
    base_url = tables.Column(_("Server"), accessor="spec__base_url", attrs={"td": {"class": "literal"}})
    price = tables.Column(_("Per million tokens"), empty_values=())

    class Meta:
        sequence = ("name", "model", "base_url", "price", "...")

    def render_price(self, record: ModelVersion) -> str:
        price = price_of(record.spec)
        if price is None:
            return str(_("Unknown"))
        return _("%(input)s in, %(output)s out") % {"input": money(price.input), "output": money(price.output)}
