from django.urls import path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from tenants.api.base import routes
from tenants.roles import Permission
from tools.mcp import views
from tools.mcp.api import Drifts, McpServers

pages = [
    path("tools/mcp", views.Connect.as_view(), name="mcp-connect"),
    path("drift", views.DriftList.as_view(), name="drifts"),
    path("drift/<uuid:pk>", views.DriftPage.as_view(), name="drift"),
    path("drift/<uuid:pk>/accept", views.Decide.as_view(accept=True), name="drift-accept"),
    path("drift/<uuid:pk>/dismiss", views.Decide.as_view(), name="drift-dismiss"),
    path("drift/<uuid:pk>/pin", views.Pin.as_view(), name="drift-pin"),
]
api = routes(mcp_servers=McpServers, drifts=Drifts)

menu.add(menu.Entry("govern", 30, _("Tool drift"), "drifts", "alert-triangle", Permission.VIEW_TOOL))
