from django.contrib import admin

from tenants.support.admin.visits import ContentAdmin, VersionAdmin
from tools.knowledge.models import Document, KnowledgeBase, KnowledgeVersion, Upload


@admin.register(KnowledgeBase)
class KnowledgeBaseAdmin(ContentAdmin):
    list_display = fields = readonly_fields = ("name", "project", "generation", "created_at")
    list_select_related = ("project",)
    search_fields = ("name",)


@admin.register(KnowledgeVersion)
class KnowledgeVersionAdmin(VersionAdmin):
    fields = ("generation", *VersionAdmin.fields)


@admin.register(Document)
class DocumentAdmin(ContentAdmin):
    list_display = fields = readonly_fields = ("name", "base", "revoked", "created_at")
    list_select_related = ("base",)
    search_fields = ("name",)


@admin.register(Upload)
class UploadAdmin(ContentAdmin):
    list_display = fields = readonly_fields = ("name", "base", "state", "error", "attempts", "created_at")
    list_select_related = ("base",)
    list_filter = ("state",)
