from django.urls import path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from tenants.api.base import routes
from tenants.roles import Permission
from tools.registry import governance_views, views
from tools.registry.api import Tools, ToolVersions
from tools.registry.catalogue_api import ToolCatalogue
from tools.registry.switch_api import Switches

pages = [
    path("tools", views.ToolList.as_view(), name="tools"),
    path("tools/new", views.ToolEditor.as_view(), name="tool-new"),
    path("tools/new/yaml", views.ToolYaml.as_view(), name="tool-new-yaml"),
    path("tools/catalogue", governance_views.Catalogue.as_view(), name="tool-catalogue"),
    path("tools/catalogue/subscribe", governance_views.Subscribe.as_view(), name="tool-subscribe"),
    path("tools/<uuid:pk>", views.ToolPage.as_view(), name="tool"),
    path("tools/<uuid:pk>/edit", views.ToolEditor.as_view(), name="tool-edit"),
    path("tools/<uuid:pk>/yaml", views.ToolYaml.as_view(), name="tool-yaml"),
    path("tools/<uuid:pk>/visibility", governance_views.Visibility.as_view(), name="tool-visibility"),
    path("tools/<uuid:pk>/dangerous", views.Dangerous.as_view(), name="tool-dangerous"),
    path("tools/<uuid:pk>/disable", views.Disable.as_view(), name="tool-disable"),
    path("tools/<uuid:pk>/enable", views.Enable.as_view(), name="tool-enable"),
    path("tools/versions/<uuid:pk>/approve", views.Approve.as_view(), name="tool-approve"),
    path("tools/versions/<uuid:pk>/reject", views.Reject.as_view(), name="tool-reject"),
    path("switches", governance_views.Switches.as_view(), name="switches"),
    path("switches/<uuid:pk>/lift", governance_views.Lift.as_view(), name="switch-lift"),
]
api = routes(tools=Tools, tool_versions=ToolVersions, tool_catalogue=ToolCatalogue, switches=Switches)

menu.add(menu.Entry("build", 10, _("Tools"), "tools", "tool", Permission.VIEW_TOOL))
menu.add(menu.Entry("govern", 40, _("Kill switches"), "switches", "hand-stop", Permission.VIEW_TOOL))
