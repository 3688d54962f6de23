from typing import Self

from django.db import models
from django.db.models.functions import Coalesce
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from runs.models import Run
from tenants.actors import Actor
from tenants.models import TenantModel, TenantQuerySet


class Purpose(models.TextChoices):
    REPLAY = "replay", _("Replay")
    DRILL = "drill", _("Drill")
    EVALUATION = "evaluation", _("Evaluation")
    SHADOW = "shadow", _("Shadow")


class RehearsalQuerySet(TenantQuerySet["Rehearsal"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(run__in=Run.objects.visible_to(actor))


class Rehearsal(TenantModel):
    """Marks a run, and the agents that it calls, as having no outside effect. It has the run's id."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="+", db_index=False)
    purpose = models.CharField(max_length=16, choices=Purpose)
    source = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+")
    settings = models.JSONField(default=dict)  # the script, without the results and answers given in it
    started_by = models.CharField(max_length=300)

    mutable = ()
    objects = RehearsalQuerySet.as_manager()  # type: ignore[misc]

    def __str__(self) -> str:
        return f"{self.purpose} {self.pk.hex[-8:]}"

    def get_absolute_url(self) -> str:
        return reverse("rehearsal", args=[self.pk])


def rehearsed() -> models.Exists:
    """For queries of runs: `Run.objects.exclude(rehearsed())` leaves the real ones."""
    return models.Exists(Rehearsal.objects.filter(pk=Coalesce(models.OuterRef("root"), models.OuterRef("pk"))))
