from django.urls import path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from tenants.api.base import routes
from tenants.roles import Permission
from tools.registry import views
from tools.registry.api import Tools, ToolVersions

pages = [
    path("tools", views.ToolList.as_view(), name="tools"),
    path("tools/new", views.ToolYaml.as_view(), name="tool-new"),
    path("tools/<uuid:pk>", views.ToolPage.as_view(), name="tool"),
    path("tools/<uuid:pk>/edit", views.ToolYaml.as_view(), name="tool-edit"),
    path("tools/<uuid:pk>/disable", views.Disable.as_view(), name="tool-disable"),
    path("tools/<uuid:pk>/enable", views.Enable.as_view(), name="tool-enable"),
    path("tools/versions/<uuid:pk>/approve", views.Approve.as_view(), name="tool-approve"),
    path("tools/versions/<uuid:pk>/reject", views.Reject.as_view(), name="tool-reject"),
]
api = routes(tools=Tools, tool_versions=ToolVersions)

menu.add(menu.Entry("build", 20, _("Tools"), "tools", "tool", Permission.VIEW_TOOL))
