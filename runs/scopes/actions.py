"""Who holds the scopes that tools require. No role includes any."""

import re
from typing import Any

from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from runs.models import ScopeGrant
from tenants import epochs
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Group, Member
from tenants.roles import Permission
from tools.registry.policy import SCOPE


@action
def give_scope(scope: str, holder: Member | Group, *, for_end_users: bool = False, actor: Actor) -> ScopeGrant:
    actor.require(Permission.MANAGE_MEMBERS)
    if not re.fullmatch(SCOPE, scope):
        raise Invalid.at("scope", _("A scope has up to 100 letters, digits and the signs _ . : / -"))
    if isinstance(holder, Member) and holder.removed_at:
        raise Invalid.at("member", _("This member has been removed."))
    epochs.advance()
    whose: dict[str, Any] = {"member" if isinstance(holder, Member) else "group": holder}
    grant, created = ScopeGrant.objects.get_or_create(scope=scope, for_end_users=for_end_users, **whose)
    if created:
        record(actor, "scope.given", holder, scope=scope, for_end_users=for_end_users)
    return grant


@action
def withdraw_scope(grant: ScopeGrant, *, actor: Actor) -> None:
    """No call that needs it starts afterwards, even one that is approved."""
    actor.require(Permission.MANAGE_MEMBERS)
    epochs.advance()
    record(actor, "scope.withdrawn", grant.member or grant.group, scope=grant.scope, for_end_users=grant.for_end_users)
    grant.delete()


@receiver(post_save, sender=Member)
def withdraw_from_removed(instance: Member, **kwargs: Any) -> None:
    """Or they would have their scopes back on joining again."""
    if instance.removed_at:
        ScopeGrant.objects.filter(member=instance).delete()
