import logging
from uuid import UUID

from reins.core.db.scope import rows
from reins.core.periodic import every
from tenants.audit.chain import BATCH, seal

logger = logging.getLogger(__name__)


@every(0.5)
def seal_entries() -> None:
    # A batch for each tenant in turn, so that one tenant's backlog delays nobody else for long.
    while BATCH in [_seal(tenant_id) for (tenant_id,) in rows("SELECT * FROM reins_tenants_to_seal()")]:
        pass


def _seal(tenant_id: UUID) -> int:
    try:
        return seal(tenant_id)
    except Exception:
        logger.exception("The audit entries of tenant %s could not be sealed.", tenant_id)
        return 0
