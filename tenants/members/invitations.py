import logging
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import Q
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from reins.core.db.scope import tenant_scope
from reins.core.errors import Conflict, Denied, Invalid
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.identity import hash_key
from tenants.members.actions import admit
from tenants.members.checks import clean_name, clean_roles, lock_members
from tenants.models import Member, User
from tenants.roles import Permission
from tenants.signin.accounts import clean_email
from tenants.signin.models import Invitation

logger = logging.getLogger(__name__)

LIFETIME = timedelta(days=7)
MAX_PER_DAY = 1000


@dataclass(frozen=True)
class Opened:
    invitation: Invitation
    proves_address: bool


def _link(token: str) -> str:
    return f"{settings.PUBLIC_URL}{reverse('join', args=[token])}"


def _mail(invitation: Invitation, token: str, actor: Actor) -> None:
    context = {"tenant": actor.tenant, "inviter": actor.name, "link": _link(token), "days": LIFETIME.days}
    body = render_to_string("signin/invitation.txt", context)
    try:
        send_mail(_("You are invited to Reins"), body, None, [invitation.email])
    except OSError as error:
        logger.error("An invitation was not mailed: %s", error)


@action
def invite(email: str, roles: Sequence[str], *, actor: Actor) -> tuple[Invitation, str]:
    """Returns the invitation, and its link for the only time. It replaces any earlier one to the same address."""
    actor.require(Permission.MANAGE_MEMBERS)
    email, roles, now = clean_email(email), clean_roles(roles), timezone.now()
    lock_members()
    if Member.objects.filter(user__email=email, removed_at=None).exists():
        raise Invalid.at("email", _("This person is already a member."))
    if Invitation.objects.filter(created_at__gt=now - timedelta(days=1)).count() >= MAX_PER_DAY:
        raise Conflict(_("A tenant may send at most %(limit)d invitations a day.") % {"limit": MAX_PER_DAY})
    Invitation.objects.pending().filter(email=email).update(revoked_at=now)
    # A token starts with its tenant, so that it can be looked up inside that tenant's scope.
    shown, mailed = (f"{actor.tenant.pk.hex}{secrets.token_urlsafe(32)}" for _each in range(2))
    invitation = Invitation.objects.create(
        email=email,
        roles=roles,
        invited_by=actor.member,
        shown_hash=hash_key(shown),
        mailed_hash=hash_key(mailed),
        expires_at=now + LIFETIME,
    )
    record(actor, "invitation.created", invitation, after={"roles": roles})
    if settings.EMAIL_HOST:
        transaction.on_commit(partial(_mail, invitation, mailed, actor))
    return invitation, _link(shown)


def _close(invitation: Invitation, field: str) -> None:
    lock_members()
    if not Invitation.objects.pending().filter(pk=invitation.pk).update(**{field: timezone.now()}):
        raise Conflict(_("This invitation has been used or revoked, or has expired."))


@action
def revoke_invitation(invitation: Invitation, *, actor: Actor) -> None:
    actor.require(Permission.MANAGE_MEMBERS)
    _close(invitation, "revoked_at")
    record(actor, "invitation.revoked", invitation)


def open_invitation(token: str) -> Opened | None:
    try:
        tenant_id = UUID(hex=token[:32])
    except ValueError:
        return None
    hashed = hash_key(token)
    with tenant_scope(tenant_id):
        pending = Invitation.objects.pending().filter(tenant__is_active=True).select_related("tenant", "invited_by")
        invitation = pending.filter(Q(shown_hash=hashed) | Q(mailed_hash=hashed)).first()
    return Opened(invitation, invitation.mailed_hash == hashed) if invitation else None


@action
def accept(opened: Opened, person: User | None, *, name: str = "", password: str = "", actor: Actor) -> Member:
    """`person` is whoever is signed in. Only an address that has no account yet can choose a password instead."""
    invitation = opened.invitation
    _close(invitation, "accepted_at")
    if person is None:
        defaults = {"password": make_password(password or None), "is_unproven": not opened.proves_address}
        person, created = User.objects.get_or_create(email=invitation.email, defaults=defaults)
        if not created:
            raise Denied(_("This address has an account. Sign in to accept."), subject=invitation)
    elif person.email != invitation.email:
        raise Denied(_("This invitation is for another address than yours."), subject=invitation)
    elif opened.proves_address:
        User.objects.filter(pk=person.pk).update(is_unproven=False)  # one person holds both mailbox and password
    member, before = admit(person, invitation.roles, name and clean_name(name))
    change = {"before": {"roles": before}, "after": {"roles": member.roles}}
    record(Actor.of(member), "invitation.accepted", member, **change, invited_by=str(invitation.invited_by or ""))
    return member
