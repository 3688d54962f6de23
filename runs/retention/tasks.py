from reins.core.periodic import every, isolated
from runs.retention.actions import enforce
from tenants.actors import Actor
from tenants.models import Tenant


@every(30)
def enforce_retention() -> None:
    for tenant in list(Tenant.objects.raw("SELECT * FROM reins_tenants_with_retention()")):
        with isolated("tenant", tenant.pk):
            while enforce(actor=Actor.system(tenant, "retention")):
                pass
