from django.urls import path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from tenants.api.base import routes
from tenants.resources import views
from tenants.resources.api import Apply
from tenants.roles import Permission

pages = [
    path("apply", views.ApplyPage.as_view(), name="apply"),
]
api = routes(apply=Apply)

menu.add(menu.Entry("build", 50, _("Apply"), "apply", "file-upload", Permission.EDIT_AGENT))
