from typing import Any

from django.db import models
from django.urls import reverse

from tenants.audit import signing
from tenants.models import ApiKey, Member, TenantModel

DENIED = "access.denied"
SELF_DECIDED = models.Q(details__contains={"self_decided": True})


class Entry(TenantModel):
    actor = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    actor_name = models.CharField(max_length=300)
    key = models.ForeignKey(ApiKey, models.PROTECT, null=True, related_name="+", db_index=False)
    action = models.CharField(max_length=64)
    subject_type = models.CharField(max_length=64, blank=True)
    subject_id = models.UUIDField(null=True)
    subject_name = models.CharField(max_length=300, blank=True)
    details = models.JSONField(default=dict)
    # The sealer chains whatever it finds, so this is what shows that Reins wrote the entry.
    signature = models.CharField(max_length=64, default="")

    mutable = ()

    class Meta:
        verbose_name_plural = "entries"
        indexes = [
            models.Index(fields=["tenant", "created_at", "id"], name="entry_time"),
            models.Index(fields=["tenant", "action", "created_at"], name="entry_action"),
            models.Index(fields=["tenant", "actor", "created_at"], name="entry_actor"),
            models.Index(fields=["tenant", "subject_id"], name="entry_subject"),
            models.Index(fields=["tenant", "created_at"], condition=SELF_DECIDED, name="entry_self_decided"),
        ]

    def __str__(self) -> str:
        return self.action

    def save(self, **options: Any) -> None:
        self.signature = signing.of_entry(self)
        super().save(**options)

    def get_absolute_url(self) -> str:
        return reverse("audit-entry", args=[self.pk])

    @property
    def title(self) -> str:
        return self.action.replace(".", " ").replace("_", " ").capitalize()

    @property
    def is_denial(self) -> bool:
        return self.action == DENIED

    @property
    def is_receipt(self) -> bool:
        return self.action.startswith("write.")

    @property
    def is_self_decided(self) -> bool:
        return self.details.get("self_decided") is True


class Mark(TenantModel):
    """The keyed hash of a value that an entry shows only masked, so that the entry can be found by that value."""

    entry = models.ForeignKey(Entry, models.PROTECT, related_name="marks")
    digest = models.CharField(max_length=64)

    mutable = ()

    class Meta:
        indexes = [models.Index(fields=["tenant", "digest"], name="mark_digest")]


class Unsealed(TenantModel):
    """The sealer's queue, which a trigger fills with each entry's id. A cursor would miss entries that commit late."""


class Seal(TenantModel):
    """One link of a tenant's chain."""

    position = models.BigIntegerField()
    entry_id = models.UUIDField()  # no foreign key: the seal must outlast the removal that it proves
    digest = models.CharField(max_length=64)
    marks = models.TextField(blank=True)  # signing.of_mark for each, with spaces between
    previous = models.CharField(max_length=64)
    hash = models.CharField(max_length=64)

    mutable = ()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "position"], name="seal_position_once"),
            models.UniqueConstraint(fields=["tenant", "entry_id"], name="seal_entry_once"),
        ]
