"""Who can do what, and why: `Actor.can` with its reasons kept."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from tenants import grants
from tenants.actors import Actor
from tenants.models import Group, GroupMember, Member, Project
from tenants.roles import BY_ROLE, Permission, Role

# Powers over an object that only a role gives.
BY_ROLE_ONLY = {
    "agent": (Permission.DECIDE_CALLS, Permission.RECOVER_RUNS),
    "tool": (Permission.APPROVE_TOOLS, Permission.DISABLE),
}


@dataclass(frozen=True)
class Reason:
    """A role; or else a grant, which may have come through a group, a project, or both."""

    role: str | None = None
    group: Group | None = None
    project: Project | None = None

    def __str__(self) -> str:
        if self.role:
            return _("%(role)s role") % {"role": Role(self.role).label}
        names = {"group": self.group, "project": self.project}
        if self.project:
            return (_("Group %(group)s, on project %(project)s") if self.group else _("Project %(project)s")) % names
        return _("Group %(group)s") % names if self.group else _("Shared directly")


@dataclass(frozen=True)
class Access:
    member: Member
    on: Any
    reasons: dict[Permission, list[Reason]]  # holds only what the member may do

    @property
    def by_reason(self) -> list[tuple[Reason, list[Permission]]]:
        found = defaultdict(list)
        for permission, reasons in self.reasons.items():
            for reason in reasons:
                found[reason].append(permission)
        return list(found.items())


@dataclass(frozen=True)
class Share:
    holder: grants.Holder
    on: Any
    permissions: list[Permission]


def shares(found: Iterable[grants.Grant]) -> list[Share]:
    held = defaultdict(set)
    for grant in found:
        held[grant.holder, grant.on].add(grant.permission)
    listed = [Share(who, on, [each for each in on.grantable if each in them]) for (who, on), them in held.items()]
    return sorted(listed, key=lambda share: (str(share.on), isinstance(share.holder, Member), share.holder.name))


def permissions_on(obj: Any) -> tuple[Permission, ...]:
    return (*obj.grantable, *BY_ROLE_ONLY.get(obj._meta.model_name, ()))


def _explain(member: Member, obj: Any, reaching: Iterable[grants.Grant], roles: Sequence[str]) -> Access:
    found = defaultdict(list)
    for role in roles:
        for permission in BY_ROLE[role]:
            found[permission].append(Reason(role=role))
    for grant in reaching:
        group = grant.holder if isinstance(grant.holder, Group) else None
        found[grant.permission].append(Reason(group=group, project=None if grant.on == obj else grant.on))
    ceiling = Actor.of(member).ceiling
    return Access(member, obj, {each: found[each] for each in permissions_on(obj) if each in ceiling and found[each]})


def audience(obj: Any, actor: Actor) -> QuerySet[Member]:
    """Whose access the actor may see. Whoever shares an object has to know who there is."""
    members = Member.objects.current().select_related("tenant", "user")
    return members if actor.can(obj.share_permission, obj) else members.visible_to(actor)


def to_object(obj: Any, members: Sequence[Member]) -> list[Access]:
    project = getattr(obj, "project", None)
    by_holder = defaultdict(list)
    for grant in [*grants.on(obj), *(grants.on(project) if project else ())]:
        by_holder[grant.holder].append(grant)
    groups = {holder.pk: holder for holder in by_holder if isinstance(holder, Group)}
    joined = defaultdict(list)
    for member_id, group_id in GroupMember.objects.filter(group__in=groups).values_list("member", "group"):
        joined[member_id].append(groups[group_id])
    everyone = [group for group in groups.values() if group.is_everyone]
    explained = []
    for member in members:
        holders: list[grants.Holder] = [member, *joined[member.pk], *(() if member.is_service else everyone)]
        explained.append(_explain(member, obj, [each for who in holders for each in by_holder[who]], member.roles))
    return explained


def of_member(member: Member) -> list[Access]:
    """What grants add to the member's roles, object by object."""
    by_object = defaultdict(list)
    for grant in grants.reaching(member):
        by_object[grant.on].append(grant)
    explained = [_explain(member, obj, reaching, ()) for obj, reaching in by_object.items()]
    return sorted((each for each in explained if each.reasons), key=lambda each: str(each.on))


def by_role(member: Member) -> dict[Permission, list[Reason]]:
    """What the member may do anywhere in the tenant."""
    held = Actor.of(member).permissions
    return {
        permission: [Reason(role=role) for role in member.roles if permission in BY_ROLE[role]]
        for permission in Permission
        if permission in held
    }
