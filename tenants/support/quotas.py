"""A tenant's limits. Those on runs are applied by `runs.quotas`."""

from functools import lru_cache
from uuid import UUID

from django.apps import apps
from django.utils.translation import gettext as _

from reins.core import valkey
from reins.core.errors import Conflict, TooMany
from reins.core.limits import Rate, wait_for
from tenants.models import ApiKey, Tenant
from tenants.support.models import BURST_SECONDS, Quota


@lru_cache(maxsize=4096)
def _quota(tenant_id: UUID, epoch: int) -> Quota:
    return Quota.objects.filter(pk=tenant_id).first() or Quota()


def quota_of(tenant: Tenant) -> Quota:
    return _quota(tenant.pk, tenant.epoch)


def admit_request(tenant: Tenant, key: ApiKey) -> None:
    rate = quota_of(tenant).requests_per_second
    wait = wait_for(Rate(valkey.name(tenant.pk, "rate", key.pk.hex, rate), rate * BURST_SECONDS, BURST_SECONDS))
    if wait:
        message = _("This key may make %(rate)d requests a second. Slow down, or ask a platform operator for more.")
        raise TooMany(message % {"rate": rate}, retry_after=wait)


def require_room_for_agent(tenant: Tenant) -> None:
    """Call in the tenant's scope, before creating an agent."""
    most = quota_of(tenant).agents
    if apps.get_model("agents.Agent").objects.filter(console_of=None).count() >= most:
        raise Conflict(_("This tenant may have %(most)d agents. Ask a platform operator for more.") % {"most": most})
