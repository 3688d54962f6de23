"""Who is acting, and what they may do."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self
from uuid import UUID

from django.db.models import Model, Q
from django.utils.translation import gettext as _

from reins.core.errors import Denied
from tenants import grants
from tenants.models import ApiKey, Member, Tenant
from tenants.roles import BY_ROLE, BY_SCOPE, PEOPLE_ONLY, Permission, Role, Scope, union

EVERYTHING = frozenset(Permission)


@dataclass
class Actor:
    tenant: Tenant
    name: str
    permissions: frozenset[Permission]  # held over the whole tenant
    ceiling: frozenset[Permission] = EVERYTHING  # what a key's scopes leave of those, and of grants
    member: Member | None = None
    key: ApiKey | None = None

    @classmethod
    def of(cls, member: Member, key: ApiKey | None = None) -> Self:
        permissions = union(BY_ROLE, member.roles)
        ceiling = union(BY_SCOPE, key.scopes) if key and key.scopes else EVERYTHING
        if set(member.roles) <= {Role.AUDITOR}:
            ceiling &= permissions  # an auditor changes nothing, whatever is shared with everyone
        if member.is_service:
            ceiling -= PEOPLE_ONLY
            if key and Scope.END_USER in key.scopes:
                permissions |= {Permission.ACT_FOR_CUSTOMERS}
        return cls(member.tenant, member.name, permissions & ceiling, ceiling, member, key)

    @classmethod
    def system(cls, tenant: Tenant, name: str) -> Self:
        """A command or job of the platform itself."""
        return cls(tenant, name, EVERYTHING)

    def refreshed(self) -> "Actor | None":
        """This actor as things stand now, or None once their access has ended."""
        if self.member is None:
            return self
        member = Member.objects.current().select_related("tenant", "user").filter(pk=self.member.pk).first()
        if member is None or (self.key and not ApiKey.objects.usable().filter(pk=self.key.pk).exists()):
            return None
        return Actor.of(member, self.key)

    @cached_property
    def _grants(self) -> dict[str, set[UUID]]:
        return grants.held_by(self.member) if self.member else {}

    def granted(self, *permissions: Permission) -> set[UUID]:
        """The objects and projects on which the actor was granted any of these."""
        return set().union(*(self._grants.get(each, ()) for each in permissions if each in self.ceiling))

    def can(self, permission: Permission, on: Model | None = None) -> bool:
        if permission in self.permissions:
            return True
        return on is not None and not self.granted(permission).isdisjoint((on.pk, getattr(on, "project_id", None)))

    def may(self, *permissions: Permission, path: str = "") -> Q:
        """`can` as a filter, for any of the permissions. `path` leads to the shared object, as in `agent__`."""
        if not self.permissions.isdisjoint(permissions):
            return ~Q(pk__in=())
        ids = self.granted(*permissions)
        return Q(**{f"{path}pk__in": ids}) | Q(**{f"{path}project__in": ids})

    def require(self, permission: Permission, on: Model | None = None) -> None:
        if not self.can(permission, on):
            holder = _("This key's scopes") if self.key and self.key.scopes else _("Your roles")
            message = _("%(holder)s do not allow you to %(do)s.") % {"holder": holder, "do": permission.label}
            if permission == Permission.USE_AGENT and permission in self.ceiling:
                message = _("This agent has not been shared with you. Ask whoever edits it.")
            raise Denied(message, permission=permission, subject=on)

    @property
    def is_alone(self) -> bool:
        """The tenant has never had a second person, so one may decide their own requests."""
        return Member.objects.filter(is_service=False).count() == 1

    def is_behind(self, requester: Member | None) -> bool:
        """Whether a request is the actor's own, made by any key or account of theirs."""
        return bool(self.member and requester and self.member.pk in (requester.pk, *requester.keyholders))

    def require_second_person(self, requester: Member | None, subject: Model) -> bool:
        """Refuse a decision on the actor's own request. True if it passes only because they have always been alone."""
        if not self.is_behind(requester):
            return False
        if not self.is_alone:
            raise Denied(_("Nobody decides their own request. Ask a colleague."), subject=subject)
        return True
