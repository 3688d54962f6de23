from django.urls import path
from django.utils.translation import gettext_lazy as _

from evals.gates import views
from evals.gates.api import Gates, VersionGate
from reins.core import menu
from tenants.api.base import routes
from tenants.roles import Permission

pages = [
    path("gates", views.GateList.as_view(), name="gates"),
    path("gates/<uuid:pk>/delete", views.DeleteGate.as_view(), name="gate-delete"),
    path("agents/<uuid:pk>/gate", views.GatePage.as_view(), name="agent-gate"),
    path("agents/<uuid:pk>/gate/edit", views.EditGate.as_view(), name="agent-gate-edit"),
]
api = [path("versions/<uuid:pk>/gate", VersionGate.as_view({"get": "gate"})), *routes(gates=Gates)]

menu.add(menu.Entry("assure", 40, _("Gates"), "gates", "flag", Permission.SET_GATES))
