from django.urls import path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from runs.rehearsals import views
from runs.rehearsals.api import Drills, Rehearsals, Replays
from tenants.api.base import routes
from tenants.roles import Permission

pages = [
    path("rehearsals", views.RehearsalList.as_view(), name="rehearsals"),
    path("rehearsals/<uuid:pk>", views.RehearsalPage.as_view(), name="rehearsal"),
    path("runs/<uuid:pk>/replay", views.Replay.as_view(), name="replay"),
    path("versions/<uuid:pk>/drill", views.Drill.as_view(), name="drill"),
]
api = [
    path("runs/<uuid:pk>/replay", Replays.as_view({"post": "replay"})),
    path("versions/<uuid:pk>/drill", Drills.as_view({"post": "drill"})),
    *routes(rehearsals=Rehearsals),
]
menu.add(menu.Entry("assure", 30, _("Rehearsals"), "rehearsals", "flask", Permission.REPLAY_RUNS))
