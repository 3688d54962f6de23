from datetime import datetime
from uuid import UUID


class SecretUnavailable(Exception):
    """Names the secret, the cause and the fix."""

    transient = False


def values_for(tenant_id: UUID, name: str, environment: str, url: str, *, since: datetime, epoch: int) -> list[str]:
    raise SecretUnavailable(f"The secret {name} is not set in {environment}.")
