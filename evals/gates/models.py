from functools import cached_property
from typing import Self

from django.db import models
from django.urls import reverse
from simple_history.models import HistoricalRecords

from agents.models import INSPECT, Agent
from evals.gates.spec import GateSpec
from reins.core.db.fields import DocumentField
from reins.core.specs import parse
from tenants.actors import Actor
from tenants.models import TenantModel, TenantQuerySet


class GateQuerySet(TenantQuerySet["Gate"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(actor.may(*INSPECT, path="agent__"))


class Gate(TenantModel):
    name = models.CharField(max_length=64)
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="gates", db_index=False)
    document = DocumentField()

    kind = "Gate"
    objects = GateQuerySet.as_manager()  # type: ignore[misc]
    history = HistoricalRecords()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "name"], name="gate_name_once"),
            models.UniqueConstraint(fields=["tenant", "agent"], name="gate_once"),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("agent-gate", args=[self.agent_id])

    @cached_property
    def spec(self) -> GateSpec:
        return parse(self.document, GateSpec)
