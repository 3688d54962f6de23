from django.contrib import admin

from evals.gates.models import Gate
from tenants.support.admin.visits import ContentAdmin


@admin.register(Gate)
class GateAdmin(ContentAdmin):
    list_display = ("name", "agent", "created_at")
    list_select_related = ("agent",)
    fields = readonly_fields = (*list_display, "document")
    search_fields = ("name",)
