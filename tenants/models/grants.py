"""guardian's direct foreign key tables, with a tenant on every row. Read and write them through tenants.grants."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

from django.db import models
from django.urls import reverse
from guardian.managers import GroupObjectPermissionManager, UserObjectPermissionManager
from guardian.models import GroupObjectPermissionBase, UserObjectPermissionBase
from simple_history.models import HistoricalRecords

from tenants.models.base import TenantModel, TenantQuerySet
from tenants.models.people import Group
from tenants.roles import Permission

if TYPE_CHECKING:
    from tenants.actors import Actor

AGENT_GRANTS = (
    Permission.USE_AGENT,
    Permission.VIEW_AGENT,
    Permission.VIEW_RUNS,
    Permission.READ_PROMPT,
    Permission.TEST_AGENT,
    Permission.REPLAY_RUNS,
    Permission.EDIT_AGENT,
    Permission.RELEASE_AGENT,
)
TOOL_GRANTS = (Permission.VIEW_TOOL, Permission.EDIT_TOOL)
KNOWLEDGE_GRANTS = (Permission.VIEW_KNOWLEDGE, Permission.EDIT_KNOWLEDGE)


def as_meta(permissions: tuple[Permission, ...]) -> list[tuple[str, Any]]:
    return [(permission.value, permission.name) for permission in permissions]


class Shareable:
    """A model whose grant tables point back at it as `user_grants` and `group_grants`."""

    grantable: ClassVar[tuple[Permission, ...]]
    share_permission: ClassVar[Permission]


class UserGrant(TenantModel, UserObjectPermissionBase):
    objects = UserObjectPermissionManager()  # type: ignore[misc]

    class Meta:
        abstract = True
        unique_together = ["tenant", "user", "permission", "content_object"]


class GroupGrant(TenantModel, GroupObjectPermissionBase):
    # The tenant's own groups, not Django's global ones.
    group = models.ForeignKey(Group, models.CASCADE)  # type: ignore[assignment]

    objects = GroupObjectPermissionManager()  # type: ignore[misc]

    class Meta:
        abstract = True
        unique_together = ["tenant", "group", "permission", "content_object"]


class ProjectQuerySet(TenantQuerySet["Project"]):
    def visible_to(self, actor: "Actor") -> Self:
        return self if actor.can(Permission.VIEW_AGENT) else self.filter(pk__in=actor.granted(*Project.grantable))


class Project(Shareable, TenantModel):
    """An application or team. A grant on it covers all its agents and tools."""

    name = models.CharField(max_length=64)
    description = models.CharField(max_length=500, blank=True)

    grantable = AGENT_GRANTS + TOOL_GRANTS + KNOWLEDGE_GRANTS
    share_permission = Permission.MANAGE_MEMBERS
    view_permission = Permission.VIEW_AGENT
    objects = ProjectQuerySet.as_manager()  # type: ignore[misc]
    history = HistoricalRecords()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="project_name_once")]
        permissions = as_meta(AGENT_GRANTS + TOOL_GRANTS + KNOWLEDGE_GRANTS)

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("project", args=[self.pk])


class ProjectUserGrant(UserGrant):
    content_object = models.ForeignKey(Project, models.CASCADE, related_name="user_grants")


class ProjectGroupGrant(GroupGrant):
    content_object = models.ForeignKey(Project, models.CASCADE, related_name="group_grants")
