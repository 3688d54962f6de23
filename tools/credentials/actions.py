"""Connecting and disconnecting a person's own account."""

import hashlib
import secrets

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils.translation import gettext as _

from reins.core import valkey
from reins.core.errors import Conflict, Denied, NotFound
from reins.core.http import Abort
from tenants import epochs
from tenants.acting import acting, action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.secrets.stores import for_new_values
from tenants.support import egress
from tools.credentials import keeping, oauth
from tools.credentials.models import Connection
from tools.credentials.services import Service, offered_to
from tools.credentials.signing import base64url
from tools.registry.transports.base import Caller, Line, with_query

SECONDS_TO_CONSENT = 600


def _callback() -> str:
    return settings.PUBLIC_URL + reverse("connection-callback")


def _pending(actor: Actor, state: str) -> str:
    return valkey.name(actor.tenant.pk, "connecting", actor.member and actor.member.pk, state)


def _service(key: str, actor: Actor) -> Service:
    with acting(actor):
        service = offered_to(actor).get(key)
    if service is None:
        raise NotFound.at("service", _("No tool offers this connection."))
    return service


def consent_url(key: str, *, actor: Actor) -> str:
    """Where the person agrees. Only they can finish, once, in a browser that is signed in."""
    auth, state, verifier = _service(key, actor).auth, secrets.token_urlsafe(32), secrets.token_urlsafe(48)
    valkey.client().set(_pending(actor, state), f"{key} {verifier}", ex=SECONDS_TO_CONSENT)
    query = {
        **auth.parameters,
        **({"scope": " ".join(auth.scopes)} if auth.scopes else {}),
        "response_type": "code",
        "client_id": str(auth.client_id),
        "redirect_uri": _callback(),
        "state": state,
        "code_challenge": base64url(hashlib.sha256(verifier.encode()).digest()),
        "code_challenge_method": "S256",
    }
    return with_query(str(auth.authorize_url), query)


def redeem(state: str, code: str, *, actor: Actor) -> Connection:
    """Call outside any transaction. The tokens are stored, and count once `connect` has saved the result."""
    pending = valkey.client().getdel(_pending(actor, state))
    if not isinstance(pending, bytes):
        raise Conflict(_("This attempt to connect has expired, or is not yours. Start again."))
    if not code:
        raise Conflict(_("The provider did not grant access, so nothing was connected."))
    key, verifier = pending.decode().split()
    service, tenant = _service(key, actor), actor.tenant
    caller = Caller.outside_runs(tenant.pk, tenant.epoch, service.environment)
    line = Line(caller, 15, Abort(), egress.allowed(tenant.pk, tenant.epoch))
    grant = {"grant_type": "authorization_code", "code": code, "redirect_uri": _callback(), "code_verifier": verifier}
    secret = oauth.client_secrets(service.auth, service.secret, service.audience, line)[0]
    token = oauth.request_token(service.auth, secret, grant, line)
    connection = Connection(
        tenant=tenant,
        service=key,
        provider=service.provider,
        audience=service.audience,
        scopes=service.auth.scopes,
        store=for_new_values().name,
    )
    keeping.put(connection, token)
    return connection


@action
def connect(connection: Connection, *, actor: Actor) -> None:
    if actor.member is None:
        raise Denied(_("Only a person can connect an account."))
    epochs.advance()
    for earlier in Connection.objects.visible_to(actor).filter(service=connection.service):
        disconnect(earlier, reason="replaced", actor=actor)
    connection.member = actor.member
    connection.save(force_insert=True)
    record(actor, "connection.made", connection, provider=connection.provider, scopes=connection.scopes)


@action
def disconnect(connection: Connection, *, reason: str = "", actor: Actor) -> None:
    """No call starts with its token afterwards."""
    if actor.member and actor.member.pk != connection.member_id:
        raise Denied(_("This connection is someone else's."), subject=connection)
    epochs.advance()
    if Connection.objects.filter(pk=connection.pk).delete()[0]:
        record(actor, "connection.ended", connection, member=connection.member_id, reason=reason)
        # If the store is away, the hourly sweep does it.
        transaction.on_commit(lambda: keeping.destroy(connection.store, actor.tenant.pk, connection.pk), robust=True)
