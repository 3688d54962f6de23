from reins.core.db.scope import rows, tenant_scope
from reins.core.periodic import every, isolated
from tenants.actors import Actor
from tenants.budgets.actions import raise_alerts
from tenants.budgets.holds import settle_lost
from tenants.models import Tenant


@every(30)
def alert_on_budgets() -> None:
    for tenant in list(Tenant.objects.raw("SELECT * FROM reins_tenants_spending()")):
        with isolated("tenant", tenant.pk):
            raise_alerts(actor=Actor.system(tenant, "budgets"))


@every(60)
def settle_lost_calls() -> None:
    for (tenant_id,) in rows("SELECT * FROM reins_tenants_holding()"):
        with isolated("tenant", tenant_id), tenant_scope(tenant_id):
            settle_lost()
