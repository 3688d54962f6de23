import logging
from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from reins.core.db.scope import tenant_scope
from reins.core.periodic import every, isolated
from tenants.actors import Actor
from tenants.models import Tenant
from tenants.secrets.stores import SecretUnavailable, for_new_values
from tools.credentials import actions, keeping
from tools.credentials.models import Connection

logger = logging.getLogger(__name__)


@every(3600)
def destroy_unused_tokens() -> None:
    """Those of people who have left, and those that no connection refers to."""
    for tenant in Tenant.objects.all():
        with isolated("tenant", tenant.pk):
            _destroy_in(tenant)


def _destroy_in(tenant: Tenant) -> None:
    store = for_new_values()
    # An id starts with its time in milliseconds. A young one may belong to a connection that has yet to commit.
    old = f"{int((timezone.now() - timedelta(hours=1)).timestamp() * 1000):012x}"
    with tenant_scope(tenant.pk):
        for connection in Connection.objects.exclude(member__removed_at=None):
            actions.disconnect(connection, reason="left", actor=Actor.system(tenant, "Reins"))
        known = {pk.hex for pk in Connection.objects.values_list("pk", flat=True)}
    try:
        for key in store.held(keeping.folder(tenant.pk)):
            if key < old and key not in known:
                keeping.destroy(store.name, tenant.pk, UUID(key))
    except SecretUnavailable as error:
        logger.warning("Unused tokens of tenant %s are not destroyed yet. %s", tenant.pk, error)
