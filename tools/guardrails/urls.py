from django.urls import path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from tenants.api.base import routes
from tenants.roles import Permission
from tools.guardrails import views
from tools.guardrails.api import Guardrails

pages = [
    path("guardrails", views.GuardrailList.as_view(), name="guardrails"),
    path("guardrails/new", views.GuardrailYaml.as_view(), name="guardrail-new"),
    path("guardrails/<uuid:pk>", views.GuardrailPage.as_view(), name="guardrail"),
    path("guardrails/<uuid:pk>/yaml", views.GuardrailYaml.as_view(), name="guardrail-yaml"),
]
api = routes(guardrails=Guardrails)

menu.add(menu.Entry("build", 40, _("Guardrails"), "guardrails", "shield-check", Permission.VIEW_AGENT))
