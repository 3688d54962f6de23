"""What platform operators set for tenants, and the grants under which they may look inside one.

Quotas and egress rules are the operators' own configuration. Like the directory of tenants, they have no policy.
"""

from typing import Any, Self

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from simple_history import register
from simple_history.models import HistoricalRecords

from reins.core.db.fields import new_id
from tenants.models import Member, Tenant, TenantModel, TenantQuerySet, User

MAX_GRANT_HOURS = 72
BURST_SECONDS = 4


class Quota(models.Model):
    applies_to = models.OneToOneField(
        Tenant, models.PROTECT, primary_key=True, related_name="+", verbose_name=_("tenant")
    )
    requests_per_second = models.PositiveIntegerField(
        _("API requests per second"),
        default=500,
        validators=[MinValueValidator(1), MaxValueValidator(100_000)],
        help_text=_("For each key. Four seconds' worth may arrive at once."),
    )
    runs_in_progress = models.PositiveIntegerField(
        _("runs in progress"), default=10_000, help_text=_("Queued or working. Those that wait for people are free.")
    )
    runs_per_day = models.PositiveIntegerField(_("runs per day"), default=1_000_000, help_text=_("From midnight UTC."))
    agents = models.PositiveIntegerField(_("agents"), default=10_000)

    history = HistoricalRecords()

    def __str__(self) -> str:
        return str(self.applies_to)


class EgressRule(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    target = models.CharField(
        _("allowed address"),
        max_length=260,
        help_text=_("A host, host:port or network, such as crm.internal:8443 or 10.2.0.0/16."),
    )
    applies_to = models.ForeignKey(
        Tenant,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        verbose_name=_("tenant"),
        help_text=_("Leave it empty to allow the address for every tenant."),
    )
    note = models.CharField(_("note"), max_length=200, blank=True)

    history = HistoricalRecords()

    def __str__(self) -> str:
        return self.target


class SupportPolicy(TenantModel):
    needs_approval = models.BooleanField(default=True)

    mutable = ("needs_approval",)
    history = HistoricalRecords()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant"], name="support_policy_once")]

    def __str__(self) -> str:
        return "support policy"

    @classmethod
    def current(cls) -> "SupportPolicy":
        return cls.objects.first() or cls()


class SupportGrantQuerySet(TenantQuerySet["SupportGrant"]):
    def open(self) -> Self:
        """Waiting for an owner, or in force."""
        return self.filter(revoked_at=None, expires_at__gt=timezone.now())

    def active(self) -> Self:
        return self.open().exclude(started_at=None)


class SupportGrant(TenantModel):
    class Status(models.TextChoices):
        PENDING = "pending", _("Awaiting approval")
        ACTIVE = "active", _("Active")
        EXPIRED = "expired", _("Expired")
        REVOKED = "revoked", _("Revoked")

    operator = models.ForeignKey(User, models.PROTECT, related_name="+")
    reason = models.CharField(max_length=500)
    hours = models.PositiveSmallIntegerField()
    started_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField()  # until it starts, when the request lapses
    approved_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    revoked_at = models.DateTimeField(null=True)

    mutable = ("started_at", "expires_at", "approved_by", "revoked_at")
    objects = SupportGrantQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        constraints = [
            models.CheckConstraint(condition=models.Q(hours__range=(1, MAX_GRANT_HOURS)), name="support_grant_hours")
        ]

    def __str__(self) -> str:
        return f"support grant {self.pk.hex[-8:]}"

    def get_absolute_url(self) -> str:
        return reverse("support-grant", args=[self.pk])

    @property
    def status(self) -> Status:
        if self.revoked_at:
            return self.Status.REVOKED
        if self.expires_at <= timezone.now():
            return self.Status.EXPIRED
        return self.Status.ACTIVE if self.started_at else self.Status.PENDING

    @property
    def is_open(self) -> bool:
        return self.status in (self.Status.PENDING, self.Status.ACTIVE)


class SupportUse(TenantModel):
    """One page that an operator asked for under a grant."""

    grant = models.ForeignKey(SupportGrant, models.PROTECT, related_name="uses")
    page = models.CharField(max_length=300)
    path = models.CharField(max_length=500)

    mutable = ()


class _ChosenFields(HistoricalRecords):
    """Skips a save that touches none of the recorded fields, such as that of each sign-in."""

    def post_save(self, instance: models.Model, created: bool, using: str | None = None, **kwargs: Any) -> None:
        touched = kwargs.get("update_fields")
        if touched is None or not touched.issubset(self.excluded_fields):
            super().post_save(instance, created, using, **kwargs)  # type: ignore[no-untyped-call]


def _keep_history(model: type[models.Model], *fields: str) -> None:
    others = [field.name for field in model._meta.fields if field.name not in ("id", *fields)]
    table = f"support_historical{model._meta.model_name}"
    register(model, app=__package__, records_class=_ChosenFields, table_name=table, excluded_fields=others)


_keep_history(Tenant, "name", "is_active")
_keep_history(User, "is_active", "is_staff")
