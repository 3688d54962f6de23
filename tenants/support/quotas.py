"""A tenant's limits. Those on runs are applied by `runs.quotas`."""

from functools import lru_cache
from uuid import UUID

from django.apps import apps
from django.utils.translation import gettext as _

from reins.core import valkey
from reins.core.errors import Conflict, TooMany
from tenants.models import ApiKey, Tenant
from tenants.support.counters import Counter
from tenants.support.models import BURST_SECONDS, Quota

# The key holds the time, in microseconds, by which its requests so far are paid for. Answers how long to wait.
_pace = Counter("""
local clock = redis.call('TIME')
local now = clock[1] * 1000000 + clock[2]
local paid = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now) + ARGV[1]
local wait = paid - now - ARGV[2]
if wait > 0 then return wait end
redis.call('SET', KEYS[1], string.format('%.0f', paid), 'PX', math.ceil((paid - now) / 1000))
return 0
""")


@lru_cache(maxsize=4096)
def _quota(tenant_id: UUID, epoch: int) -> Quota:
    return Quota.objects.filter(pk=tenant_id).first() or Quota()


def quota_of(tenant: Tenant) -> Quota:
    return _quota(tenant.pk, tenant.epoch)


def admit_request(tenant: Tenant, key: ApiKey) -> None:
    rate = quota_of(tenant).requests_per_second
    wait = _pace(valkey.name(tenant.pk, "rate", key.pk.hex, rate), 1_000_000 // rate, BURST_SECONDS * 1_000_000)
    if wait:
        message = _("This key may make %(rate)d requests a second. Slow down, or ask a platform operator for more.")
        raise TooMany(message % {"rate": rate}, retry_after=wait / 1_000_000)


def require_room_for_agent(tenant: Tenant) -> None:
    """Call in the tenant's scope, before creating an agent."""
    most = quota_of(tenant).agents
    if apps.get_model("agents.Agent").objects.count() >= most:
        raise Conflict(_("This tenant may have %(most)d agents. Ask a platform operator for more.") % {"most": most})
