from functools import cached_property
from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from simple_history.models import HistoricalRecords

from agents.models import INSPECT, Agent
from evals.quality.spec import ChecksSpec
from reins.core.db.fields import DocumentField
from reins.core.specs import parse
from runs.models import Run
from tenants.actors import Actor
from tenants.models import Member, TenantModel, TenantQuerySet
from tenants.roles import Permission

LONGEST_COMMENT = 2000
LONGEST_INTENT = 64
BEST_SCORE = 5
WAITING = Q(good=None) & (Q(flagged=True) | Q(helpful=False))
FAULTED = WAITING | Q(good=False)


class ChecksQuerySet(TenantQuerySet["Checks"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(actor.may(*INSPECT, path="agent__"))


class Checks(TenantModel):
    name = models.CharField(max_length=64)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    document = DocumentField()
    checked_until = models.DateTimeField(default=timezone.now)  # no run that ended before this is left to check

    kind = "Checks"
    objects = ChecksQuerySet.as_manager()  # type: ignore[misc]
    history = HistoricalRecords(excluded_fields=["checked_until"])

    class Meta:
        verbose_name_plural = "checks"
        constraints = [
            models.UniqueConstraint(fields=["tenant", "name"], name="checks_name_once"),
            models.UniqueConstraint(fields=["tenant", "agent"], name="checks_once"),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("agent-checks", args=[self.agent_id])

    @cached_property
    def spec(self) -> ChecksSpec:
        return parse(self.document, ChecksSpec)


class AssessmentQuerySet(TenantQuerySet["Assessment"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(actor.may(Permission.VIEW_RUNS, path="run__agent__"))


class Assessment(TenantModel):
    """What its requester, the checks and a reviewer made of one run. It has the run's id, and its text is masked.

    A run that nobody rated, checked or reviewed has none. It is changed only under the lock of its run.
    """

    run = models.ForeignKey(Run, models.PROTECT, related_name="+", db_index=False)
    intent = models.CharField(max_length=LONGEST_INTENT, blank=True)
    nodes = ArrayField(models.TextField(), default=list)  # that the run passed through

    helpful = models.BooleanField(null=True)
    comment = models.TextField(blank=True)
    score = models.PositiveSmallIntegerField(null=True)  # of the conversation, on its last run at the time
    score_comment = models.TextField(blank=True)

    checked_seq = models.PositiveIntegerField(default=0)  # a run that is continued ends, and is checked, again
    checked_nodes = ArrayField(models.TextField(), default=list)
    flagged_nodes = ArrayField(models.TextField(), default=list)
    flagged = models.BooleanField(default=False)
    findings = models.JSONField(default=list)  # see evals.quality.rules.Finding

    good = models.BooleanField(null=True)
    note = models.TextField(blank=True)
    reviewer = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    reviewed_at = models.DateTimeField(null=True)

    mutable = (
        *("intent", "nodes", "helpful", "comment", "score", "score_comment"),
        *("checked_seq", "checked_nodes", "flagged_nodes", "flagged", "findings"),
        *("good", "note", "reviewer", "reviewed_at"),
    )
    objects = AssessmentQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        indexes = [
            models.Index(fields=["tenant", "created_at"], name="assessment_by_time"),
            models.Index(fields=["tenant", "id"], name="assessment_waiting", condition=WAITING),
        ]

    def __str__(self) -> str:
        return f"run {self.pk.hex[-8:]}"

    def get_absolute_url(self) -> str:
        return reverse("review", args=[self.pk])

    @property
    def is_waiting(self) -> bool:
        return self.good is None and (self.flagged or self.helpful is False)

    @property
    def is_faulted(self) -> bool:
        return self.is_waiting or self.good is False

    def reopen(self) -> None:
        """A review overrules only the complaints that it could see."""
        if self.good:
            self.good = self.reviewer = self.reviewed_at = None


ASSESSMENTS = Assessment.objects.select_related("run__version__resource", "reviewer").defer("run__version__document")
