from uuid import uuid5

from django.utils import timezone

from reins.core.db.scope import rows, tenant_scope
from reins.core.periodic import every, isolated
from tenants.budgets.ledger import charge
from tenants.budgets.models import Kind, Line
from tenants.models import Tenant

VOLUME = """SELECT (SELECT COALESCE(sum(pg_column_size(data)), 0) FROM runs_event)
                 + (SELECT COALESCE(sum(pg_column_size(sealed)), 0) FROM runs_original)"""


def charge_storage(tenant: Tenant) -> None:
    once = uuid5(tenant.pk, f"stored runs {timezone.now().date()}")
    with tenant_scope(tenant.pk):
        if not Line.objects.filter(once=once).exists() and (size := rows(VOLUME)[0][0]):
            charge(Kind.STORAGE, "runs", stored_bytes=size, once=once)


@every(3600)
def charge_for_stored_runs() -> None:
    """Once a day, at the first chance."""
    for tenant in list(Tenant.objects.filter(is_active=True)):
        with isolated("tenant", tenant.pk):
            charge_storage(tenant)
