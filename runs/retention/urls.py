from django.urls import path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from runs.retention import views
from runs.retention.api import Holds, Originals, Settings
from tenants.api.base import routes
from tenants.roles import Permission

pages = [
    path("runs/<uuid:pk>/reveal/<int:seq>", views.Reveal.as_view(), name="reveal"),
    path("data", views.Data.as_view(), name="data"),
    path("data/erase", views.Erase.as_view(), name="erase"),
    path("data/holds/new", views.PlaceHold.as_view(), name="place-hold"),
    path("data/holds/<uuid:pk>/release", views.ReleaseHold.as_view(), name="release-hold"),
]
api = [
    path("runs/<uuid:pk>/reveal", Originals.as_view({"post": "reveal"})),
    path("retention", Settings.as_view({"get": "read", "put": "write"})),
    path("erasures", Settings.as_view({"post": "erase"})),
    *routes(holds=Holds),
]
menu.add(menu.Entry("settings", 50, _("Retention"), "data", "archive", Permission.VIEW_AUDIT))
