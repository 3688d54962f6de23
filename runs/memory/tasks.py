from reins.core.db.scope import rows, tenant_scope
from reins.core.periodic import every, isolated
from runs.memory.actions import sweep


@every(30)
def remove_expired_memories() -> None:
    for (tenant_id,) in rows("SELECT reins_tenants_with_expired_memories()"):
        with isolated("tenant", tenant_id), tenant_scope(tenant_id):
            sweep()
