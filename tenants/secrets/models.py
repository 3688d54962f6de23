"""What the database knows of a secret: everything but its value."""

from datetime import datetime, timedelta

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from tenants.models import Environment, Member, TenantModel
from tenants.roles import Permission

GRACE = timedelta(hours=24)


class Secret(TenantModel):
    name = models.CharField(max_length=64)
    environment = models.CharField(max_length=16, choices=Environment)
    hosts = ArrayField(models.CharField(max_length=262))
    version = models.PositiveIntegerField()
    is_revoked = models.BooleanField(_("revoked"), default=False)  # the newest version is, so no value is live
    set_at = models.DateTimeField(_("value set"))

    mutable = ("hosts", "version", "is_revoked", "set_at")
    view_permission = Permission.VIEW_SECRETS
    edit_permission = Permission.MANAGE_SECRETS
    history = HistoricalRecords()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name", "environment"], name="secret_once")]

    def __str__(self) -> str:
        return f"{self.name} in {self.environment}"

    def get_absolute_url(self) -> str:
        return reverse("secret", args=[self.pk])


class SecretVersion(TenantModel):
    """Its id names the value in the store. A value is never overwritten, so only a commit can make one live."""

    class State(models.TextChoices):
        LIVE = "live", _("Live")
        GRACE = "grace", _("For runs in flight")
        EXPIRED = "expired", _("Expired")
        REVOKED = "revoked", _("Revoked")

    secret = models.ForeignKey(Secret, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    store = models.CharField(max_length=16)
    # As entered with this value. Otherwise a rotation that adds a host would send the old value there.
    hosts = ArrayField(models.CharField(max_length=262))
    author = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    replaced_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    destroyed_at = models.DateTimeField(null=True)

    mutable = ("replaced_at", "revoked_at", "destroyed_at")
    view_permission = Permission.VIEW_SECRETS

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["tenant", "secret", "number"], name="secret_version_once")]

    def __str__(self) -> str:
        return f"{self.secret}, version {self.number}"

    @property
    def expires_at(self) -> datetime | None:
        return self.replaced_at + GRACE if self.replaced_at else None

    @property
    def state(self) -> State:
        if self.revoked_at:
            return self.State.REVOKED
        if self.expires_at is None:
            return self.State.LIVE
        return self.State.GRACE if timezone.now() < self.expires_at else self.State.EXPIRED

    @property
    def is_usable(self) -> bool:
        return self.state in (self.State.LIVE, self.State.GRACE)
