"""Who is in a tenant, and with which roles."""

from collections.abc import Iterable, Sequence
from uuid import uuid4

from django.contrib.auth.hashers import make_password
from django.utils import timezone
from django.utils.translation import gettext as _

from reins.core.errors import Conflict, Denied, Invalid
from tenants import epochs, grants
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.members.checks import clean_name, clean_roles, lock_members, require_current
from tenants.members.keys import create_key
from tenants.models import GroupMember, Member, User
from tenants.models.people import SERVICE_DOMAIN
from tenants.roles import Permission, Role
from tenants.signin import accounts
from tenants.signin.models import Invitation, Rule

__all__ = ["create_key"]

EVERY_CLAIM = "*"  # held by everyone whom the installation itself sends to this tenant


def ensure_person(email: str) -> User:
    """For whoever runs the installation, who vouches for the address. An unproven account is taken back first."""
    person, _new = User.objects.get_or_create(
        email=accounts.clean_email(email), defaults={"password": make_password(None)}
    )
    accounts.reclaim(person, by="the platform")
    return person


def give_first_password(person: User) -> str | None:
    """For commands, which print it once. None if the person has signed in or has a password."""
    return None if person.has_usable_password() or person.last_login else accounts.set_new_password(person)


def roles_by_rule(claims: Sequence[str]) -> set[str]:
    granted = Rule.objects.filter(claim__in=claims).values_list("roles", flat=True)
    return {role for roles in granted for role in roles} | ({Role.USER.value} if EVERY_CLAIM in claims else set())


def store(member: Member, given: Iterable[str]) -> None:
    """Save the member with these roles by hand, and those that rules add. Hold `lock_members`."""
    member.given_roles = [role for role in Role.values if role in given]
    held = roles_by_rule(member.claims).union(member.given_roles)
    member.roles = [role for role in Role.values if role in held]
    member.save(update_fields=None if member._state.adding else member.mutable)
    if Role.OWNER not in held:
        # They saw these links, and could come back through one.
        Invitation.objects.pending().filter(invited_by=member).update(revoked_at=timezone.now())
    epochs.advance()


def membership(person: User, name: str = "") -> Member:
    """Their row in this tenant, new if need be."""
    found = Member.objects.filter(user=person).first()
    return found or Member(user=person, name=(name or person.email.partition("@")[0])[:100])


def admit(person: User, roles: Sequence[str], name: str = "") -> tuple[Member, list[str]]:
    """Returns the member, and the roles that they had. The caller has established the right to."""
    lock_members()
    member = membership(person)
    before = member.roles
    member.name, member.removed_at, member.is_barred = name or member.name, None, False
    store(member, {*member.given_roles, *roles})
    return member, before


def end_access(member: Member) -> None:
    member.removed_at, member.claims = timezone.now(), []
    store(member, ())
    member.keys.filter(revoked_at=None).update(revoked_at=member.removed_at)
    GroupMember.objects.filter(member=member).delete()
    grants.withdraw_all(member)


@action
def add_member(email: str, roles: Sequence[str], *, name: str = "", actor: Actor) -> Member:
    """For the platform's own actors. Roles are added to those that a current member already has."""
    actor.require(Permission.MANAGE_MEMBERS)
    if actor.member:
        raise Denied(_("People join a tenant by accepting an invitation."))
    roles, name = clean_roles(roles), name and clean_name(name)
    known = Member.objects.current().filter(user__email=accounts.clean_email(email)).first()
    member, before = admit(known.user if known else ensure_person(email), roles, name)
    record(actor, "member.added", member, before={"roles": before}, after={"roles": member.roles})
    return member


@action
def create_service_account(name: str, roles: Sequence[str], *, actor: Actor) -> Member:
    actor.require(Permission.MANAGE_MEMBERS)
    name, roles = clean_name(name), clean_roles(roles, service=True)
    lock_members()
    if Member.objects.current().filter(name__iexact=name).exists():
        raise Invalid.at("name", _("A member already has this name."))
    user = User.objects.create(email=f"{uuid4().hex}@{SERVICE_DOMAIN}", password=make_password(None))
    member = Member(user=user, name=name, is_service=True)
    store(member, roles)
    record(actor, "service_account.created", member, after={"roles": member.roles})
    return member


def _require_another_owner(member: Member) -> None:
    """An owner by rule does not count: the identity provider can take that role away at any time."""
    owners = Member.objects.current().filter(given_roles__contains=[Role.OWNER])
    if Role.OWNER in member.given_roles and not owners.exclude(pk=member.pk).exists():
        raise Conflict(_("%(name)s is the last owner. Make someone else an owner first.") % {"name": member})


@action
def set_roles(member: Member, roles: Sequence[str], *, actor: Actor) -> Member:
    """Replaces the roles given by hand."""
    actor.require(Permission.MANAGE_MEMBERS)
    require_current(member)
    if roles or not member.claims:
        roles = clean_roles(roles, service=member.is_service)
    if Role.OWNER not in roles:
        _require_another_owner(member)
    before = member.roles
    store(member, roles)
    record(actor, "member.roles_changed", member, before={"roles": before}, after={"roles": member.roles})
    return member


@action
def remove_member(member: Member, *, actor: Actor) -> None:
    actor.require(Permission.MANAGE_MEMBERS)
    require_current(member)
    _require_another_owner(member)
    before = {"roles": member.roles, "groups": [group.name for group in member.groups.all()]}
    member.is_barred = True
    end_access(member)
    Invitation.objects.pending().filter(email=member.user.email).update(revoked_at=member.removed_at)
    record(actor, "member.removed", member, before=before, after={"roles": [], "groups": []})
