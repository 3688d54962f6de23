from django.urls import path
from django.utils.translation import gettext_lazy as _

from evals.evaluations import views
from evals.evaluations.api import Evaluate, Evaluations
from reins.core import menu
from tenants.api.base import routes
from tenants.roles import Permission

pages = [
    path("evaluations", views.EvaluationList.as_view(), name="evaluations"),
    path("evaluations/<uuid:pk>", views.EvaluationPage.as_view(), name="evaluation"),
    path("evaluations/<uuid:pk>/cancel", views.Cancel.as_view(), name="evaluation-cancel"),
    path("evaluations/<uuid:pk>/spot-checks", views.SpotChecks.as_view(), name="evaluation-spot-checks"),
    path("versions/<uuid:pk>/evaluate", views.Start.as_view(), name="version-evaluate"),
]
api = [
    path("versions/<uuid:pk>/evaluate", Evaluate.as_view({"post": "evaluate"})),
    *routes(evaluations=Evaluations),
]
menu.add(menu.Entry("assure", 20, _("Evaluations"), "evaluations", "checklist", Permission.VIEW_AGENT))
