from reins.core.periodic import every, isolated
from tenants.actors import Actor
from tenants.budgets.actions import raise_alerts
from tenants.models import Tenant


@every(30)
def alert_on_budgets() -> None:
    for tenant in list(Tenant.objects.raw("SELECT * FROM reins_tenants_spending()")):
        with isolated("tenant", tenant.pk):
            raise_alerts(actor=Actor.system(tenant, "budgets"))
