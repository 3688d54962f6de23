from django.urls import path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from tenants.api.base import routes
from tenants.audit import views
from tenants.audit.api import AuditEntries, History
from tenants.roles import Permission

pages = [
    path("audit", views.AuditLog.as_view(), name="audit"),
    path("audit/search", views.Search.as_view(), name="audit-search"),
    path("audit/export", views.Export.as_view(), name="audit-export"),
    path("audit/head", views.ExportHead.as_view(), name="audit-head"),
    path("audit/<uuid:pk>", views.EntryPage.as_view(), name="audit-entry"),
    path("history/<slug:kind>/<uuid:pk>", views.HistoryPage.as_view(), name="history"),
]
api = [
    *routes(audit_entries=AuditEntries),
    path("history/<slug:kind>/<uuid:pk>", History.as_view({"get": "list"}), name="history"),
]

menu.add(menu.Entry("govern", 50, _("Audit log"), "audit", "clipboard-list", Permission.VIEW_AUDIT))
