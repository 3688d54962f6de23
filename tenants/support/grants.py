"""An operator sees a tenant's content only under a grant, which the tenant can see, refuse and end."""

from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from reins.core.errors import Conflict, Invalid
from reins.core.masking import mask
from tenants.acting import acting, action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Member, Tenant, User
from tenants.roles import Permission
from tenants.support.models import MAX_GRANT_HOURS, SupportGrant, SupportPolicy, SupportUse
from tenants.support.operators import label, require_operator

READING = frozenset(
    {Permission.VIEW_AGENT, Permission.READ_PROMPT, Permission.VIEW_TOOL, Permission.VIEW_MODELS}
    | {Permission.VIEW_RUNS, Permission.VIEW_MEMBERS}
)


def visitor(tenant: Tenant, operator: User) -> Actor:
    require_operator(operator)
    return Actor(tenant, label(operator), READING, ceiling=READING)


def _start(grant: SupportGrant) -> None:
    grant.started_at = timezone.now()
    grant.expires_at = grant.started_at + timedelta(hours=grant.hours)


def _lock(grant: SupportGrant) -> None:
    grant.refresh_from_db(from_queryset=SupportGrant.objects.select_for_update(no_key=True))


def request_grant(tenant: Tenant, reason: str, hours: int, *, operator: User) -> SupportGrant:
    """In force at once only if the tenant's owners have chosen that."""
    actor = visitor(tenant, operator)
    if not 0 < len(reason.strip()) <= 500:
        raise Invalid.at("reason", _("Give the tenant a reason of at most 500 characters."))
    if not 1 <= hours <= MAX_GRANT_HOURS:
        raise Invalid.at("hours", _("A grant lasts 1 to %(most)d hours.") % {"most": MAX_GRANT_HOURS})
    with acting(actor):
        if SupportGrant.objects.open().filter(operator=operator).exists():
            raise Conflict(_("You already have a grant or a request here. End it before you ask for another."))
        lapses = timezone.now() + timedelta(hours=MAX_GRANT_HOURS)
        grant = SupportGrant(operator=operator, reason=mask(reason.strip())[:500], hours=hours, expires_at=lapses)
        if not SupportPolicy.current().needs_approval:
            _start(grant)
        grant.save(force_insert=True)
        record(actor, "support.opened" if grant.started_at else "support.requested", grant, reason=reason, hours=hours)
    return grant


@action
def approve_grant(grant: SupportGrant, *, actor: Actor) -> None:
    actor.require(Permission.MANAGE_MEMBERS, grant)
    alone = actor.require_second_person(Member.objects.filter(user=grant.operator_id).first(), grant)
    _lock(grant)
    if grant.status != SupportGrant.Status.PENDING:
        raise Conflict(_("This grant is not awaiting approval: it is %(status)s.") % {"status": grant.status})
    _start(grant)
    grant.approved_by = actor.member
    grant.save(update_fields=["started_at", "expires_at", "approved_by"])
    record(actor, "support.approved", grant, hours=grant.hours, self_decided=alone)


def _end(grant: SupportGrant, actor: Actor) -> None:
    _lock(grant)
    if grant.is_open:
        grant.revoked_at = timezone.now()
        grant.save(update_fields=["revoked_at"])
        record(actor, "support.revoked", grant)


@action
def revoke_grant(grant: SupportGrant, *, actor: Actor) -> None:
    """Also refuses a request."""
    actor.require(Permission.MANAGE_MEMBERS, grant)
    _end(grant, actor)


def give_up_grants(tenant: Tenant, *, operator: User) -> None:
    actor = visitor(tenant, operator)
    with acting(actor):
        for grant in SupportGrant.objects.open().filter(operator=operator):
            _end(grant, actor)


@action
def set_policy(*, needs_approval: bool, actor: Actor) -> SupportPolicy:
    actor.require(Permission.MANAGE_MEMBERS)
    policy, _created = SupportPolicy.objects.select_for_update().get_or_create()
    before = {"needs_approval": policy.needs_approval}
    if needs_approval != policy.needs_approval:
        policy.needs_approval = needs_approval
        policy.save(update_fields=["needs_approval"])
        record(actor, "support.policy_changed", policy, before=before, after={"needs_approval": needs_approval})
    return policy


def use_grant(tenant: Tenant, page: str, path: str, *, operator: User) -> SupportGrant | None:
    """The operator's grant in force, if any. Its use commits before the page is made, whatever becomes of that."""
    actor = visitor(tenant, operator)
    with acting(actor):
        grant = SupportGrant.objects.active().filter(operator=operator).order_by("-expires_at").first()
        if grant:
            use = SupportUse.objects.create(grant=grant, page=page[:300], path=path[:500])
            record(actor, "support.used", grant, page=use.page, path=use.path)
    return grant
