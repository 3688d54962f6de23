from django.urls import URLPattern, URLResolver, path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from tenants.api.base import routes
from tenants.roles import Permission
from tenants.support import views
from tenants.support.api import Limits, Policy, SupportGrants

pages: list[URLPattern | URLResolver] = [
    path("support", views.Grants.as_view(), name="support-grants"),
    path("support/policy", views.SetPolicy.as_view(), name="support-policy"),
    path("support/<uuid:pk>", views.Grant.as_view(), name="support-grant"),
    path("support/<uuid:pk>/approve", views.Approve.as_view(), name="support-approve"),
    path("support/<uuid:pk>/revoke", views.Revoke.as_view(), name="support-revoke"),
]
api = [
    *routes(support_grants=SupportGrants),
    path("support-policy", Policy.as_view({"get": "retrieve", "put": "update"}), name="support-policy"),
    path("quota", Limits.as_view({"get": "retrieve"}), name="quota"),
]

menu.add(menu.Entry("settings", 60, _("Support access"), "support-grants", "user-shield", Permission.VIEW_AUDIT))
