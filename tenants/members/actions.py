import secrets
from collections.abc import Sequence
from datetime import datetime

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from tenants import epochs
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.identity import hash_key
from tenants.models import ApiKey, Member, User
from tenants.roles import Permission, Role


def ensure_person(email: str) -> User:
    email = email.strip().lower()
    try:
        validate_email(email)
    except ValidationError:
        raise Invalid.at("email", _("This is not an email address.")) from None
    person = User(email=email)
    person.set_unusable_password()
    return User.objects.get_or_create(email=email, defaults={"password": person.password})[0]


def give_first_password(person: User) -> str | None:
    """For commands, which print it once. None if the person has signed in or has a password."""
    if person.has_usable_password() or person.last_login:
        return None
    password = secrets.token_urlsafe(12)
    person.set_password(password)
    person.save(update_fields=["password"])
    return password


@action
def add_member(email: str, roles: Sequence[str], *, name: str = "", actor: Actor) -> Member:
    """Roles are added to those that a current member already has."""
    actor.require(Permission.MANAGE_MEMBERS)
    if unknown := set(roles) - set(Role.values):
        raise Invalid.at("roles", _("%(role)s is not one of %(all)s.") % {"role": min(unknown), "all": Role.values})
    person = ensure_person(email)
    member = Member.objects.filter(user=person).first() or Member(user=person, name=person.email.partition("@")[0])
    before = [] if member.removed_at else member.roles
    member.name, member.removed_at = name or member.name, None
    member.roles = [role for role in Role.values if role in (*before, *roles)]
    member.save(update_fields=None if member._state.adding else ["name", "roles", "removed_at"])
    record(actor, "member.added", member, before={"roles": before}, after={"roles": member.roles})
    epochs.advance()
    return member


@action
def create_key(
    member: Member, name: str, *, scopes: Sequence[str] = (), expires_at: datetime | None = None, actor: Actor
) -> tuple[ApiKey, str]:
    """Returns the key's record, and the key itself for the only time."""
    if member != actor.member:
        actor.require(Permission.MANAGE_MEMBERS)
    secret = f"reins_{secrets.token_urlsafe(32)}"
    key = ApiKey.objects.create(
        member=member, name=name, hint=secret[:10], hash=hash_key(secret), scopes=list(scopes), expires_at=expires_at
    )
    record(actor, "key.created", key, after={"member": member.name, "scopes": key.scopes})
    return key, secret
