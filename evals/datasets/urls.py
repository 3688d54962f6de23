from django.urls import path
from django.utils.translation import gettext_lazy as _

from evals.datasets import import_views, views
from evals.datasets.api import Capturing, Datasets, DatasetVersions
from reins.core import menu
from tenants.api.base import routes
from tenants.roles import Permission

pages = [
    path("datasets", views.DatasetList.as_view(), name="datasets"),
    path("datasets/new", views.NewDataset.as_view(), name="dataset-new"),
    path("datasets/<uuid:pk>", views.DatasetPage.as_view(), name="dataset"),
    path("datasets/<uuid:pk>/yaml", views.DatasetYaml.as_view(), name="dataset-yaml"),
    path("datasets/<uuid:pk>/case", views.CasePage.as_view(), name="dataset-case"),
    path("datasets/<uuid:pk>/case/remove", views.RemoveCase.as_view(), name="dataset-case-remove"),
    path("datasets/<uuid:pk>/export", views.Export.as_view(), name="dataset-export"),
    path("datasets/<uuid:pk>/import", import_views.Upload.as_view(), name="dataset-import"),
    path("datasets/<uuid:pk>/import/preview", import_views.Preview.as_view(), name="dataset-preview"),
    path("runs/<uuid:pk>/capture", views.Capture.as_view(), name="run-capture"),
]
api = [
    path("runs/<uuid:pk>/capture", Capturing.as_view({"post": "capture"})),
    *routes(datasets=Datasets, dataset_versions=DatasetVersions),
]

menu.add(menu.Entry("assure", 10, _("Datasets"), "datasets", "database", Permission.VIEW_DATASETS))
