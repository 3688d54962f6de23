"""A person's account, which belongs to no tenant. Nothing here can be set off by a tenant's owner."""

import secrets
from typing import Any

from allauth.mfa.models import Authenticator
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from tenants import epochs
from tenants.acting import acting
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.identity import tenants_of
from tenants.models import ApiKey, Member, Tenant, User

MAX_EMAIL_LENGTH = 254


def clean_email(email: str) -> str:
    email = email.strip().lower()
    try:
        validate_email(email if len(email) <= MAX_EMAIL_LENGTH and not User(email=email).is_service else "")
    except ValidationError:
        raise Invalid.at("email", _("This is not an email address.")) from None
    return email


def tenants_that_know(person: User) -> list[Tenant]:
    return list(Tenant.objects.raw("SELECT * FROM reins_tenants_that_know(%s)", [person.pk]))


def audit(person: User, event: str, *, by: str = "", **details: Any) -> None:
    """Tell each of the person's tenants. `by` names who acted, if that is not known to be the person."""
    for tenant in tenants_of(person):
        system = Actor.system(tenant, by)
        with acting(system):
            member = Member.objects.select_related("tenant").get(user=person)
            record(system if by else Actor.of(member), event, member, **details)


def set_new_password(person: User) -> str:
    password = secrets.token_urlsafe(12)
    person.set_password(password)
    person.save(update_fields=["password"])
    return password


@transaction.atomic
def reclaim(person: User, *, by: str, keep_password: bool = False) -> bool:
    """Hand an unproven account to the owner of its address: every way in that was set up before stops working."""
    if not User.objects.filter(pk=person.pk, is_unproven=True).update(is_unproven=False):
        return False
    if not keep_password:
        person.set_unusable_password()  # which also ends its sessions
    person.is_unproven, person.last_login = False, None
    person.save(update_fields=["password", "last_login"])
    Authenticator.objects.filter(user=person).delete()
    for tenant in tenants_that_know(person):
        with acting(Actor.system(tenant, by)):
            epochs.advance()
            ApiKey.objects.usable().filter(member__user=person).update(revoked_at=timezone.now())
    audit(person, "account.reclaimed", by=by)
    return True
