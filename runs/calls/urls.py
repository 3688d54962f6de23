from django.urls import path

from runs.calls.api import StoppedRuns
from runs.calls.views import ContinueRuns

pages = [path("costs/budgets/<uuid:pk>/continue", ContinueRuns.as_view(), name="budget-continue")]
api = [path("budgets/<uuid:pk>/continue", StoppedRuns.as_view({"post": "go_on"}))]
