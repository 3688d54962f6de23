from django.db import models
from django.urls import reverse

from tenants.resources.models import Resource, Version
from tenants.roles import Permission
from tools.guardrails.spec import GuardrailSpec


class Guardrail(Resource):
    kind = "Guardrail"
    view_permission = Permission.VIEW_AGENT
    edit_permission = Permission.EDIT_AGENT

    def get_absolute_url(self) -> str:
        return reverse("guardrail", args=[self.pk])


class GuardrailVersion(Version):
    """Its document names each judge's model by version."""

    resource = models.ForeignKey(Guardrail, models.PROTECT, related_name="versions")

    view_permission = Permission.VIEW_AGENT
    spec_type = GuardrailSpec
    spec: GuardrailSpec
