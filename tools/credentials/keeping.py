"""A connection's tokens, in the secret store."""

from uuid import UUID

import msgspec

from tenants.secrets.stores import STORES
from tools.credentials.models import Connection
from tools.credentials.oauth import Token


def folder(tenant_id: UUID) -> str:
    """Apart from the tenant's secrets, whose folder is cleared of whatever is not one."""
    return f"{tenant_id.hex}-connections"


def put(connection: Connection, token: Token) -> None:
    STORES[connection.store].put(folder(connection.tenant_id), connection.pk.hex, msgspec.json.encode(token).decode())


def get(connection: Connection) -> Token | None:
    value = STORES[connection.store].get(folder(connection.tenant_id), connection.pk.hex)
    return msgspec.json.decode(value, type=Token) if value else None


def destroy(store: str, tenant_id: UUID, connection_id: UUID) -> None:
    STORES[store].destroy(folder(tenant_id), connection_id.hex)
