from django.urls import path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from tenants.api.base import routes
from tenants.roles import Permission
from tenants.secrets import views
from tenants.secrets.api import Secrets

pages = [
    path("secrets", views.SecretList.as_view(), name="secrets"),
    path("secrets/new", views.NewSecret.as_view(), name="secret-new"),
    path("secrets/<uuid:pk>", views.SecretPage.as_view(), name="secret"),
    path("secrets/<uuid:pk>/change", views.ChangeSecret.as_view(), name="secret-change"),
    path("secrets/<uuid:pk>/revoke", views.RevokeVersion.as_view(), name="secret-revoke"),
]
api = routes(secrets=Secrets)

menu.add(menu.Entry("settings", 40, _("Secrets"), "secrets", "lock", Permission.VIEW_SECRETS))
