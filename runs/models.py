from typing import Self
from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from agents.models import Agent, AgentVersion
from reins.core.db.fields import MONEY
from tenants.actors import Actor
from tenants.grants import groups_of
from tenants.models import ApiKey, Environment, Group, Member, Tenant, TenantModel, TenantQuerySet
from tenants.roles import Permission
from tools.registry.models import Tool, ToolVersion


class Status(models.TextChoices):
    QUEUED = "QUEUED", _("Queued")
    RUNNING = "RUNNING", _("Running")
    WAITING_TOOL = "WAITING_TOOL", _("Waiting for a tool")
    WAITING_USER = "WAITING_USER", _("Waiting for a person")
    PAUSED = "PAUSED", _("Paused")
    SUCCEEDED = "SUCCEEDED", _("Succeeded")
    FAILED = "FAILED", _("Failed")
    CANCELLED = "CANCELLED", _("Cancelled")
    BUDGET_EXHAUSTED = "BUDGET_EXHAUSTED", _("Out of budget")


ENDED = (Status.SUCCEEDED, Status.FAILED, Status.CANCELLED, Status.BUDGET_EXHAUSTED)


# Only Reins sets this key. A shadow runs under a real requester's permissions, but its answer is not for them.
REHEARSAL = "rehearsal"
SHADOW = models.Q(metadata__contains={REHEARSAL: "shadow"})


class ConversationQuerySet(TenantQuerySet["Conversation"]):
    def visible_to(self, actor: Actor) -> Self:
        shadows = Run.objects.filter(SHADOW, conversation=models.OuterRef("pk"))
        return self.filter(~models.Exists(shadows), requester=actor.member)


class Conversation(TenantModel):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    environment = models.CharField(max_length=8, choices=Environment)
    requester = models.ForeignKey(Member, models.PROTECT, related_name="+")
    end_user_digest = models.CharField(max_length=64, blank=True)

    mutable = ()
    objects = ConversationQuerySet.as_manager()  # type: ignore[misc]


def _assigned_to(actor: Actor) -> models.Q:
    """The approvals that name the actor, or a group of theirs."""
    if actor.member is None or not actor.can(Permission.DECIDE_ASSIGNED):
        return models.Q(pk__in=())
    groups = groups_of(actor.member).values_list("name", flat=True)
    return models.Q(approvers__overlap=[actor.member.user.email, *(name.lower() for name in groups)])


class RunQuerySet(TenantQuerySet["Run"]):
    def visible_to(self, actor: Actor) -> Self:
        if actor.can(Permission.VIEW_RUNS):
            return self
        assigned = models.Q(pk__in=Approval.objects.filter(_assigned_to(actor)).values("run"))
        own = models.Q(requester=actor.member) & ~SHADOW
        return self.filter(own | actor.may(Permission.VIEW_RUNS, path="agent__") | assigned)


class Run(TenantModel):
    """The schedule, and a view of the events for queries. All its text is masked."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, editable=False, related_name="+", db_index=False)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="runs", db_index=False)
    version = models.ForeignKey(AgentVersion, models.PROTECT, related_name="runs", db_index=False)
    environment = models.CharField(max_length=8, choices=Environment)
    conversation = models.ForeignKey(Conversation, models.PROTECT, related_name="runs")
    follows = models.BooleanField(default=False)  # the conversation has earlier runs
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children", db_index=False)
    root = models.ForeignKey("self", models.PROTECT, null=True, related_name="descendants", db_index=False)
    requester = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    key = models.ForeignKey(ApiKey, models.PROTECT, null=True, related_name="+", db_index=False)
    end_user = models.CharField(max_length=300, blank=True)
    metadata = models.JSONField(default=dict)
    summary = models.CharField(max_length=300, blank=True)
    idempotency_digest = models.CharField(max_length=64, blank=True)
    request_digest = models.CharField(max_length=64, blank=True)

    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    seq = models.PositiveIntegerField(default=0)  # of the latest event
    cost_usd = models.DecimalField(**MONEY, default=0)
    reserved_usd = models.DecimalField(**MONEY, default=0)
    tokens = models.BigIntegerField(default=0)
    error = models.TextField(blank=True)  # why it ended badly, or why it is held
    error_class = models.CharField(max_length=16, blank=True)
    dead_letter = models.BooleanField(default=False)  # it failed when its retries ran out, and can be continued
    claimed_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    purged_at = models.DateTimeField(null=True)  # its originals are gone
    erased_at = models.DateTimeField(null=True)  # and so is its masked text

    fence = models.PositiveIntegerField(default=0)
    lease_until = models.DateTimeField(null=True)
    wake_at = models.DateTimeField(null=True)  # when the sweeper sends for a worker, unless one holds the lease

    mutable = (
        *("status", "seq", "cost_usd", "reserved_usd", "tokens", "error", "error_class", "dead_letter"),
        *("claimed_at", "finished_at", "fence", "lease_until", "wake_at"),
    )
    objects = RunQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        # No index covers a column that every step changes, so those updates stay within their page.
        indexes = [
            models.Index(fields=["tenant", "agent", "id"], name="run_by_agent"),
            models.Index(fields=["tenant", "requester", "id"], name="run_by_requester"),
            models.Index(fields=["tenant", "finished_at"], name="run_to_purge", condition=models.Q(purged_at=None)),
            models.Index(fields=["root"], name="run_by_root", condition=models.Q(root__isnull=False)),
            models.Index(
                fields=["tenant", "id"], name="run_held", condition=~models.Q(error="") & models.Q(finished_at=None)
            ),
            models.Index(
                fields=["tenant", "id"], name="run_dead_letter", condition=models.Q(dead_letter=True, purged_at=None)
            ),
            models.Index(fields=["wake_at"], name="run_due", condition=models.Q(wake_at__isnull=False)),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "requester", "idempotency_digest"],
                name="run_once",
                condition=~models.Q(idempotency_digest=""),
            )
        ]

    def __str__(self) -> str:
        return f"run {self.pk.hex[-8:]}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def has_ended(self) -> bool:
        return self.status in ENDED

    @property
    def can_continue(self) -> bool:
        resumable = self.dead_letter or self.status == Status.BUDGET_EXHAUSTED
        return resumable and self.purged_at is None and self.parent_id is None

    def is_own(self, actor: Actor) -> bool:
        requested = actor.member is not None and actor.member.pk == self.requester_id
        return requested and self.metadata.get(REHEARSAL) != "shadow"


class RunPart(models.Model):
    """Written at every step, so it has no index or constraint beyond its key and its composite foreign key."""

    pk = models.CompositePrimaryKey("tenant", "run", "seq")
    tenant = models.ForeignKey(Tenant, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    run = models.ForeignKey(Run, models.DO_NOTHING, related_name="%(class)ss", db_index=False, db_constraint=False)
    seq = models.PositiveIntegerField()

    mutable = ()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.run_id}/{self.seq}"


class Event(RunPart):
    type = models.CharField(max_length=32)
    at = models.DateTimeField()
    data = models.JSONField()  # masked
    digest = models.CharField(max_length=64, blank=True)  # the keyed hash of its original, if it has one


class Original(RunPart):
    """An event's private fields, encrypted. Deleting it leaves the summary, the hash and the cost."""

    sealed = models.BinaryField()


class Tag(TenantModel):
    """The keyed hash of a run's end user or of a metadata value, for finding the run by it."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="tags")
    digest = models.CharField(max_length=64)

    mutable = ()

    class Meta:
        indexes = [models.Index(fields=["tenant", "digest"], name="tag_digest")]


class ApprovalQuerySet(TenantQuerySet["Approval"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(run__in=Run.objects.visible_to(actor))

    def addressed_to(self, actor: Actor) -> Self:
        """Those that wait on the actor's role, whether or not the request is their own."""
        requester = models.Q(confirm=Approval.Confirm.REQUESTER)
        staff = ~models.Q(pk__in=()) if actor.can(Permission.DECIDE_CALLS) else _assigned_to(actor)
        return self.filter((requester & models.Q(run__requester=actor.member)) | (~requester & staff))


class Approval(TenantModel):
    """Opened by the step that appends `approval.requested`."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Pending")
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")
        EDITED = "edited", _("Edited")
        EXPIRED = "expired", _("Expired")
        CANCELLED = "cancelled", _("Cancelled")

    class Confirm(models.TextChoices):
        REQUESTER = "requester", _("the requester")
        OPERATOR = "operator", _("an operator")
        TWO_OPERATORS = "two_operators", _("two operators")

    run = models.ForeignKey(Run, models.PROTECT, related_name="approvals")
    call = models.PositiveIntegerField()  # the number of the event that asked for the call
    source = models.PositiveIntegerField(null=True)  # and of the edit that holds its arguments instead, if any
    tool_version = models.ForeignKey(ToolVersion, models.PROTECT, null=True, related_name="+", db_index=False)
    hash = models.CharField(max_length=64)
    confirm = models.CharField(max_length=16, choices=Confirm)
    approvers = ArrayField(models.TextField(), default=list)
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    endorsed_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)  # first of two
    decided_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    decided_at = models.DateTimeField(null=True)

    over_daily_cap = models.BooleanField(db_default=False)
    claimed_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    escalate_at = models.DateTimeField(null=True)  # until it has been
    escalated_at = models.DateTimeField(null=True)
    expire_at = models.DateTimeField(null=True)
    notified = ArrayField(models.UUIDField(), db_default=[])  # the members who have been mailed

    mutable = (
        *("status", "endorsed_by", "decided_by", "decided_at"),
        *("approvers", "claimed_by", "escalate_at", "escalated_at", "notified"),
    )
    objects = ApprovalQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "status", "id"], name="approval_queue"),
            models.Index(fields=["expire_at"], name="approval_waiting", condition=models.Q(status="pending")),
        ]

    def __str__(self) -> str:
        return f"{self.tool_version or 'question'} in {self.run}"

    def get_absolute_url(self) -> str:
        return reverse("approval", args=[self.pk])

    @property
    def arguments_at(self) -> tuple[UUID, int]:
        return self.run_id, self.source or self.call


class Stake(TenantModel):
    """A call's share of a daily cap, and its claim to be the only such write. See runs/sql/tools.sql."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="+")
    call = models.PositiveIntegerField()
    tool = models.ForeignKey(Tool, models.PROTECT, related_name="+", db_index=False)
    environment = models.CharField(max_length=8, choices=Environment)
    sameness = models.CharField(max_length=64, blank=True)  # the keyed hash of its `unique_by` arguments
    person = models.CharField(max_length=64)  # the keyed hash of the end user, or else of the requester
    cap = models.TextField(blank=True)
    weight = models.DecimalField(max_digits=30, decimal_places=10)
    sent = models.BooleanField()
    released = models.BooleanField()  # it certainly did not happen

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "sameness"], name="stake_twins", condition=~models.Q(sameness="")),
            models.Index(fields=["tenant", "tool", "created_at"], name="stake_of_day"),
        ]


class ScopeGrant(TenantModel):
    """Lets a member or a group call the tools that require a scope."""

    scope = models.CharField(max_length=100)
    member = models.ForeignKey(Member, models.CASCADE, null=True, related_name="+")
    group = models.ForeignKey(Group, models.CASCADE, null=True, related_name="+")
    for_end_users = models.BooleanField(default=False)  # in the runs that they start for an end user, and only those

    view_permission = Permission.VIEW_MEMBERS

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "scope", "member", "group", "for_end_users"], name="scope_once", nulls_distinct=False
            ),
            models.CheckConstraint(condition=models.Q(member=None) ^ models.Q(group=None), name="scope_one_holder"),
        ]

    def __str__(self) -> str:
        return f"{self.scope} for {self.member or self.group}"


class NoticePreference(TenantModel):
    class Mode(models.TextChoices):
        EACH = "each", _("As calls arrive")
        DIGEST = "digest", _("An hourly digest")
        OFF = "off", _("Never")

    member = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    mode = models.CharField(max_length=8, choices=Mode, default=Mode.EACH)
    mailed_at = models.DateTimeField(null=True)

    mutable = ("mode", "mailed_at")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "member"], name="notice_preference_once")]
