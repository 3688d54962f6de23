from django.urls import path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from tenants.api.base import routes
from tenants.roles import Permission
from tools.llm import views
from tools.llm.api import Models

pages = [
    path("models", views.ModelList.as_view(), name="models"),
    path("models/new", views.Connect.as_view(), name="model-new"),
    path("models/<uuid:pk>", views.ModelPage.as_view(), name="model"),
    path("models/<uuid:pk>/edit", views.Connect.as_view(), name="model-edit"),
    path("models/<uuid:pk>/yaml", views.ModelYaml.as_view(), name="model-yaml"),
    path("model-versions/<uuid:pk>/test", views.ConnectionTest.as_view(), name="model-test"),
]
api = routes(models=Models)

menu.add(menu.Entry("build", 30, _("Models"), "models", "cpu", Permission.VIEW_MODELS))
