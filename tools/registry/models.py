from typing import Self

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from tenants.actors import Actor
from tenants.models import Environment, GroupGrant, Member, Project, Shareable, TenantQuerySet, UserGrant
from tenants.models.grants import TOOL_GRANTS, as_meta
from tenants.resources.models import Resource, Version
from tenants.roles import Permission
from tools.registry.spec import ToolSpec


class ToolQuerySet(TenantQuerySet["Tool"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(actor.may(*TOOL_GRANTS))


class Tool(Shareable, Resource):
    project = models.ForeignKey(Project, models.PROTECT, null=True, blank=True, related_name="tools")
    disabled_reason = models.CharField(max_length=500, blank=True)  # empty while it is enabled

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

    mutable = ("status", "decided_by", "decided_at")
    spec_type = ToolSpec
    spec: ToolSpec
    objects = ToolVersionQuerySet.as_manager()  # type: ignore[misc]

    def obstacle(self, environment: str | None, member: Member | None) -> str | None:
        """Why the member may not use this version there, if so."""
        names = {"tool": self, "reason": self.resource.disabled_reason}
        if self.resource.disabled_reason:
            return _("%(tool)s is disabled: %(reason)s") % names
        if self.status == self.Status.REJECTED:
            return _("%(tool)s was rejected by an operator.") % names
        own_draft = environment == Environment.DEV and member and member.pk == self.author_id and not self.spec.writes
        if self.status == self.Status.APPROVED or own_draft:
            return None
        return _("%(tool)s is not approved yet. Ask an operator to approve it.") % names
