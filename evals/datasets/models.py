from django.db import models
from django.urls import reverse

from evals.datasets.spec import DatasetSpec
from tenants.resources.models import Resource, Version
from tenants.roles import Permission


class Dataset(Resource):
    kind = "Dataset"
    view_permission = Permission.VIEW_DATASETS
    edit_permission = Permission.EDIT_DATASETS

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.pk])


class DatasetVersion(Version):
    resource = models.ForeignKey(Dataset, models.PROTECT, related_name="versions")
    size = models.PositiveIntegerField("cases")  # so that lists need not load the document

    view_permission = Permission.VIEW_DATASETS
    spec_type = DatasetSpec
    spec: DatasetSpec

    def get_absolute_url(self) -> str:
        return f"{reverse('dataset', args=[self.resource_id])}?version={self.number}"
