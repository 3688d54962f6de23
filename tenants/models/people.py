from typing import TYPE_CHECKING, ClassVar, Self

from django.contrib.auth.models import AbstractBaseUser, BaseUserManager, PermissionsMixin
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse
from django.utils import timezone
from simple_history.models import HistoricalRecords

from reins.core.db.fields import new_id
from tenants.models.base import TenantModel, TenantQuerySet
from tenants.roles import Permission, Role, Scope

if TYPE_CHECKING:
    from tenants.actors import Actor

SERVICE_DOMAIN = "service.invalid"


class User(AbstractBaseUser, PermissionsMixin):
    """An identity, which may belong to several tenants. Staff are the platform's operators."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    email = models.EmailField(unique=True)
    is_active = models.BooleanField(default=True)
    is_staff = models.BooleanField("platform operator", default=False)
    # Made from a link that the inviter saw too, so whoever holds the password may not own the address.
    is_unproven = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    objects: ClassVar[BaseUserManager[Self]] = BaseUserManager()
    USERNAME_FIELD = EMAIL_FIELD = "email"

    class Meta:
        verbose_name = "person"
        verbose_name_plural = "people"

    @property
    def is_service(self) -> bool:
        return self.email.endswith(f"@{SERVICE_DOMAIN}")


class MemberQuerySet(TenantQuerySet["Member"]):
    def current(self) -> Self:
        return self.filter(removed_at=None, user__is_active=True, tenant__is_active=True)

    def visible_to(self, actor: "Actor") -> Self:
        if actor.can(Permission.VIEW_MEMBERS):
            return self
        return self.filter(pk=actor.member.pk) if actor.member else self.none()


class Member(TenantModel):
    """A person or service account in one tenant. Removed members stay, since runs and versions name them."""

    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    name = models.CharField(max_length=100)
    roles = ArrayField(models.CharField(max_length=16, choices=Role), default=list)  # by hand and by rule together
    given_roles = ArrayField(models.CharField(max_length=16, choices=Role), default=list, blank=True)  # by hand
    # Their groups at the identity provider, but only those that this tenant has a rule for.
    claims = ArrayField(models.TextField(), default=list, blank=True)
    is_service = models.BooleanField(default=False)
    # Everyone who has made a key for this service account: its requests count as their own.
    keyholders = ArrayField(models.UUIDField(), default=list, blank=True)
    removed_at = models.DateTimeField(null=True, blank=True)
    is_barred = models.BooleanField(default=False)  # removed by hand, so no rule brings them back

    mutable = ("name", "roles", "given_roles", "claims", "keyholders", "removed_at", "is_barred")
    view_permission = Permission.VIEW_MEMBERS
    objects = MemberQuerySet.as_manager()  # type: ignore[misc]
    history = HistoricalRecords()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "user"], name="member_once")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("member", args=[self.pk])


class Group(TenantModel):
    name = models.CharField(max_length=100)
    is_everyone = models.BooleanField(default=False, editable=False)  # all people, and no service account
    members: "models.ManyToManyField[Member, GroupMember]" = models.ManyToManyField(
        Member, through="GroupMember", related_name="groups"
    )

    view_permission = None
    history = HistoricalRecords()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="group_name_once")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("group", args=[self.pk])


class GroupMember(TenantModel):
    group = models.ForeignKey(Group, models.CASCADE)
    member = models.ForeignKey(Member, models.CASCADE)
    by_rule = models.BooleanField(default=False)

    view_permission = Permission.VIEW_MEMBERS

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "group", "member"], name="group_member_once")]


class ApiKeyQuerySet(TenantQuerySet["ApiKey"]):
    def usable(self) -> Self:
        return self.filter(revoked_at=None).exclude(expires_at__lte=timezone.now())

    def visible_to(self, actor: "Actor") -> Self:
        if actor.can(Permission.VIEW_MEMBERS):
            return self
        return self.filter(member=actor.member) if Permission.VIEW_MEMBERS in actor.ceiling else self.none()


class ApiKey(TenantModel):
    member = models.ForeignKey(Member, models.PROTECT, related_name="keys")
    created_by = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    name = models.CharField(max_length=100)
    hint = models.CharField(max_length=16)
    hash = models.CharField(max_length=64, db_index=True)
    scopes = ArrayField(models.CharField(max_length=16, choices=Scope), default=list, blank=True)  # none: no narrowing
    expires_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    mutable = ("last_used_at", "revoked_at")
    objects = ApiKeyQuerySet.as_manager()  # type: ignore[misc]

    def __str__(self) -> str:
        return self.name

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"
