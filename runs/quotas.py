"""Admits runs within a tenant's quota, without counting its runs each time.

A count shows how much room is left. That many tickets go into Valkey, and the next count is due when they are gone.
"""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from reins.core import valkey
from reins.core.db.fields import first_id_at
from reins.core.db.scope import rows
from reins.core.errors import TooMany
from reins.core.limits import Counter
from runs.models import REHEARSAL, Run, Status
from tenants.models import Tenant
from tenants.support.quotas import quota_of

IN_PROGRESS = (Status.QUEUED, Status.RUNNING, Status.WAITING_TOOL)
# A count misses runs that have a ticket but have not committed, so the last places are given one at a time.
MARGIN = 64
FULL = -1

_take = Counter("""
local left = tonumber(redis.call('GET', KEYS[1]) or 0)
if left > 0 then redis.call('DECR', KEYS[1]) end
return left
""")
_issue = Counter("redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])")


def _has_room(key: str, counted: Q, most: int, *, stays_full: int) -> bool:
    if left := _take(key):
        return bool(left != FULL)
    rows("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [key])
    if left := _take(key):  # whoever held the lock has counted
        return bool(left != FULL)
    room = most - Run.objects.filter(counted).count()
    if room <= 0:
        _issue(key, FULL, stays_full)
    elif room > MARGIN:
        _issue(key, room - MARGIN, 600)
    return room > 0


def admit_run(tenant: Tenant, *, rehearsal: bool = False) -> None:
    """Call in the transaction that creates the run. Rehearsals have the same quotas, counted apart."""
    quota, now = quota_of(tenant), timezone.now()
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    key = valkey.name(tenant.pk, "rehearsal-room" if rehearsal else "room", tenant.epoch)
    rehearsed = Q(metadata__has_key=REHEARSAL)
    kind = rehearsed if rehearsal else ~rehearsed
    if not _has_room(f"{key}.{now:%F}", kind & Q(pk__gte=first_id_at(midnight)), quota.runs_per_day, stays_full=600):
        message = _("This tenant may start %(most)d %(runs)s a day (UTC). Ask a platform operator for more.")
        most, wait = quota.runs_per_day, (midnight + timedelta(days=1) - now).total_seconds()
    elif not _has_room(
        key, kind & Q(wake_at__isnull=False, status__in=IN_PROGRESS), quota.runs_in_progress, stays_full=1
    ):
        message = _("This tenant may have %(most)d %(runs)s in progress. Try again when some have ended.")
        most, wait = quota.runs_in_progress, 1
    else:
        return
    raise TooMany(message % {"most": most, "runs": _("rehearsals") if rehearsal else _("runs")}, retry_after=wait)
