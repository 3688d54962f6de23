from datetime import timedelta
from functools import cached_property
from typing import Self

import msgspec
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from agents.models import INSPECT, Agent, AgentVersion, Deployment
from evals.evaluations.models import Evaluation
from evals.gates.spec import Stage, Threshold
from evals.releases.rule import Progress, is_shadow
from runs.models import Run
from tenants.actors import Actor
from tenants.models import Environment, Member, TenantModel, TenantQuerySet


class Kind(models.TextChoices):
    STANDARD = "standard", _("Release")
    ROLLBACK = "rollback", _("Rollback")
    EMERGENCY = "emergency", _("Emergency override")
    INSTALLED = "installed", _("Installed without evaluation")


class Status(models.TextChoices):
    PENDING = "pending", _("Awaiting approval")
    ROLLING = "rolling", _("Rolling out")
    LIVE = "live", _("Live")
    SUPERSEDED = "superseded", _("Superseded")
    ROLLED_BACK = "rolled_back", _("Rolled back")
    REJECTED = "rejected", _("Rejected")
    WITHDRAWN = "withdrawn", _("Withdrawn")


UNDER_WAY = (Status.PENDING, Status.ROLLING)
TONES = {Status.PENDING: "yellow", Status.ROLLING: "blue", Status.LIVE: "green", Status.ROLLED_BACK: "red"}


class ReleaseQuerySet(TenantQuerySet["Release"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(actor.may(*INSPECT, path="agent__"))

    def whole(self) -> Self:
        return self.select_related("agent", "version__resource", "previous__resource", "requester", "approver")


class Release(TenantModel):
    """An order to change staging or prod. The database refuses any such change without one: see sql/orders.sql."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="releases")
    environment = models.CharField(max_length=8, choices=Environment)
    kind = models.CharField(max_length=16, choices=Kind)
    version = models.ForeignKey(AgentVersion, models.PROTECT, related_name="releases")
    hash = models.CharField(max_length=64)
    # The baseline, and what a rollback restores.
    previous = models.ForeignKey(AgentVersion, models.PROTECT, null=True, related_name="+", db_index=False)
    undoes = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    evaluation = models.ForeignKey(Evaluation, models.PROTECT, null=True, related_name="+", db_index=False)
    terms = models.JSONField(default=dict)  # of the gate: its hash, thresholds, dataset versions and stages
    requester = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    reason = models.CharField(max_length=500, blank=True)

    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    approver = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    approved_at = models.DateTimeField(null=True)
    stage = models.SmallIntegerField(default=-1)  # these four are the rule's `Progress`
    since = models.DateTimeField(null=True)
    shadow_looked = models.PositiveIntegerField(default=0)
    looked = models.PositiveIntegerField(default=0)
    asks_at = models.DateTimeField(null=True)  # set when an operator gives the stage more time
    is_watched = models.BooleanField(default=False)
    question = models.CharField(max_length=500, blank=True)  # what an operator is asked to settle

    mutable = (
        *("status", "approver", "approved_at", "stage", "since"),
        *("shadow_looked", "looked", "asks_at", "is_watched", "question"),
    )
    objects = ReleaseQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        indexes = [models.Index(fields=["tenant"], name="release_watched", condition=models.Q(is_watched=True))]
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "agent", "environment"],
                name="release_one_under_way",
                condition=models.Q(status__in=UNDER_WAY),
            ),
            models.UniqueConstraint(
                fields=["tenant", "agent", "environment"],
                name="release_one_live",
                condition=models.Q(status=Status.LIVE),
            ),
            models.CheckConstraint(
                name="release_has_grounds",
                condition=models.Q(kind=Kind.STANDARD, evaluation__isnull=False)
                | models.Q(kind=Kind.ROLLBACK, undoes__isnull=False)
                | (models.Q(kind__in=(Kind.EMERGENCY, Kind.INSTALLED)) & ~models.Q(reason="")),
            ),
            models.CheckConstraint(
                name="release_is_approved",
                condition=~models.Q(status__in=(Status.ROLLING, Status.LIVE))
                | models.Q(kind__in=(Kind.ROLLBACK, Kind.INSTALLED))
                | models.Q(approver__isnull=False),
            ),
            models.CheckConstraint(
                name="override_has_second_person",
                condition=~models.Q(kind=Kind.EMERGENCY) | ~models.Q(approver=models.F("requester")),
            ),
        ]

    def __str__(self) -> str:
        return f"{self.version} to {self.environment}"

    def get_absolute_url(self) -> str:
        return reverse("release", args=[self.pk])

    @cached_property
    def stages(self) -> list[Stage]:
        return msgspec.convert(self.terms.get("stages", []), list[Stage])

    @cached_property
    def thresholds(self) -> dict[str, Threshold]:
        return msgspec.convert(self.terms.get("thresholds", {}), dict[str, Threshold])

    @property
    def progress(self) -> Progress:
        return Progress(self.stage, self.since or self.created_at, self.shadow_looked, self.looked)

    @property
    def stage_time(self) -> timedelta:
        return timedelta(hours=self.stages[self.stage].max_hours)

    @property
    def in_shadow(self) -> bool:
        return self.status == Status.ROLLING and is_shadow(self.stages, self.stage)

    @property
    def in_canary(self) -> bool:
        return self.status == Status.ROLLING and self.stage >= 0 and not self.in_shadow

    @property
    def can_roll_back(self) -> bool:
        return self.status in (Status.ROLLING, Status.LIVE) and self.previous_id is not None

    @property
    def tone(self) -> str:
        return TONES.get(Status(self.status), "grey")


class Copy(TenantModel):
    """A real run that was given to a shadow. With no `run`, the candidate refused its input."""

    release = models.ForeignKey(Release, models.PROTECT, related_name="copies")
    source = models.ForeignKey(Run, models.PROTECT, related_name="+", db_index=False)
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+", db_index=False)

    mutable = ()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "release", "source"], name="copy_once")]


class DriftCheckQuerySet(TenantQuerySet["DriftCheck"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(actor.may(*INSPECT, path="deployment__agent__"))


class DriftCheck(TenantModel):
    """The latest comparison of one deployment in staging or prod with what was released."""

    class Response(models.TextChoices):
        ALERT = "alert", _("Alert operators")
        BLOCK = "block", _("Alert and block new runs")

    deployment = models.ForeignKey(Deployment, models.PROTECT, related_name="+", db_index=False)
    on_drift = models.CharField(max_length=8, choices=Response, default=Response.ALERT)
    findings = models.JSONField(default=list)  # each with a `subject` and a `message`
    served = models.JSONField(default=dict)  # by pinned model, the names that its provider may report
    workers = models.PositiveIntegerField(default=0)  # how many reported on this version
    checked_at = models.DateTimeField(null=True)

    mutable = ("on_drift", "findings", "served", "workers", "checked_at")
    objects = DriftCheckQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "deployment"], name="drift_check_once")]

    def __str__(self) -> str:
        return str(self.deployment)

    @property
    def has_new_model(self) -> bool:
        return any(each["subject"] == "provider" for each in self.findings)
