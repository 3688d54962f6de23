"""The only way to a tenant's values. Called on worker threads, outside any scope."""

from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from uuid import UUID

from reins.core.db.scope import briefly, tenant_scope
from reins.core.http.urls import split_url
from reins.core.masking import MaskingFormatter
from tenants.secrets.checks import covers
from tenants.secrets.models import Secret, SecretVersion
from tenants.secrets.stores import STORES, SecretUnavailable

__all__ = ["SecretUnavailable", "values_for"]


def values_for(tenant_id: UUID, name: str, environment: str, url: str, *, since: datetime, epoch: int) -> list[str]:
    """The current value, then those that a run begun at `since` may fall back on."""
    secret, versions = _look_up(tenant_id, name, environment, epoch)
    if secret is None:
        raise SecretUnavailable(f"The secret {name} is not set in {environment}. An owner can set it under Secrets.")
    if secret.is_revoked:
        raise SecretUnavailable(f"The secret {name} was revoked in {environment}. An owner can set a new value.")
    try:
        origin = split_url(url)[0]
    except ValueError as error:
        raise SecretUnavailable(f"The secret {name} cannot be sent. {error}") from None
    if not covers(secret.hosts, origin):
        raise SecretUnavailable(
            f"The secret {name} may not be sent to {origin}. An owner can enter its value again with that host."
        )
    current, *earlier = versions
    try:
        values = [_value(tenant_id, current.store, current.pk)]
    except SecretUnavailable as error:
        raise SecretUnavailable(f"The secret {name} cannot be read. {error}", transient=error.transient) from None
    usable = [
        each
        for each in earlier
        if each.replaced_at and since < each.replaced_at and each.is_usable and covers(each.hosts, origin)
    ]
    # After several rotations, the last one replaced and the one that the run began with.
    for version in usable[:1] + usable[1:][-1:]:
        with suppress(SecretUnavailable):
            values.append(_value(tenant_id, version.store, version.pk))
    return list(dict.fromkeys(values))


@lru_cache(maxsize=4096)
def _look_up(tenant_id: UUID, name: str, environment: str, epoch: int) -> tuple[Secret | None, list[SecretVersion]]:
    """`epoch` only keys the cache: every change to a secret advances it."""
    with briefly(), tenant_scope(tenant_id):
        kept = SecretVersion.objects.filter(secret__name=name, secret__environment=environment, destroyed_at=None)
        # One statement, so that the secret and its versions are from one moment.
        if versions := list(kept.select_related("secret")):
            return versions[0].secret, versions
        return Secret.objects.filter(name=name, environment=environment, is_revoked=True).first(), []


@lru_cache(maxsize=4096)
def _value(tenant_id: UUID, store: str, reference: UUID) -> str:
    value = STORES[store].get(tenant_id.hex, reference.hex)
    if value is None:
        raise SecretUnavailable("Its value is missing from the store. An owner can set it again.")
    MaskingFormatter.hide(value)
    return value
