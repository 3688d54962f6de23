from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from tenants.models import Member, TenantModel, TenantQuerySet
from tenants.roles import Permission, Role


class Rule(TenantModel):
    """What the people in one of the identity provider's groups get in this tenant."""

    claim = models.CharField(max_length=300)
    roles = ArrayField(models.CharField(max_length=16, choices=Role))
    group_ids = ArrayField(models.UUIDField(), default=list, blank=True)

    view_permission = Permission.VIEW_MEMBERS

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "claim"], name="rule_claim_once")]

    def __str__(self) -> str:
        return self.claim


class InvitationQuerySet(TenantQuerySet["Invitation"]):
    def pending(self) -> Self:
        return self.filter(accepted_at=None, revoked_at=None, expires_at__gt=timezone.now())


class Invitation(TenantModel):
    """It has two tokens. The inviter sees one; the other is only mailed, so it alone proves the address."""

    email = models.EmailField()
    roles = ArrayField(models.CharField(max_length=16, choices=Role))
    invited_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    shown_hash = models.CharField(max_length=64, db_index=True)
    mailed_hash = models.CharField(max_length=64, db_index=True)
    expires_at = models.DateTimeField()
    accepted_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    mutable = ("accepted_at", "revoked_at")
    view_permission = Permission.VIEW_MEMBERS
    objects = InvitationQuerySet.as_manager()  # type: ignore[misc]

    def __str__(self) -> str:
        return self.email
