from django.urls import path
from django.utils.translation import gettext_lazy as _

from agents import grant_views, trials, views
from agents.api import Agents, Versions, WriteGrants
from reins.core import menu
from tenants.api.base import routes
from tools.registry import usage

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
    path("agents/versions/<uuid:pk>/request-grants", grant_views.RequestGrants.as_view(), name="grants-request"),
    path("tools/grants", grant_views.GrantList.as_view(), name="write-grants"),
    path("tools/grants/<uuid:pk>/approve", grant_views.Grant.as_view(), name="write-grant-approve"),
    path("tools/grants/<uuid:pk>/reject", grant_views.Refuse.as_view(), name="write-grant-reject"),
]
api = routes(agents=Agents, versions=Versions, write_grants=WriteGrants)

usage.SUPPLIERS.append(trials.supply_agents)

menu.add(menu.Entry("work", 20, _("Agents"), "agents", "robot"))
