from django.contrib import admin

from tenants.support.admin.visits import ContentAdmin, VersionAdmin
from tools.registry.models import Switch, Tool, ToolVersion


@admin.register(Tool)
class ToolAdmin(ContentAdmin):
    list_display = fields = readonly_fields = (
        "name",
        "project",
        "visibility",
        "publisher",
        "disabled_reason",
        "created_at",
    )
    list_select_related = ("project",)
    search_fields = ("name",)


@admin.register(ToolVersion)
class ToolVersionAdmin(VersionAdmin):
    list_display = (*VersionAdmin.list_display, "status")
    list_filter = ("status",)
    fields = ("status", "decided_by", "decided_at", *VersionAdmin.fields)


@admin.register(Switch)
class SwitchAdmin(ContentAdmin):
    list_display = fields = readonly_fields = ("name", "kind", "reason", "by", "created_at")
    list_filter = ("kind",)
