from django.urls import path
from django.utils.translation import gettext_lazy as _

from agents import views
from agents.api import Agents, Versions
from reins.core import menu
from tenants.api.base import routes

pages = [
    path("agents", views.AgentList.as_view(), name="agents"),
    path("agents/new", views.AgentEditor.as_view(), name="agent-new"),
    path("agents/new/yaml", views.AgentYaml.as_view(), name="agent-new-yaml"),
    path("agents/<uuid:pk>", views.Overview.as_view(), name="agent"),
    path("agents/<uuid:pk>/edit", views.AgentEditor.as_view(), name="agent-edit"),
    path("agents/<uuid:pk>/yaml", views.AgentYaml.as_view(), name="agent-yaml"),
    path("agents/<uuid:pk>/versions", views.VersionList.as_view(), name="agent-versions"),
    path("agents/versions/<uuid:pk>", views.VersionPage.as_view(), name="agent-version"),
    path("agents/versions/<uuid:pk>/deploy", views.Deploy.as_view(), name="agent-deploy"),
    path("agents/versions/<uuid:pk>/update", views.UpdatePins.as_view(), name="agent-update"),
]
api = routes(agents=Agents, versions=Versions)

menu.add(menu.Entry("work", 15, _("Agents"), "agents", "robot"))
