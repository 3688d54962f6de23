from importlib import import_module

from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from reins.core.api import no_such_call
from reins.site.health import readyz
from runs.urls import sockets

__all__ = ["sockets", "urlpatterns"]

# Each has `pages` and `api`.
ROUTES = [
    import_module(f"{package}.urls")
    for package in (
        "runs",
        "agents",
        "tools.registry",
        "tools.llm",
        "tenants.resources",
        "tenants.support",
        "tenants.signin",
        "tenants.secrets",
        "tenants.audit",
        "tenants",
    )
]

urlpatterns = [
    path("readyz", readyz),
    path("admin", RedirectView.as_view(url="/admin/")),
    path("admin/", admin.site.urls),
    path("api/v1/schema", SpectacularAPIView.as_view(), name="api-schema"),
    path("api/v1/docs", SpectacularSwaggerSplitView.as_view(url_name="api-schema"), name="api-docs"),
    path("api/v1/", include(([route for module in ROUTES for route in module.api], "api"))),
    re_path("^api/", no_such_call),
    *(route for module in ROUTES for route in module.pages),
]
