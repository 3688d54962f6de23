import secrets
from collections.abc import Sequence
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from reins.core.errors import Conflict, Denied, Invalid
from tenants import epochs
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.identity import hash_key
from tenants.members.checks import clean_name, require_current
from tenants.models import ApiKey, Member
from tenants.roles import Permission, Scope

MAX_KEYS = 200  # usable ones, for each member


def _require_keeper(member: Member, actor: Actor) -> None:
    if member != actor.member or member.is_service:
        actor.require(Permission.MANAGE_MEMBERS)
    elif actor.key and actor.key.scopes and Scope.MANAGE not in actor.key.scopes:
        raise Denied(_("Only a key with the manage scope, or with no scopes, can manage keys."), subject=member)


def require_maker(member: Member, actor: Actor) -> None:
    _require_keeper(member, actor)
    if actor.member and member != actor.member and not member.is_service:
        raise Denied(_("People make their own keys. Nobody can make one that acts as someone else."), subject=member)


def _require_within(parent: ApiKey, scopes: Sequence[str], expires_at: datetime | None) -> None:
    if parent.scopes and not (scopes and set(scopes) <= set(parent.scopes)):
        message = _("A key cannot make one with more scopes than its own: %(scopes)s.")
        raise Denied(message % {"scopes": ", ".join(parent.scopes)}, subject=parent)
    if parent.expires_at and not (expires_at and expires_at <= parent.expires_at):
        message = _("A key cannot make one that outlives it. Set expires_at to %(time)s or earlier.")
        raise Denied(message % {"time": parent.expires_at.isoformat()}, subject=parent)


@action
def create_key(
    member: Member, name: str, *, scopes: Sequence[str] = (), expires_at: datetime | None = None, actor: Actor
) -> tuple[ApiKey, str]:
    """Returns the key's record, and the key itself for the only time."""
    require_maker(member, actor)
    if unknown := set(scopes) - set(Scope.values):
        names = {"scope": min(unknown), "all": ", ".join(Scope.values)}
        raise Invalid.at("scopes", _("%(scope)s is not one of %(all)s.") % names)
    if expires_at and expires_at <= timezone.now():
        raise Invalid.at("expires_at", _("This is in the past."))
    if actor.key:
        _require_within(actor.key, scopes, expires_at)
    require_current(member)
    if ApiKey.objects.usable().filter(member=member).count() >= MAX_KEYS:
        raise Conflict(_("A member may have at most %(limit)d keys. Revoke one first.") % {"limit": MAX_KEYS})
    if member.is_service and actor.member and actor.member.pk not in member.keyholders:
        member.keyholders = [*member.keyholders, actor.member.pk]
        member.save(update_fields=["keyholders"])
    secret = f"reins_{secrets.token_urlsafe(32)}"
    key = ApiKey.objects.create(
        member=member,
        created_by=actor.member,
        name=clean_name(name),
        hint=secret[:10],
        hash=hash_key(secret),
        scopes=[scope for scope in Scope.values if scope in scopes],
        expires_at=expires_at,
    )
    record(actor, "key.created", key, after={"member": member.name, "scopes": key.scopes, "expires_at": expires_at})
    return key, secret


@action
def revoke_key(key: ApiKey, *, actor: Actor) -> None:
    _require_keeper(key.member, actor)
    epochs.advance()
    if ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
        record(actor, "key.revoked", key, member=key.member.name)
    key.refresh_from_db(fields=["revoked_at"])
