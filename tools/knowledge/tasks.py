from uuid import uuid5

from django.utils import timezone

from reins.core.db.scope import briefly, rows, tenant_scope
from reins.core.periodic import every, isolated
from tenants.budgets.ledger import charge
from tenants.budgets.models import Kind, Line
from tenants.models import Tenant
from tools.knowledge import queue

VOLUME = """SELECT (SELECT COALESCE(sum(size), 0) FROM knowledge_revision WHERE file <> '')
    + (SELECT COALESCE(sum(pg_column_size(text) + COALESCE(pg_column_size(vector), 0)), 0) FROM knowledge_chunk)"""


@every(60)
def fail_uploads_that_nobody_serves() -> None:
    if not queue.is_served():
        reason = "No indexer is running. Ask the operator to start `reins indexer`, then try again."
        with briefly():
            rows("SELECT reins_abandon_uploads(%s, %s)", [queue.PATIENCE_SECONDS, reason])


def charge_storage(tenant: Tenant) -> None:
    once = uuid5(tenant.pk, f"stored knowledge {timezone.now().date()}")
    with tenant_scope(tenant.pk):
        if not Line.objects.filter(once=once).exists() and (size := int(rows(VOLUME)[0][0])):
            charge(Kind.STORAGE, "knowledge", stored_bytes=size, once=once)


@every(3600)
def charge_for_stored_knowledge() -> None:
    for tenant in list(Tenant.objects.filter(is_active=True)):
        with isolated("tenant", tenant.pk):
            charge_storage(tenant)
