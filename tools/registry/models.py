from typing import TYPE_CHECKING, Self
from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from reins.core.db.scope import rows
from tenants.actors import Actor
from tenants.models import Environment, GroupGrant, Member, Project, Shareable, TenantModel, TenantQuerySet, UserGrant
from tenants.models.grants import TOOL_GRANTS, as_meta
from tenants.resources.models import Resource, Version
from tenants.roles import Permission
from tools.registry.spec import ToolSpec

if TYPE_CHECKING:
    from tools.registry.usage import Usage


class ToolQuerySet(TenantQuerySet["Tool"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(actor.may(*TOOL_GRANTS))


class Tool(Shareable, Resource):
    class Visibility(models.TextChoices):
        TENANT = "tenant", _("Every agent of this tenant")
        PROJECT = "project", _("The agents of its project")
        PRIVATE = "private", _("Only named agents")
        PUBLIC = "public", _("Public: other tenants may subscribe")

    project = models.ForeignKey(Project, models.PROTECT, null=True, blank=True, related_name="tools")
    disabled_reason = models.CharField(max_length=500, blank=True)  # its switch's, for lists and its history
    visibility = models.CharField(max_length=8, choices=Visibility, default=Visibility.TENANT)
    agents = ArrayField(models.CharField(max_length=64), default=list, blank=True)  # by name, while it is private
    dangerous_enabled = models.BooleanField(default=False)
    origin = models.UUIDField(null=True, blank=True, db_index=True)  # the other tenant's tool that this is a copy of
    publisher = models.CharField(max_length=100, blank=True)

    kind = "Tool"
    grantable = TOOL_GRANTS
    view_permission = Permission.VIEW_TOOL
    edit_permission = share_permission = Permission.EDIT_TOOL
    objects = ToolQuerySet.as_manager()  # type: ignore[misc]
    history = HistoricalRecords()

    class Meta(Resource.Meta):
        default_permissions = ()
        permissions = as_meta(TOOL_GRANTS)

    def get_absolute_url(self) -> str:
        return reverse("tool", args=[self.pk])

    def is_open_to(self, agent: str, project_id: UUID | None) -> bool:
        if self.visibility == self.Visibility.PROJECT:
            return project_id is not None and project_id == self.project_id
        return self.visibility != self.Visibility.PRIVATE or agent in self.agents


class ToolUserGrant(UserGrant):
    content_object = models.ForeignKey(Tool, models.CASCADE, related_name="user_grants")


class ToolGroupGrant(GroupGrant):
    content_object = models.ForeignKey(Tool, models.CASCADE, related_name="group_grants")


class ToolVersionQuerySet(TenantQuerySet["ToolVersion"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(actor.may(*TOOL_GRANTS, path="resource__"))


class ToolVersion(Version):
    class Status(models.TextChoices):
        PENDING = "pending", _("Awaiting approval")
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")

    resource = models.ForeignKey(Tool, models.PROTECT, related_name="versions")
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    decided_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    decided_at = models.DateTimeField(null=True)
    origin = models.UUIDField(null=True)  # the other tenant's version that this is a copy of

    mutable = ("status", "decided_by", "decided_at")
    spec_type = ToolSpec
    spec: ToolSpec
    usage: "Usage"  # once `usage.supply` has run
    objects = ToolVersionQuerySet.as_manager()  # type: ignore[misc]

    def get_absolute_url(self) -> str:
        return reverse("tool", args=[self.resource_id], query={"version": self.number})

    @property
    def predecessor(self) -> "ToolVersion | None":
        """The version that `compatible` speaks of: the one before, passing over any that were rejected."""
        earlier = self.resource.versions.filter(number__lt=self.number).exclude(status=self.Status.REJECTED)
        return earlier.order_by("number").last()

    def compared_with(self, number: str) -> "ToolVersion | None":
        """The version with that number, or with none given the predecessor."""
        if not number:
            return self.predecessor
        return self.resource.versions.filter(number=number).first() if number.isdecimal() and len(number) < 10 else None

    @property
    def is_withdrawn(self) -> bool:
        return bool(self.origin) and not rows("SELECT id FROM reins_published(%s)", [self.origin])

    def obstacle(self, environment: str | None, member: Member | None) -> str | None:
        """Why the member may not use this version there, if so."""
        names = {"tool": self, "reason": self.resource.disabled_reason}
        if self.resource.disabled_reason:
            return _("%(tool)s is disabled: %(reason)s") % names
        if self.status == self.Status.REJECTED:
            return _("%(tool)s was rejected by an operator.") % names
        if self.is_withdrawn:
            return _("%(tool)s has been withdrawn or disabled by its publisher.") % names
        if self.spec.effect == "dangerous" and not self.resource.dangerous_enabled:
            return _("%(tool)s is dangerous, so it is off until an owner enables it.") % names
        own_draft = environment == Environment.DEV and member and member.pk == self.author_id and not self.spec.writes
        if self.status == self.Status.APPROVED or own_draft:
            return None
        return _("%(tool)s is not approved yet. Ask an operator to approve it.") % names


class Switch(TenantModel):
    """Exists while its subject is switched off. The audit log keeps what was off before."""

    class Kind(models.TextChoices):
        TOOL = "tool", _("Tool")
        TOOL_VERSION = "tool_version", _("Tool version")
        AGENT = "agent", _("Agent")
        AGENT_VERSION = "agent_version", _("Agent version")
        MODEL = "model", _("Model")
        TENANT = "tenant", _("Whole tenant")

    kind = models.CharField(max_length=16, choices=Kind)
    subject_id = models.UUIDField()
    name = models.CharField(max_length=100)
    reason = models.CharField(max_length=500)
    by = models.CharField(max_length=300)

    view_permission = Permission.VIEW_TOOL

    class Meta:
        verbose_name_plural = "switches"
        constraints = [models.UniqueConstraint(fields=["tenant", "subject_id"], name="switch_once")]

    def __str__(self) -> str:
        return self.name
