from django.urls import path

from runs.console import calls, views
from runs.console.api import ToolCalls, ToolTrials, Trying
from tenants.api.base import routes
from tools.registry import usage

pages = [
    path("tools/calls", views.Calls.as_view(), name="tool-calls"),
    path("tools/trials/<uuid:pk>", views.TrialPage.as_view(), name="tool-trial"),
    path("tools/versions/<uuid:pk>/try", views.Console.as_view(), name="tool-try"),
    path("tools/versions/<uuid:pk>/trial", views.NewTrial.as_view(), name="tool-trial-new"),
]
api = routes(tool_versions=Trying, tool_calls=ToolCalls, tool_trials=ToolTrials)

usage.SUPPLIERS.append(calls.supply_week)
