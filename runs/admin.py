from django.contrib import admin
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _

from reins.core.ui.formats import money
from runs.models import Approval, Event, Run
from tenants.support.admin.visits import ContentAdmin, source

MOST_EVENTS = 1000


@admin.register(Run)
class RunAdmin(ContentAdmin):
    list_display = ("__str__", "version", "environment", "status", "requester", "cost", "created_at")
    list_select_related = ("version__resource", "requester")
    list_filter = ("status", "environment")
    search_fields = ("id__endswith", "agent__name")
    fields = readonly_fields = (
        *("version", "environment", "status", "requester", "end_user", "summary", "error", "cost", "tokens"),
        *("created_at", "finished_at", "masked_events"),
    )

    @admin.display(description=_("cost"))
    def cost(self, run: Run) -> str:
        return money(run.cost_usd)

    @admin.display(description=_("events, masked"))
    def masked_events(self, run: Run) -> str:
        latest = Event.objects.filter(run=run, seq__gt=run.seq - MOST_EVENTS).order_by("seq")
        context = {"events": [(event, source(event.data)) for event in latest], "earlier": run.seq - MOST_EVENTS}
        return render_to_string("admin/events.html", context)


@admin.register(Approval)
class ApprovalAdmin(ContentAdmin):
    list_display = ("tool_version", "run", "status", "confirm", "decided_by", "created_at")
    list_select_related = ("tool_version__resource", "run", "decided_by")
    list_filter = ("status",)
    fields = readonly_fields = (*list_display, "endorsed_by", "decided_at", "hash")
