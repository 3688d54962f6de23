import django_tables2 as tables
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from reins.core.tables import Table, TimeColumn
from reins.core.ui.marks import badge
from tenants.audit.models import Entry


class EntryTable(Table):
    created_at = TimeColumn(_("When"), attrs={"td": {"class": "text-nowrap"}})
    action = tables.Column(_("Action"))
    actor_name = tables.Column(_("Actor"))
    subject_name = tables.Column(_("Subject"), attrs={"td": {"class": "text-break"}})

    def render_action(self, record: Entry) -> str:
        if record.is_denial:
            flag = badge("denied", _("Denied"))
        elif record.is_self_decided:
            flag = badge("", _("Self-decided"), "yellow")
        else:
            flag = badge("", _("Receipt"), "blue") if record.is_receipt else ""
        return format_html('<a class="me-2" href="{}">{}</a>{}', record.get_absolute_url(), record.title, flag)
