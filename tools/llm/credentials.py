"""The key for a model call. Called on worker threads, outside any scope."""

from datetime import datetime
from functools import lru_cache
from uuid import UUID

from reins.core.db.scope import briefly, tenant_scope
from tenants.models import Tenant
from tenants.secrets.access import SecretUnavailable, values_for
from tenants.secrets.platform import platform_secret
from tools.llm.messages import ModelError
from tools.llm.models import ModelVersion, SharedModel
from tools.llm.spec import ModelSpec


def key_for(tenant_id: UUID, spec: ModelSpec, environment: str, *, since: datetime, epoch: int) -> str | None:
    """Raises ModelError if the call must not be made."""
    try:
        if spec.shared is not None:
            return _shared_key(tenant_id, spec, epoch)
        if spec.secret is not None:
            return values_for(tenant_id, spec.secret, environment, spec.base_url, since=since, epoch=epoch)[0]
    except SecretUnavailable as error:
        raise ModelError(str(error), transient=error.transient) from None
    return None


def _shared_key(tenant_id: UUID, spec: ModelSpec, epoch: int) -> str | None:
    model, published = _offer(tenant_id, spec.shared, epoch)
    if model is None or spec not in published:
        raise ModelError("The platform does not offer this model to your tenant now. Choose another.")
    if spec.base_url != model.base_url:
        raise ModelError(f"{model} has moved to another address. Save the agent with the model's newest version.")
    return platform_secret(model.secret_name) if model.key_set_at else None


@lru_cache(maxsize=4096)
def _offer(tenant_id: UUID, name: str, epoch: int) -> tuple[SharedModel | None, list[ModelSpec]]:
    with briefly(), tenant_scope(tenant_id):
        model = SharedModel.objects.filter(name=name).first()
        if model is None or not model.is_offered_to(Tenant.objects.get(pk=tenant_id)):
            return None, []
        return model, [version.spec for version in ModelVersion.objects.filter(resource__name=str(model))]
