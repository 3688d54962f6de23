"""Calling with a person's own token."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from uuid import UUID

import redis
from django.conf import settings
from django.urls import reverse
from msgspec.structs import replace

from reins.core import valkey
from reins.core.db.scope import briefly, tenant_scope
from reins.core.http import Abort
from tenants.actors import Actor
from tenants.models import Tenant
from tenants.secrets.access import SecretUnavailable
from tools.credentials import actions, keeping, oauth
from tools.credentials.models import Connection
from tools.credentials.services import Service, audience_of
from tools.credentials.spec import Auth
from tools.registry.transports.base import Line

REFRESH_SECONDS = 10


class NotConnected(SecretUnavailable):
    """For the person to mend, so the model is told and can pass it on."""


def _not_connected(audience: str) -> NotConnected:
    page = settings.PUBLIC_URL + reverse("connections")
    return NotConnected(f"The user has not connected their account at {audience}. Ask them to connect it at {page}")


@lru_cache(maxsize=4096)
def _connection(tenant_id: UUID, member_id: UUID, service: str, epoch: int) -> Connection | None:
    with briefly(), tenant_scope(tenant_id):
        return Connection.objects.filter(member=member_id, service=service).first()


def user_tokens(auth: Auth, secret: str | None, address: str, line: Line) -> Iterator[str]:
    """The token in hand, and then a renewed one if the service refuses that."""
    who = line.caller
    if who.end_user:
        raise NotConnected("This tool acts with a signed-in person's own account, so it cannot be used for a customer.")
    service = Service(auth, audience_of(address), who.environment, secret)
    connection = _connection(who.tenant_id, who.member_id, service.key, who.epoch)
    if connection is None:
        raise _not_connected(service.audience)
    secrets = oauth.client_secrets(auth, secret, address, line)
    held = oauth.slot(connection.pk)
    token = held.token = held.token or keeping.get(connection)
    if token and token.is_fresh:
        line.secrets.append(token.refresh or "")
        yield token.access
    with _alone(connection, line):
        renewed = held.token = _renewed(connection, token, auth, secrets, line)
    if renewed is None:
        with briefly():
            actions.disconnect(
                connection, reason="expired", actor=Actor.system(Tenant.objects.get(pk=who.tenant_id), "Reins")
            )
        raise _not_connected(service.audience)
    line.secrets.append(renewed.refresh or "")
    if renewed != token:
        yield renewed.access


@contextmanager
def _alone(connection: Connection, line: Line) -> Iterator[None]:
    """Among all workers: a provider that sees a refresh token twice may revoke the whole grant."""
    lock = valkey.client().lock(valkey.name(connection.tenant_id, "refreshing", connection.pk), 3 * REFRESH_SECONDS)
    try:
        while not lock.acquire(blocking=False):
            oauth.keep_waiting(line)
    except redis.RedisError:
        raise SecretUnavailable("The user's token cannot be renewed while Valkey is away.", transient=True) from None
    try:
        yield
    finally:
        with suppress(redis.RedisError):
            lock.release()


def _renewed(
    connection: Connection, spent: oauth.Token | None, auth: Auth, secrets: list[str], line: Line
) -> oauth.Token | None:
    token = keeping.get(connection)
    if token is None or (token != spent and token.is_fresh):
        return token
    if token.refresh is None:
        return token if token.is_fresh else None
    # Not under the call's abort or deadline: hanging up could lose the only copy of the next refresh token.
    own = Line(line.caller, REFRESH_SECONDS, Abort(), line.allow)
    try:
        new = oauth.first_granted(auth, secrets, {"grant_type": "refresh_token", "refresh_token": token.refresh}, own)
    except oauth.GrantRefused as refusal:
        if refusal.code == "invalid_grant":
            return None
        raise
    new = replace(new, refresh=new.refresh or token.refresh)
    keeping.put(connection, new)
    return new
