"""What every change to members, keys and groups checks first."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from reins.core.db.scope import rows
from reins.core.errors import Conflict, Invalid
from tenants.models import Member
from tenants.roles import Role

SERVICE_ROLES = (Role.USER, Role.VIEWER, Role.BUILDER, Role.AUDITOR)


def lock_members() -> None:
    """Changes of access in one tenant take turns, so that each sees the one before it."""
    rows("SELECT pg_advisory_xact_lock(hashtextextended(reins_tenant() || '.members', 0))")


def require_current(member: Member) -> None:
    lock_members()
    member.refresh_from_db(fields=member.mutable)
    if member.removed_at:
        raise Conflict(_("%(name)s is no longer a member.") % {"name": member})


def clean_name(name: str, limit: int = 100, field: str = "name") -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= limit or not name.isprintable():
        raise Invalid.at(field, _("This takes 1 to %(limit)d printable characters.") % {"limit": limit})
    return name


def clean_roles(roles: Sequence[str], *, service: bool = False) -> list[str]:
    if not roles:
        raise Invalid.at("roles", _("Choose at least one role."))
    if unknown := set(roles) - set(Role.values):
        names = {"role": min(unknown), "all": ", ".join(Role.values)}
        raise Invalid.at("roles", _("%(role)s is not one of %(all)s.") % names)
    if service and not set(roles) <= set(SERVICE_ROLES):
        raise Invalid.at("roles", _("A service account cannot be an approver, an operator or an owner."))
    return [role for role in Role.values if role in roles]
