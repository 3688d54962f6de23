from django.urls import path
from django.utils.translation import gettext_lazy as _

from evals.releases import views
from evals.releases.api import DriftChecks, Lifecycle, Releases
from reins.core import menu
from tenants.api.base import routes
from tenants.roles import Permission

pages = [
    path("releases", views.ReleaseList.as_view(), name="releases"),
    path("releases/drift", views.DriftPage.as_view(), name="drift-checks"),
    path("releases/drift/<uuid:pk>", views.DriftAction.as_view(), name="drift-check"),
    path("releases/<uuid:pk>", views.ReleasePage.as_view(), name="release"),
    path("releases/<uuid:pk>/approve", views.Approve.as_view(), name="release-approve"),
    path("releases/<uuid:pk>/reject", views.Reject.as_view(), name="release-reject"),
    path("releases/<uuid:pk>/withdraw", views.Withdraw.as_view(), name="release-withdraw"),
    path("releases/<uuid:pk>/advance", views.Advance.as_view(), name="release-advance"),
    path("releases/<uuid:pk>/extend", views.Extend.as_view(), name="release-extend"),
    path("releases/<uuid:pk>/rollback", views.RollBack.as_view(), name="release-rollback"),
    path("agents/versions/<uuid:pk>/override", views.Override.as_view(), name="version-override"),
    path("agents/versions/<uuid:pk>/retire", views.Retire.as_view(), name="version-retire"),
]
api = [
    path("versions/<uuid:pk>/override", Lifecycle.as_view({"post": "override"})),
    path("versions/<uuid:pk>/retire", Lifecycle.as_view({"post": "retire"})),
    *routes(releases=Releases, drift_checks=DriftChecks),
]
menu.add(menu.Entry("assure", 50, _("Releases"), "releases", "rocket", Permission.VIEW_AGENT))
