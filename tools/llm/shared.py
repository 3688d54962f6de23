"""Models that platform operators define once and offer to tenants."""

from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from reins.core.specs import parse
from tenants.acting import acting
from tenants.actions import tenant_created
from tenants.actors import Actor
from tenants.models import Tenant, User
from tenants.resources.actions import Header, save_version
from tenants.secrets.platform import put_platform_secret
from tenants.support.operators import announce, label, sign
from tools.llm import gateway
from tools.llm.models import SHARED_PREFIX, LanguageModel, ModelVersion, SharedModel
from tools.llm.spec import ModelSpec


def require_own(name: str, spec: ModelSpec) -> None:
    """Refuse a tenant's document that would change a shared model or pass for one."""
    if name.startswith(SHARED_PREFIX):
        message = _("Names that start with %(prefix)s belong to shared models, which only platform operators change.")
        raise Invalid.at("name", message % {"prefix": SHARED_PREFIX})
    if spec.shared is not None:
        raise Invalid.at("shared", _("Only the platform sets this. To use a shared model, name it in your agent."))


def withdrawal(version: ModelVersion) -> str | None:
    """Why a shared model's version can no longer be called."""
    if version.spec.shared is None:
        return None
    model = SharedModel.objects.filter(name=version.spec.shared).first()
    if model and model.is_offered_to(version.tenant) and model.base_url == version.spec.base_url:
        return None
    return _("The platform has withdrawn or moved %(model)s.") % {"model": version}


def _spec(model: SharedModel) -> ModelSpec:
    document = {
        name: getattr(model, name) for name in ("base_url", "model", "stream", "max_output_tokens", "timeout_s")
    }
    document |= {name: value for name in ("provider", "purpose", "classification") if (value := getattr(model, name))}
    limits = {name: getattr(model, name) for name in ("concurrency", "requests_per_minute", "tokens_per_minute")}
    if any(most is not None for most in limits.values()):
        document["limits"] = limits
    price = {"input": model.input_price, "output": model.output_price, "cached_input": model.cached_input_price}
    spec = parse({**document, "price": price, "shared": model.name}, ModelSpec)
    if problems := gateway.check(spec):
        raise Invalid(*problems)
    return spec


def _publish(model: SharedModel, actor: Actor) -> None:
    with acting(actor):
        save_version(LanguageModel, Header(str(model)), _spec(model), actor=actor)


@transaction.atomic
def save_shared_model(model: SharedModel, key: str = "", *, operator: User) -> None:
    """An empty key keeps the present one. A tenant that is no longer chosen keeps its versions but cannot call them."""
    sign(model, operator)
    _spec(model)
    before = SharedModel.objects.select_for_update().filter(pk=model.pk).first()
    if before and before.name != model.name:
        raise Invalid.at("name", _("Agents refer to this name, so it cannot change."))
    if key:
        try:
            put_platform_secret(model.secret_name, key)
        except Invalid as error:
            raise Invalid.at("key", error.problems[0].message) from None
        model.key_set_at = timezone.now()
    elif before and before.key_set_at and before.base_url != model.base_url:
        raise Invalid.at("key", _("A key is sent only to the address that it was entered for. Enter it again."))
    model.save()
    for tenant in Tenant.objects.order_by("pk"):
        if model.is_offered_to(tenant):
            _publish(model, Actor.system(tenant, label(operator)))
            announce([tenant], operator, "model.offered", model, key_changed=bool(key))
        elif before and before.is_offered_to(tenant):
            announce([tenant], operator, "model.withdrawn", model)


@receiver(tenant_created)
def offer_to_newcomer(actor: Actor, **kwargs: Any) -> None:
    for model in SharedModel.objects.filter(for_all=True):
        _publish(model, actor)
