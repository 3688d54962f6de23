"""A tenant's epoch counts the changes to what may run there.

Workers cache decisions for one epoch, and a step commits only if its epoch is still current. Open streams check their
reader's access again when it moves.
"""

from functools import partial
from uuid import UUID

from django.db import transaction

from reins.core import valkey
from reins.core.db.scope import rows


def group(tenant_id: UUID) -> str:
    return valkey.name(tenant_id, "access")


def advance() -> None:
    """Call in the transaction that changes a permission, and before locking any run. No call starts on the old rules
    once that transaction has committed."""
    [(tenant_id,)] = rows("SELECT reins_advance_epoch()")
    transaction.on_commit(partial(valkey.publish, group(tenant_id), {"type": "access.changed"}))
