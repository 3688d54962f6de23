from django.db import models
from django.urls import reverse

from tenants.resources.models import Resource, Version
from tenants.roles import Permission
from tools.llm.spec import ModelSpec


class LanguageModel(Resource):
    kind = "Model"
    view_permission = Permission.VIEW_MODELS
    edit_permission = Permission.MANAGE_MODELS

    class Meta(Resource.Meta):
        verbose_name = "model"

    def get_absolute_url(self) -> str:
        return reverse("model", args=[self.pk])


class ModelVersion(Version):
    resource = models.ForeignKey(LanguageModel, models.PROTECT, related_name="versions")

    view_permission = Permission.VIEW_MODELS
    spec_type = ModelSpec
    spec: ModelSpec
