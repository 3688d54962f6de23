from typing import Self

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from reins.core.db.fields import DocumentField
from tenants.actors import Actor
from tenants.models import Member, TenantModel, TenantQuerySet
from tools.registry.models import ToolVersion


class DriftQuerySet(TenantQuerySet["Drift"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(version__in=ToolVersion.objects.visible_to(actor))


class Drift(TenantModel):
    """A service that no longer is what a tool version pinned."""

    class State(models.TextChoices):
        OPEN = "open", _("Blocking calls")
        ACCEPTED = "accepted", _("Accepted")
        DISMISSED = "dismissed", _("Dismissed")

    version = models.ForeignKey(ToolVersion, models.PROTECT, related_name="+")
    audience = models.CharField(max_length=300)
    place = models.CharField(max_length=64)  # a hash of the address, since environments may have their own servers
    pinned = DocumentField()
    found = DocumentField()
    hash = models.CharField(max_length=64)  # of what was found
    state = models.CharField(max_length=16, choices=State, default=State.OPEN)
    decided_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    decided_at = models.DateTimeField(null=True)
    announced = models.BooleanField(default=False)

    mutable = ("state", "decided_by", "decided_at", "announced")
    objects = DriftQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "version", "place"], condition=models.Q(state="open"), name="one_open_drift"
            )
        ]

    def __str__(self) -> str:
        return str(self.version)

    def get_absolute_url(self) -> str:
        return reverse("drift", args=[self.pk])

    @property
    def is_removal(self) -> bool:
        return bool(self.found.get("definition", True) is None)

    @property
    def summary(self) -> str:
        if self.is_removal:
            return str(_("The server no longer lists the tool."))
        if self.found.get("definition") != self.pinned.get("definition"):
            return str(_("The server changed the tool's definition."))
        return str(_("The service reports another version."))
