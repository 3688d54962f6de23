"""From a key or a session to an actor. The tenant comes from here, never from a request's body."""

import hashlib
from datetime import timedelta

from django.contrib.sessions.backends.base import SessionBase
from django.utils import timezone

from reins.core.db.scope import rows, tenant_scope
from tenants.actors import Actor
from tenants.models import ApiKey, Member, Tenant, User

SESSION_TENANT = "tenant"
LAST_USE_PRECISION = timedelta(minutes=1)


def hash_key(secret: str) -> str:
    # Keys are 256 random bits, so a fast hash is enough.
    return hashlib.sha256(secret.encode()).hexdigest()


def actor_for_key(secret: str) -> Actor | None:
    hashed = hash_key(secret)
    [(tenant_id,)] = rows("SELECT reins_tenant_of_key(%s)", [hashed])
    if tenant_id is None:
        return None
    with tenant_scope(tenant_id):
        keys = ApiKey.objects.usable().select_related("member__tenant", "member__user")
        key = keys.filter(hash=hashed).first()
        if key is None or key.member.removed_at or not (key.member.user.is_active and key.member.tenant.is_active):
            return None
        now = timezone.now()
        if key.last_used_at is None or now - key.last_used_at > LAST_USE_PRECISION:
            ApiKey.objects.filter(pk=key.pk).update(last_used_at=now)
    return Actor.of(key.member, key)


def tenants_of(user: User) -> list[Tenant]:
    return list(Tenant.objects.raw("SELECT * FROM reins_tenants_of_user(%s)", [user.pk]))


def actor_for_session(user: User, session: SessionBase) -> Actor | None:
    """The person in the tenant that they last chose, or else in their first."""
    tenants = {str(tenant.pk): tenant for tenant in tenants_of(user)}
    tenant = tenants.get(session.get(SESSION_TENANT, "")) or next(iter(tenants.values()), None)
    if tenant is None:
        return None
    with tenant_scope(tenant.pk):
        member = Member.objects.current().select_related("tenant", "user").filter(user=user).first()
    return Actor.of(member) if member else None
