from django.db import models
from simple_history.models import HistoricalRecords

from runs.models import Run
from tenants.models import Member, TenantModel


class Retention(TenantModel):
    """How long a tenant keeps the originals of ended runs. Without a number, it keeps them."""

    days = models.PositiveIntegerField(null=True)

    mutable = ("days",)
    history = HistoricalRecords()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant"], name="retention_once")]

    def __str__(self) -> str:
        return "retention"


class Hold(TenantModel):
    """A legal hold on one run, on one member's or end user's runs, or, naming none of them, on every run."""

    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="+", db_index=False)
    member = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    end_user_digest = models.CharField(max_length=64, blank=True)
    covers = models.CharField(max_length=300)  # in words, masked
    reason = models.CharField(max_length=500)
    placed_by = models.CharField(max_length=300)
    released_at = models.DateTimeField(null=True)

    mutable = ("released_at",)

    def __str__(self) -> str:
        return self.covers


class Erasure(TenantModel):
    """A run that is to be erased, as soon as it has ended and no hold covers it."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="+", db_index=False)

    mutable = ()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "run"], name="erasure_once")]
