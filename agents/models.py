from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from agents.spec import AgentSpec
from tenants.actors import Actor
from tenants.models import Environment, GroupGrant, Member, Project, Shareable, TenantModel, TenantQuerySet, UserGrant
from tenants.models.grants import AGENT_GRANTS, as_meta
from tenants.resources.models import Resource, Version
from tenants.roles import Permission
from tools.registry.models import Tool, ToolVersion

# Whoever may only use an agent learns its name and description, but nothing of its versions.
INSPECT = tuple(permission for permission in AGENT_GRANTS if permission != Permission.USE_AGENT)


def permission_to_run(environment: str) -> Permission:
    return Permission.USE_AGENT if Environment(environment).needs_release else Permission.TEST_AGENT


class AgentQuerySet(TenantQuerySet["Agent"]):
    def visible_to(self, actor: Actor) -> Self:
        released = Deployment.objects.filter(environment__in=[each for each in Environment if each.needs_release])
        usable = actor.may(Permission.USE_AGENT) & models.Q(pk__in=released.values("agent"))
        return self.filter(actor.may(*INSPECT) | usable, console_of=None)


class Agent(Shareable, Resource):
    project = models.ForeignKey(Project, models.PROTECT, null=True, blank=True, related_name="agents")
    # Set on the hidden agent whose runs are a tool's try-it console.
    console_of = models.ForeignKey(Tool, models.PROTECT, null=True, blank=True, related_name="+", db_index=False)

    kind = "Agent"
    grantable = AGENT_GRANTS
    view_permission = Permission.VIEW_AGENT
    edit_permission = share_permission = Permission.EDIT_AGENT
    objects = AgentQuerySet.as_manager()  # type: ignore[misc]
    history = HistoricalRecords()

    class Meta(Resource.Meta):
        default_permissions = ()
        permissions = as_meta(AGENT_GRANTS)

    def get_absolute_url(self) -> str:
        return reverse("tool", args=[self.console_of_id]) if self.console_of_id else reverse("agent", args=[self.pk])


class AgentUserGrant(UserGrant):
    content_object = models.ForeignKey(Agent, models.CASCADE, related_name="user_grants")


class AgentGroupGrant(GroupGrant):
    content_object = models.ForeignKey(Agent, models.CASCADE, related_name="group_grants")


class AgentVersionQuerySet(TenantQuerySet["AgentVersion"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(actor.may(*INSPECT, path="resource__"), resource__console_of=None)


class AgentVersion(Version):
    """Its document names every model and tool by version."""

    class State(models.TextChoices):
        DRAFT = "DRAFT", _("Draft")
        TESTING = "TESTING", _("Testing")
        APPROVED = "APPROVED", _("Approved")
        CANARY = "CANARY", _("Canary")
        ACTIVE = "ACTIVE", _("Active")
        DEPRECATED = "DEPRECATED", _("Deprecated")
        RETIRED = "RETIRED", _("Retired")

    resource = models.ForeignKey(Agent, models.PROTECT, related_name="versions")
    state = models.CharField(max_length=16, choices=State, default=State.DRAFT)
    pinned = ArrayField(models.UUIDField())  # the ids of those versions

    mutable = ("state",)
    spec_type = AgentSpec
    spec: AgentSpec
    objects = AgentVersionQuerySet.as_manager()  # type: ignore[misc]

    def document_for(self, actor: Actor) -> dict[str, object]:
        """Without its prompts and templates, unless the actor may read them."""
        if actor.can(Permission.READ_PROMPT, self.resource) or actor.can(Permission.EDIT_AGENT, self.resource):
            return dict(self.document)
        return {key: value for key, value in self.document.items() if key not in ("prompt", "flow")}


class DeploymentQuerySet(TenantQuerySet["Deployment"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(agent__in=Agent.objects.visible_to(actor))


class Deployment(TenantModel):
    """The version that new runs of an agent get in one environment."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="deployments")
    environment = models.CharField(max_length=8, choices=Environment)
    version = models.ForeignKey(AgentVersion, models.PROTECT, related_name="deployments")
    canary = models.ForeignKey(AgentVersion, models.PROTECT, null=True, related_name="+", db_index=False)
    is_blocked = models.BooleanField(default=False)  # by the drift check

    objects = DeploymentQuerySet.as_manager()  # type: ignore[misc]
    history = HistoricalRecords()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "agent", "environment"], name="deployment_once")]

    def __str__(self) -> str:
        return f"{self.version} in {self.environment}"


class WriteGrantQuerySet(TenantQuerySet["WriteGrant"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(actor.may(*INSPECT, path="agent__"))


class WriteGrant(TenantModel):
    """An agent's leave to call one version of a write tool in staging and prod."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Requested")
        GRANTED = "granted", _("Granted")
        REJECTED = "rejected", _("Rejected")
        REVOKED = "revoked", _("Revoked")

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="write_grants")
    tool_version = models.ForeignKey(ToolVersion, models.PROTECT, related_name="+")
    status = models.CharField(max_length=8, choices=Status, default=Status.PENDING)
    requester = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    reason = models.CharField(max_length=500, blank=True)  # of the request, or of its refusal
    decided_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    decided_at = models.DateTimeField(null=True)

    mutable = ("status", "requester", "reason", "decided_by", "decided_at")
    objects = WriteGrantQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "agent", "tool_version"], name="write_grant_once")]

    def __str__(self) -> str:
        return f"{self.tool_version} for {self.agent}"


class ToolTrialQuerySet(TenantQuerySet["ToolTrial"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(tool_version__in=ToolVersion.objects.visible_to(actor))


class ToolTrial(TenantModel):
    """A period in which a tool's version is watched beside those that it replaced on some agents."""

    tool_version = models.ForeignKey(ToolVersion, models.PROTECT, related_name="trials")
    replaced = ArrayField(models.TextField())  # references to the tool's other versions
    agent_versions = ArrayField(models.UUIDField())  # those saved for the trial
    ends_at = models.DateTimeField()
    author = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)

    mutable = ()
    objects = ToolTrialQuerySet.as_manager()  # type: ignore[misc]

    def __str__(self) -> str:
        return f"trial of {self.tool_version}"

    def get_absolute_url(self) -> str:
        return reverse("tool-trial", args=[self.pk])

    @property
    def has_ended(self) -> bool:
        return self.ends_at <= timezone.now()
