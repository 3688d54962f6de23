from django.contrib import admin

from agents.models import Agent, AgentVersion, Deployment, ToolTrial, WriteGrant
from tenants.support.admin.visits import ContentAdmin, VersionAdmin


@admin.register(Agent)
class AgentAdmin(ContentAdmin):
    list_display = fields = readonly_fields = ("name", "project", "created_at")
    list_select_related = ("project",)
    search_fields = ("name",)


@admin.register(AgentVersion)
class AgentVersionAdmin(VersionAdmin):
    list_display = (*VersionAdmin.list_display, "state")
    list_filter = ("state",)
    fields = ("state", *VersionAdmin.fields)


@admin.register(Deployment)
class DeploymentAdmin(ContentAdmin):
    list_display = fields = ("agent", "environment", "version")
    list_select_related = ("agent", "version__resource")
    list_filter = ("environment",)


@admin.register(WriteGrant)
class WriteGrantAdmin(ContentAdmin):
    list_display = fields = ("agent", "tool_version", "status", "requester", "decided_by", "decided_at")
    list_select_related = ("agent", "tool_version__resource", "requester", "decided_by")
    list_filter = ("status",)


@admin.register(ToolTrial)
class ToolTrialAdmin(ContentAdmin):
    list_display = fields = ("tool_version", "replaced", "author", "ends_at")
    list_select_related = ("tool_version__resource", "author")
