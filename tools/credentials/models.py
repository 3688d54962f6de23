from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.db import models

from tenants.actors import Actor
from tenants.models import Member, TenantModel, TenantQuerySet


class ConnectionQuerySet(TenantQuerySet["Connection"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(member=actor.member) if actor.member else self.none()


class Connection(TenantModel):
    """A person's leave to act as them at one service. Its id names the tokens in the secret store."""

    member = models.ForeignKey(Member, models.PROTECT, related_name="+", db_index=False)
    service = models.CharField(max_length=64)  # see `Service.key`
    provider = models.CharField(max_length=300)
    audience = models.CharField(max_length=300)
    scopes = ArrayField(models.CharField(max_length=300))
    store = models.CharField(max_length=16)

    objects = ConnectionQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "member", "service"], name="connection_once")]

    def __str__(self) -> str:
        return self.audience
