from django.urls import path
from django.utils.translation import gettext_lazy as _

from reins.core import menu
from runs.batches import views
from runs.batches.api import Batches, Concurrency
from tenants.api.base import routes

pages = [
    path("batches", views.BatchList.as_view(), name="batches"),
    path("batches/new", views.Upload.as_view(), name="batch-new"),
    path("batches/<uuid:pk>", views.BatchPage.as_view(), name="batch"),
    path("batches/<uuid:pk>/start", views.Start.as_view(), name="batch-start"),
    path("batches/<uuid:pk>/cancel", views.Cancel.as_view(), name="batch-cancel"),
    path("batches/<uuid:pk>/results", views.Download.as_view(), name="batch-results"),
    path("agents/<uuid:pk>/concurrency", views.Limit.as_view(), name="agent-concurrency"),
]
api = [
    path("agents/<uuid:pk>/concurrency", Concurrency.as_view({"get": "read", "put": "write"})),
    *routes(batches=Batches),
]
menu.add(menu.Entry("work", 60, _("Batches"), "batches", "stack-2"))
