from typing import Self
from uuid import UUID

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import Agent
from runs.models import Run
from tenants.actors import Actor
from tenants.models import Environment, Member, TenantModel, TenantQuerySet
from tenants.models.base import data_key
from tenants.roles import Permission

LONGEST = 500  # characters


def unseal(tenant_id: UUID, memory_id: UUID, sealed: bytes) -> str:
    return data_key(tenant_id).decrypt(sealed, memory_id.bytes).decode()


class MemoryQuerySet(TenantQuerySet["Memory"]):
    def current(self) -> Self:
        return self.filter(expires_at__gt=timezone.now(), sealed__isnull=False)

    def visible_to(self, actor: Actor) -> Self:
        """No role shows another's. A key must be one that could run the agent, and so could simply ask it."""
        if actor.key and Permission.USE_AGENT not in actor.ceiling:
            return self.none()
        own = self.current().filter(member=actor.member)
        return own if actor.can(Permission.ACT_FOR_CUSTOMERS) else own.filter(end_user_digest="")

    def expire(self) -> int:
        """Out of use at once. `reins_sweep_memories` then removes whatever no legal hold covers."""
        return self.current().update(expires_at=timezone.now())


class Memory(TenantModel):
    """It belongs to whom a conversation does: a member, or an end user as one integration names them."""

    class Kind(models.TextChoices):
        PREFERENCE = "preference", _("Preference")
        BACKGROUND = "background", _("Background")
        SUMMARY = "summary", _("Summary")

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    environment = models.CharField(max_length=8, choices=Environment)
    member = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    end_user_digest = models.CharField(max_length=64, blank=True)
    kind = models.CharField(max_length=16, choices=Kind)
    sealed = models.BinaryField(null=True)  # without it, the row only keeps an unfinished run from writing it again
    run = models.ForeignKey(Run, models.PROTECT, related_name="+", db_index=False)
    call = models.PositiveIntegerField(null=True)  # none for the wording from before a correction
    edited_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField()

    objects = MemoryQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        verbose_name_plural = "memories"
        constraints = [models.UniqueConstraint(fields=["tenant", "run", "call"], name="memory_once")]
        indexes = [
            models.Index(fields=["tenant", "end_user_digest", "member", "agent"], name="memory_of_person"),
            models.Index(fields=["expires_at"], name="memory_expiry"),
        ]

    def __str__(self) -> str:
        return f"memory {self.pk.hex[-8:]}"

    @property
    def text(self) -> str:
        return unseal(self.tenant_id, self.pk, bytes(self.sealed)) if self.sealed else ""

    def seal(self, text: str) -> None:
        self.sealed = data_key(self.tenant_id).encrypt(text.encode(), self.pk.bytes)

    @property
    def source(self) -> str:
        return "person" if self.edited_at else "run"
