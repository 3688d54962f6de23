from uuid import UUID

from reins.core.db.scope import rows
from reins.core.periodic import every, isolated
from tenants.audit.chain import BATCH, seal


@every(0.5)
def seal_entries() -> None:
    # A batch for each tenant in turn, so that one tenant's backlog delays nobody else for long.
    while BATCH in [_seal(tenant_id) for (tenant_id,) in rows("SELECT * FROM reins_tenants_to_seal()")]:
        pass


def _seal(tenant_id: UUID) -> int:
    with isolated("tenant", tenant_id):
        return seal(tenant_id)
    return 0
