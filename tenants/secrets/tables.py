import django_tables2 as tables
from django.utils.translation import gettext_lazy as _

from reins.core.tables import NumberColumn, StatusColumn, Table, TimeColumn
from reins.core.ui.marks import badge


class SecretTable(Table):
    name = tables.Column(_("Name"), linkify=True)
    environment = StatusColumn(_("Environment"))
    hosts = tables.Column(_("May be sent to"))
    is_revoked = tables.Column(_("State"))
    version = NumberColumn(_("Version"))
    set_at = TimeColumn(_("Value set"))

    def render_hosts(self, value: list[str]) -> str:
        return ", ".join(value)

    def render_is_revoked(self, value: bool) -> str:
        return badge("revoked", _("Revoked")) if value else badge("active", _("Live"))
