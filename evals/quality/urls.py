from django.urls import path
from django.utils.translation import gettext_lazy as _

from evals.quality import views
from evals.quality.api import AgentChecks, Assessments, RunOpinions, Scores
from reins.core import menu
from tenants.api.base import routes
from tenants.roles import Permission

pages = [
    path("quality", views.Report.as_view(), name="quality"),
    path("quality/runs", views.Assessed.as_view(), name="assessments"),
    path("quality/reviews", views.Queue.as_view(), name="reviews"),
    path("quality/reviews/<uuid:pk>", views.Review.as_view(), name="review"),
    path("quality/reviews/<uuid:pk>/case", views.MakeCase.as_view(), name="review-case"),
    path("quality/checks", views.ChecksList.as_view(), name="checks"),
    path("quality/checks/<uuid:pk>/delete", views.DeleteChecks.as_view(), name="checks-delete"),
    path("quality/agents/<uuid:pk>/checks", views.EditChecks.as_view(), name="agent-checks"),
    path("runs/<uuid:pk>/feedback", views.GiveFeedback.as_view(), name="run-feedback"),
    path("conversations/<uuid:pk>/score", views.GiveScore.as_view(), name="conversation-score"),
]
api = [
    path("runs/<uuid:pk>/feedback", RunOpinions.as_view({"post": "feedback"})),
    path("runs/<uuid:pk>/review", RunOpinions.as_view({"post": "review"})),
    path("conversations/<uuid:pk>/score", Scores.as_view({"post": "score"})),
    *routes(assessments=Assessments, checks=AgentChecks),
]
menu.add(menu.Entry("govern", 10, _("Quality"), "quality", "gauge", Permission.VIEW_RUNS))
