from django.db import models

from tenants.models import ApiKey, Member, TenantModel


class Entry(TenantModel):
    actor = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+")
    actor_name = models.CharField(max_length=300)
    key = models.ForeignKey(ApiKey, models.PROTECT, null=True, related_name="+", db_index=False)
    action = models.CharField(max_length=64)
    subject_type = models.CharField(max_length=64, blank=True)
    subject_id = models.UUIDField(null=True)
    subject_name = models.CharField(max_length=300, blank=True)
    details = models.JSONField(default=dict)

    mutable = ()

    class Meta:
        verbose_name_plural = "entries"


class Mark(TenantModel):
    """The keyed hash of a value that an entry shows only masked, so that the entry can be found by that value."""

    entry = models.ForeignKey(Entry, models.PROTECT, related_name="marks")
    digest = models.CharField(max_length=64)

    mutable = ()

    class Meta:
        indexes = [models.Index(fields=["tenant", "digest"], name="mark_digest")]
