from typing import TYPE_CHECKING, Any, get_args

from django.contrib.postgres.fields import ArrayField
from django.core.validators import MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from reins.core.classification import Classification
from reins.core.db.fields import new_id
from reins.core.specs import content_hash
from tenants.models import Tenant
from tenants.resources.models import Resource, Version
from tenants.roles import Permission
from tools.llm.spec import ModelSpec

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

# Reserved, so that a shared model never meets a tenant's own of the same name.
SHARED_PREFIX = "platform-"


class LanguageModel(Resource):
    kind = "Model"
    view_permission = Permission.VIEW_MODELS
    edit_permission = Permission.MANAGE_MODELS

    class Meta(Resource.Meta):
        verbose_name = "model"

    def get_absolute_url(self) -> str:
        return reverse("model", args=[self.pk])

    @property
    def is_shared(self) -> bool:
        return self.name.startswith(SHARED_PREFIX)


class ModelVersion(Version):
    resource = models.ForeignKey(LanguageModel, models.PROTECT, related_name="versions")

    view_permission = Permission.VIEW_MODELS
    spec_type = ModelSpec
    spec: ModelSpec


def _price(label: "StrOrPromise", **options: Any) -> "models.DecimalField[Any, Any]":
    return models.DecimalField(label, max_digits=9, decimal_places=4, validators=[MinValueValidator(0)], **options)


def _choice(label: "StrOrPromise", values: tuple[str, ...], default: str) -> "models.CharField[str, str]":
    return models.CharField(
        label, max_length=16, choices=[(each, each) for each in values], default=default, blank=True
    )


class SharedModel(models.Model):
    """An operator's definition, which belongs to no tenant. Each tenant that is offered it gets versions of its own."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    name = models.SlugField(_("name"), unique=True, help_text=_("Tenants see it as platform-NAME."))
    provider = _choice(_("protocol"), ("openai", "anthropic", "azure"), "openai")
    purpose = _choice(_("purpose"), ("chat", "embedding", "rerank"), "chat")
    classification = _choice(_("data that it may receive"), get_args(Classification), "confidential")
    concurrency = models.PositiveIntegerField(_("calls at once"), null=True, blank=True)
    requests_per_minute = models.PositiveIntegerField(_("requests a minute"), null=True, blank=True)
    tokens_per_minute = models.PositiveIntegerField(_("tokens a minute"), null=True, blank=True)
    base_url = models.CharField(_("base URL"), max_length=500)
    model = models.CharField(_("model"), max_length=200, help_text=_("The provider's name for it."))
    stream = models.BooleanField(_("stream"), default=True)
    max_output_tokens = models.PositiveIntegerField(_("most output tokens"), default=1024)
    timeout_s = models.PositiveIntegerField(_("longest silence, in seconds"), default=25)
    input_price = _price(_("input"))
    output_price = _price(_("output"))
    cached_input_price = _price(_("cached input"), null=True, blank=True)
    key_set_at = models.DateTimeField(_("key set"), null=True, editable=False)
    for_all = models.BooleanField(_("offer to every tenant"), default=False)
    chosen = ArrayField(models.SlugField(max_length=64), default=list, blank=True, verbose_name=_("chosen tenants"))

    history = HistoricalRecords()

    def __str__(self) -> str:
        return SHARED_PREFIX + self.name

    def is_offered_to(self, tenant: Tenant) -> bool:
        return self.for_all or tenant.slug in self.chosen

    @property
    def secret_name(self) -> str:
        """Includes the address, so that a key goes only where it was entered for."""
        return f"model-{content_hash([self.pk, self.base_url])[:32]}"
