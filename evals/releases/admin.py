from django.contrib import admin

from evals.releases.models import DriftCheck, Release
from tenants.support.admin.visits import ContentAdmin


@admin.register(Release)
class ReleaseAdmin(ContentAdmin):
    list_display = ("version", "environment", "kind", "status", "requester", "approver")
    fields = (*list_display, "hash", "previous", "reason", "approved_at", "terms")
    list_select_related = ("version__resource", "requester", "approver")
    list_filter = ("status", "kind")


@admin.register(DriftCheck)
class DriftCheckAdmin(ContentAdmin):
    list_display = ("deployment", "on_drift", "checked_at")
    fields = (*list_display, "findings", "served")
    list_select_related = ("deployment__version__resource",)
