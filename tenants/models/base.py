from functools import cache
from typing import TYPE_CHECKING, ClassVar, Self, TypeVar
from uuid import UUID

from django.db import models
from django.utils import timezone

from reins.core.crypto import Key, unwrap_key
from reins.core.db.fields import new_id
from reins.core.db.scope import briefly, current_tenant_id
from tenants.roles import Permission

if TYPE_CHECKING:
    from tenants.actors import Actor

M = TypeVar("M", bound=models.Model)


class Environment(models.TextChoices):
    DEV = "dev", "dev"
    TEST = "test", "test"
    STAGING = "staging", "staging"
    PROD = "prod", "prod"

    @property
    def needs_release(self) -> bool:
        return self in (Environment.STAGING, Environment.PROD)


class Tenant(models.Model):
    """The directory of tenants. It holds none of their content, so it needs no policy."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    slug = models.SlugField(max_length=64, unique=True)
    name = models.CharField(max_length=100)
    is_active = models.BooleanField(default=True)
    wrapped_key = models.BinaryField()
    epoch = models.BigIntegerField(default=0, editable=False)  # see tenants.epochs
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    mutable = ("name", "is_active", "epoch")

    def __str__(self) -> str:
        return self.name


@cache
def data_key(tenant_id: UUID) -> Key:
    with briefly():
        return unwrap_key(bytes(Tenant.objects.get(pk=tenant_id).wrapped_key), tenant_id.bytes)


class TenantQuerySet(models.QuerySet[M]):
    def visible_to(self, actor: "Actor") -> Self:
        """The one read path for lists, details, the API and form choices."""
        permission = self.model.view_permission  # type: ignore[attr-defined]
        return self if permission is None or actor.can(permission) else self.none()


class TenantModel(models.Model):
    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    tenant = models.ForeignKey(Tenant, models.PROTECT, default=current_tenant_id, editable=False, related_name="+")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    view_permission: ClassVar[Permission | None] = Permission.VIEW_AUDIT  # None: every member
    objects = TenantQuerySet.as_manager()

    class Meta:
        abstract = True
