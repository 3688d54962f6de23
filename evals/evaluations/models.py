from functools import cached_property
from typing import Self

import msgspec
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from agents.models import INSPECT, Agent, AgentVersion
from evals.datasets.spec import Case
from evals.gates.spec import GateSpec
from reins.core.db.fields import MONEY, DocumentField
from reins.core.specs import parse
from runs.models import Run
from tenants.actors import Actor
from tenants.models import ApiKey, Member, TenantModel, TenantQuerySet
from tenants.models.base import data_key
from tenants.roles import Permission
from tools.llm.models import ModelVersion


class EvaluationQuerySet(TenantQuerySet["Evaluation"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(actor.may(*INSPECT, path="agent__"))


class Evaluation(TenantModel):
    """One version against its gate, as the gate, its datasets and production stood when it began."""

    class Status(models.TextChoices):
        RUNNING = "running", _("Running")
        PASSED = "passed", _("Passed")
        FAILED = "failed", _("Failed")

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="evaluations")
    version = models.ForeignKey(AgentVersion, models.PROTECT, related_name="evaluations")
    baseline = models.ForeignKey(AgentVersion, models.PROTECT, null=True, related_name="+", db_index=False)
    manifest_hash = models.CharField(max_length=64)
    gate_hash = models.CharField(max_length=64)
    gate = DocumentField()
    suites = models.JSONField()  # the name, version_id, number and size of each
    judge = models.ForeignKey(ModelVersion, models.PROTECT, null=True, related_name="+", db_index=False)
    attempt = models.PositiveIntegerField()  # among the agent's evaluations of this manifest, whatever their gate
    total = models.PositiveIntegerField()  # cases
    requester = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    key = models.ForeignKey(ApiKey, models.PROTECT, null=True, related_name="+", db_index=False)

    status = models.CharField(max_length=8, choices=Status, default=Status.RUNNING)
    error = models.TextField(blank=True)  # why it stopped before a verdict on its cases
    reasons = models.JSONField(default=list)  # why it failed
    metrics = models.JSONField(default=dict)  # point estimates by name
    findings = models.JSONField(default=list)  # see `metrics.Finding`
    cost_usd = models.DecimalField(**MONEY, default=0)  # of both versions' runs, and of the judge
    finished_at = models.DateTimeField(null=True)

    mutable = ("status", "error", "reasons", "metrics", "findings", "cost_usd", "finished_at")
    objects = EvaluationQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        indexes = [models.Index(fields=["tenant"], name="evaluation_running", condition=models.Q(status="running"))]

    def __str__(self) -> str:
        return f"evaluation {self.attempt} of {self.version}"

    def get_absolute_url(self) -> str:
        return reverse("evaluation", args=[self.pk])

    @cached_property
    def spec(self) -> GateSpec:
        return parse(self.gate, GateSpec)

    @property
    def is_running(self) -> bool:
        return self.status == self.Status.RUNNING

    @property
    def dataset_version_ids(self) -> list[str]:
        return [suite["version_id"] for suite in self.suites if suite["version_id"]]


class TrialQuerySet(TenantQuerySet["Trial"]):
    def visible_to(self, actor: Actor) -> Self:
        """A result tells of both its case and its run."""
        seen = self.filter(evaluation__in=Evaluation.objects.visible_to(actor))
        if actor.can(Permission.VIEW_DATASETS) and actor.can(Permission.VIEW_RUNS):
            return seen
        return seen.filter(evaluation__requester=actor.member)


class Trial(TenantModel):
    """One case on one version. All its text is masked."""

    class State(models.TextChoices):
        WAITING = "waiting"  # for its next turn to start
        RUNNING = "running"
        SCORING = "scoring"
        DONE = "done"

    evaluation = models.ForeignKey(Evaluation, models.PROTECT, related_name="trials", db_index=False)
    version = models.ForeignKey(AgentVersion, models.PROTECT, related_name="+", db_index=False)
    is_baseline = models.BooleanField()
    number = models.PositiveIntegerField()  # of the case, from 1
    suite = models.CharField(max_length=80)
    name = models.CharField(max_length=200)
    high_risk = models.BooleanField()
    digest = models.CharField(max_length=64)  # the keyed hash of the case and of all else that decides its result
    reused = models.BooleanField(default=False)

    state = models.CharField(max_length=8, choices=State, default=State.WAITING)
    sealed = models.BinaryField(null=True)  # the case, until it is done
    turns_left = models.PositiveSmallIntegerField(default=0)
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+", db_index=False)  # of the latest turn
    claims = models.PositiveSmallIntegerField(default=0)  # by scorers, of which only the latest may finish
    lease_until = models.DateTimeField(null=True)

    passed = models.BooleanField(null=True)  # none once done: only a judge vouches for it
    error = models.TextField(blank=True)  # why it could not be run or scored
    faults = models.JSONField(default=list)  # the scorer and the note of each expectation that it missed
    measures = models.JSONField(default=dict)  # its share of each metric
    calls = models.JSONField(default=list)
    answer = models.TextField(blank=True)
    criterion = models.TextField(blank=True)
    judged = models.BooleanField(null=True)
    judge_reason = models.TextField(blank=True)
    cost_usd = models.DecimalField(**MONEY, default=0)  # of its runs
    judge_cost_usd = models.DecimalField(**MONEY, default=0)

    RESULT = ("run_id", "passed", "faults", "measures", "calls", "answer", "criterion", "judged", "judge_reason")
    mutable = (
        *("state", "sealed", "turns_left", "run", "claims", "lease_until", "error", "cost_usd", "judge_cost_usd"),
        *RESULT[1:],
    )
    objects = TrialQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        indexes = [
            models.Index(fields=["evaluation", "state", "number"], name="trial_by_state"),
            models.Index(fields=["tenant", "version", "id"], name="trial_by_version"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["tenant", "evaluation", "number", "is_baseline"], name="trial_once")
        ]

    def __str__(self) -> str:
        return f"{self.suite} {self.name}"

    def seal(self, case: Case) -> None:
        self.sealed = data_key(self.tenant_id).encrypt(msgspec.json.encode(case), self.pk.bytes)

    @cached_property
    def case(self) -> Case:
        return msgspec.json.decode(
            data_key(self.tenant_id).decrypt(bytes(self.sealed or b""), self.pk.bytes), type=Case
        )

    @property
    def outcome(self) -> str:
        if self.state != self.State.DONE:
            return "pending"
        return "error" if self.error else {True: "passed", False: "failed", None: "uncounted"}[self.passed]


class SpotCheck(TenantModel):
    """A person's own verdict on an answer that the judge saw."""

    trial = models.ForeignKey(Trial, models.PROTECT, related_name="spot_checks")
    member = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    passed = models.BooleanField()

    mutable = ()
    view_permission = Permission.VIEW_DATASETS

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "trial", "member"], name="spot_check_once")]

    def __str__(self) -> str:
        return f"spot check of {self.trial}"
