"""Destroys the values that can no longer be used."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.utils import timezone

from reins.core.db.scope import rows, tenant_scope
from reins.core.periodic import every, isolated
from tenants.acting import acting
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Tenant
from tenants.secrets import stores
from tenants.secrets.models import GRACE, SecretVersion

logger = logging.getLogger(__name__)


@contextmanager
def _or_next_time(tenant_id: UUID) -> Iterator[None]:
    with isolated("tenant", tenant_id):
        try:
            yield
        except stores.SecretUnavailable as error:
            logger.warning("Old secret values of tenant %s are not destroyed yet. %s", tenant_id, error)


@every(30)
def destroy_spent_values() -> None:
    for (tenant_id,) in rows("SELECT * FROM reins_tenants_with_spent_secrets(%s)", [timezone.now() - GRACE]):
        actor = Actor.system(Tenant.objects.get(pk=tenant_id), "Reins")
        kept = SecretVersion.objects.filter(destroyed_at=None)
        with tenant_scope(tenant_id):
            spent = [version for version in kept.select_related("secret") if not version.is_usable]
        for version in spent:
            with _or_next_time(tenant_id):
                stores.STORES[version.store].destroy(tenant_id.hex, version.pk.hex)
                with acting(actor):
                    if kept.filter(pk=version.pk).update(destroyed_at=timezone.now()):
                        record(actor, "secret.destroyed", version.secret, version=version.number)


@every(3600)
def destroy_stray_values() -> None:
    """A change that rolled back leaves its value in the store, with nothing that refers to it."""
    store = stores.for_new_values()
    # A reference starts with its time in milliseconds. A young one may belong to a change that has yet to commit.
    old = f"{int((timezone.now() - GRACE).timestamp() * 1000):012x}"
    for tenant_id in Tenant.objects.values_list("pk", flat=True):
        with _or_next_time(tenant_id):
            if held := {key for key in store.held(tenant_id.hex) if re.fullmatch("[0-9a-f]{32}", key) and key < old}:
                with tenant_scope(tenant_id):
                    known = {pk.hex for pk in SecretVersion.objects.values_list("pk", flat=True)}
                for key in held - known:
                    store.destroy(tenant_id.hex, key)
