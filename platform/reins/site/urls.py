from importlib import import_module

from allauth.account.decorators import secure_admin_login
from django.conf import settings
from django.contrib import admin
from django.http import Http404
from django.urls import include, path, re_path
from django.views.defaults import page_not_found
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from reins.core.api import no_such_call
from reins.site import faults
from reins.site.health import readyz
from runs.urls import sockets

__all__ = ["handler400", "handler500", "sockets", "urlpatterns"]

handler400, handler500 = faults.bad_request, faults.server_error

ROUTES = [import_module(f"{app}.urls") for app in settings.OUR_APPS]

urlpatterns = [
    path("readyz", readyz),
    path("admin", RedirectView.as_view(url="/admin/")),
    # The admin's own forms know neither throttling nor second factors.
    path("admin/login/", secure_admin_login(RedirectView.as_view(url="/admin/"))),
    path("admin/password_change/", RedirectView.as_view(pattern_name="account_change_password")),
    # These would look up any model by its name.
    re_path("^admin/(?:r|autocomplete)/", page_not_found, {"exception": Http404()}),
    path("admin/", admin.site.urls),
    path("api/v1/schema", SpectacularAPIView.as_view(), name="api-schema"),
    path("api/v1/docs", SpectacularSwaggerSplitView.as_view(url_name="api-schema"), name="api-docs"),
    path("api/v1/", include(([route for module in ROUTES for route in module.api], "api"))),
    re_path("^api/", no_such_call),
    *(route for module in ROUTES for route in module.pages),
]
