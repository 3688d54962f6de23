"""The ledger names agents and runs by plain ids, since they belong to higher layers."""

from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from typing import ClassVar

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from reins.core.db.fields import MONEY, new_id
from reins.core.specs import parse
from tenants.budgets.spec import Policy
from tenants.models import Tenant, TenantModel, TenantQuerySet
from tenants.roles import Permission


class Kind(models.TextChoices):
    MODEL = "model", _("Model call")
    EMBEDDING = "embedding", _("Embedding")
    RERANK = "rerank", _("Rerank")
    TEST = "test", _("Connection test")
    TOOL = "tool", _("Tool call")
    APPROVAL = "approval", _("Approval")
    STORAGE = "storage", _("Storage")


class Budget(TenantModel):
    class Scope(models.TextChoices):
        TENANT = "tenant", _("The whole tenant")
        PROJECT = "project", _("A project")
        AGENT = "agent", _("An agent")
        VERSION = "version", _("A version of an agent")

    class Period(models.TextChoices):
        DAY = "day", _("per day")
        MONTH = "month", _("per month")
        TOTAL = "total", _("in total")

    name = models.CharField(max_length=64)
    scope = models.CharField(max_length=8, choices=Scope)
    target_id = models.UUIDField(null=True)  # none: each project, agent or version that has no budget of its own
    target = models.CharField(max_length=100, blank=True)
    period = models.CharField(max_length=8, choices=Period)
    limit_usd = models.DecimalField(**MONEY, null=True)
    limit_tokens = models.BigIntegerField(null=True)
    alert = models.BooleanField(default=True)
    near = models.JSONField(default=dict)

    kind = "Budget"
    view_permission = Permission.VIEW_RUNS
    history = HistoricalRecords()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="budget_name_once")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("budget", args=[self.pk])

    @cached_property
    def policy(self) -> Policy:
        return parse(self.near, Policy)

    def span(self, day: date) -> tuple[date, date]:
        """The first and last day of the period around `day`, as `reins_counter` has them."""
        if self.period == self.Period.MONTH:
            first = day.replace(day=1)
            return first, (first + timedelta(31)).replace(day=1) - timedelta(1)
        return (day, day) if self.period == self.Period.DAY else (date.min, date.max)

    def share(self, usd: Decimal, tokens: int) -> Decimal:
        """How much of the tighter limit this is. A limit of zero is always used up."""
        pairs = ((usd, self.limit_usd), (tokens, self.limit_tokens))
        return max(Decimal(used) / limit if limit else Decimal(1) for used, limit in pairs if limit is not None)


class Alert(TenantModel):
    """A budget passed its threshold in one period."""

    budget = models.ForeignKey(Budget, models.CASCADE, related_name="alerts", db_index=False)
    target_id = models.UUIDField()
    starts = models.DateField()

    view_permission = Permission.VIEW_RUNS

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "budget", "target_id", "starts"], name="alert_once")]


class Price(TenantModel):
    """Of one call of the named tool, one decision by a person, or one gigabyte stored for a day."""

    KINDS = [(each.value, each.label) for each in (Kind.TOOL, Kind.APPROVAL, Kind.STORAGE)]

    kind = models.CharField(max_length=16, choices=KINDS)
    tool = models.CharField(max_length=64, blank=True)
    usd = models.DecimalField(**MONEY)
    number = models.PositiveIntegerField(default=1)

    mutable = ("usd", "number")
    view_permission = Permission.VIEW_RUNS
    history = HistoricalRecords()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "kind", "tool"], name="price_once")]

    def __str__(self) -> str:
        return f"{self.tool or self.kind}#{self.number}"


class Booked(models.Model):
    """Written within steps, so it has no foreign key and few indexes."""

    tenant = models.ForeignKey(Tenant, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)

    view_permission: ClassVar[Permission] = Permission.VIEW_RUNS
    objects = TenantQuerySet.as_manager()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} {self.pk}"


class Attributed(Booked):
    day = models.DateField()  # in UTC. A call belongs to the day on which it started.
    project_id = models.UUIDField(null=True)
    project = models.TextField(blank=True)
    agent_id = models.UUIDField(null=True)
    agent = models.TextField(blank=True)
    version_id = models.UUIDField(null=True)
    version = models.TextField(blank=True)
    node = models.TextField(blank=True)
    subject = models.TextField(blank=True)  # the model, the tool, or what is stored

    class Meta:
        abstract = True


class Line(Attributed):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    created_at = models.DateTimeField()
    kind = models.CharField(max_length=16, choices=Kind)
    run_id = models.UUIDField(null=True)
    environment = models.TextField(blank=True)
    attempt = models.IntegerField()
    user = models.TextField(blank=True)  # masked
    user_key = models.TextField(blank=True)  # a member's id, or an end user's keyed digest
    input_tokens = models.BigIntegerField()  # includes the cached ones
    output_tokens = models.BigIntegerField()  # includes the reasoning ones
    cache_read_tokens = models.BigIntegerField()
    cache_write_tokens = models.BigIntegerField()
    reasoning_tokens = models.BigIntegerField()
    stored_bytes = models.BigIntegerField()
    cost_usd = models.DecimalField(**MONEY)
    saved_usd = models.JSONField(null=True)  # by kind of saving
    price_version = models.TextField(blank=True)
    estimated = models.BooleanField()
    once = models.UUIDField(null=True)  # for what may be reported twice

    mutable = ()

    class Meta:
        verbose_name = _("ledger line")
        indexes = [models.Index(fields=["tenant", "day", "id"], name="line_by_day")]
        constraints = [
            models.UniqueConstraint(fields=["tenant", "once"], name="line_once", condition=models.Q(once__isnull=False))
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}"


class Reservation(Attributed):
    """The most that a model call under way can use. For one outside a step, see `holds`."""

    pk = models.CompositePrimaryKey("tenant", "run_id", "call")
    run_id = models.UUIDField()
    call = models.IntegerField()
    attempt = models.IntegerField()
    usd = models.DecimalField(**MONEY)
    tokens = models.BigIntegerField()


class Tally(Attributed):
    """The ledger summed by day and step. A row of the kind `saving` names a saving in `subject`."""

    SAVING = "saving"

    kind = models.CharField(max_length=16)
    calls = models.BigIntegerField()
    tokens = models.BigIntegerField()
    cost_usd = models.DecimalField(**MONEY)
    estimated_usd = models.DecimalField(**MONEY)
    saved_usd = models.DecimalField(**MONEY)

    mutable = ("calls", "tokens", "cost_usd", "estimated_usd", "saved_usd")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "day", "version_id", "node", "kind", "subject", "agent_id", "project_id"],
                name="tally_once",
                nulls_distinct=False,
            )
        ]


class UserTally(Booked):
    """Apart from `Tally`, whose rows many end users would multiply."""

    day = models.DateField()
    agent = models.TextField(blank=True)
    user_key = models.TextField(blank=True)
    user = models.TextField(blank=True)
    calls = models.BigIntegerField()
    tokens = models.BigIntegerField()
    cost_usd = models.DecimalField(**MONEY)

    mutable = ("calls", "tokens", "cost_usd")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "day", "user_key", "agent"], name="user_tally_once")]


class Counter(Booked):
    """What one tenant, project, agent or version has used in one period. Made when a budget first asks."""

    pk = models.CompositePrimaryKey("tenant", "target_id", "ends", "starts")
    target_id = models.UUIDField()
    starts = models.DateField()
    ends = models.DateField()
    spent_usd = models.DecimalField(**MONEY)
    spent_tokens = models.BigIntegerField()
    reserved_usd = models.DecimalField(**MONEY)
    reserved_tokens = models.BigIntegerField()

    mutable = ("spent_usd", "spent_tokens", "reserved_usd", "reserved_tokens")
