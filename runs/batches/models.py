from typing import Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from agents.models import Agent
from runs.models import Run
from tenants.actors import Actor
from tenants.models import ApiKey, Environment, Member, Tenant, TenantModel, TenantQuerySet
from tenants.roles import Permission

MOST_AT_ONCE = 100_000


class Capacity(models.Model):
    """A platform operator's own configuration, like a quota. `reins_tenant_limit` has the same default."""

    applies_to = models.OneToOneField(
        Tenant, models.PROTECT, primary_key=True, related_name="+", verbose_name=_("tenant")
    )
    runs_at_once = models.PositiveIntegerField(
        _("runs at once"),
        default=100,
        validators=[MinValueValidator(1), MaxValueValidator(MOST_AT_ONCE)],
        help_text=_("Runs that hold a worker. Further ones wait their turn."),
    )
    is_key = models.BooleanField(
        _("key tenant"), default=False, help_text=_("Its interactive runs go first, and may use reserved threads.")
    )

    history = HistoricalRecords()

    class Meta:
        verbose_name_plural = _("capacities")

    def __str__(self) -> str:
        return str(self.applies_to)


class AgentLimit(TenantModel):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    runs_at_once = models.PositiveIntegerField(null=True)

    mutable = ("runs_at_once",)
    view_permission = Permission.VIEW_AGENT

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "agent"], name="agent_limit_once")]


class Seat(models.Model):
    """A run that holds a worker, or waits for room to. Written at every claim, so it has no foreign keys."""

    pk = models.CompositePrimaryKey("tenant", "run_id")
    tenant = models.ForeignKey(Tenant, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    run_id = models.UUIDField()
    agent_id = models.UUIDField()
    lane = models.CharField(max_length=16)
    waiting_since = models.DateTimeField(null=True)
    offered_until = models.DateTimeField(null=True)  # room is kept for it while its message travels

    class Meta:
        indexes = [
            models.Index(
                fields=["tenant", "agent_id"],
                name="seat_taken",
                condition=models.Q(waiting_since=None) | models.Q(offered_until__isnull=False),
            ),
            models.Index(
                fields=["tenant", "agent_id", "-lane", "waiting_since"],
                name="seat_waiting",
                condition=models.Q(waiting_since__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return str(self.run_id)


class Background(TenantModel):
    """Puts a run, and the agents that it calls, in the batch lane. Create it in the transaction that opens the run."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="+", db_index=False)

    mutable = ()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "run"], name="background_once")]


class BatchQuerySet(TenantQuerySet["Batch"]):
    def visible_to(self, actor: Actor) -> Self:
        started = ~models.Q(status=Batch.Status.DRAFT)
        return self.filter(
            models.Q(requester=actor.member) | (started & actor.may(Permission.VIEW_RUNS, path="agent__"))
        )


class Batch(TenantModel):
    class Status(models.TextChoices):
        DRAFT = "draft", _("Not started")
        RUNNING = "running", _("Running")
        FINISHED = "finished", _("Finished")
        CANCELLED = "cancelled", _("Cancelled")

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    environment = models.CharField(max_length=8, choices=Environment)
    requester = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    key = models.ForeignKey(ApiKey, models.PROTECT, null=True, related_name="+", db_index=False)
    name = models.CharField(max_length=300)  # of the file, masked
    status = models.CharField(max_length=16, choices=Status, default=Status.DRAFT)
    total = models.PositiveIntegerField()
    sealed = models.BinaryField(null=True)  # the table, encrypted, until it starts
    error = models.TextField(blank=True)  # why it stopped by itself, or is waiting

    mutable = ("status", "sealed", "error")
    objects = BatchQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        indexes = [
            models.Index(fields=["status"], name="batch_open", condition=models.Q(status__in=["draft", "running"]))
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("batch", args=[self.pk])

    def is_own(self, actor: Actor) -> bool:
        return actor.member is not None and actor.member.pk == self.requester_id


class Row(TenantModel):
    batch = models.ForeignKey(Batch, models.PROTECT, related_name="rows", db_index=False)
    number = models.PositiveIntegerField()  # as in the file
    sealed = models.BinaryField(null=True)  # its input, until its run has it
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+", db_index=False)
    error = models.TextField(blank=True)  # why it got no run
    is_open = models.BooleanField(default=False)  # its run had not ended when last looked at

    mutable = ("sealed", "run", "error", "is_open")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "batch", "number"], name="batch_row_once")]
        indexes = [
            models.Index(fields=["batch", "number"], name="batch_row_due", condition=models.Q(sealed__isnull=False)),
            models.Index(fields=["tenant", "batch"], name="batch_row_open", condition=models.Q(is_open=True)),
        ]
