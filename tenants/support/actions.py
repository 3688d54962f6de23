"""What platform operators change. Each change is audited in the tenants that it affects."""

from django.db import transaction
from django.db.models import QuerySet
from django.forms import model_to_dict
from django.utils.translation import gettext as _

from reins.core.db.scope import tenant_scope
from reins.core.errors import Conflict, Invalid
from tenants.acting import acting
from tenants.actions import create_tenant
from tenants.actors import Actor
from tenants.identity import tenants_of
from tenants.members.checks import lock_members
from tenants.members.invitations import invite, revoke_invitation
from tenants.models import Member, Tenant, User
from tenants.roles import Role
from tenants.signin.models import Invitation
from tenants.support import egress
from tenants.support.models import EgressRule, Quota
from tenants.support.operators import announce, label, require_operator, sign


def open_tenant(slug: str, name: str, *, operator: User) -> Tenant:
    require_operator(operator)
    return create_tenant(slug, name, by=label(operator))


def awaits_owner(tenant: Tenant) -> bool:
    with tenant_scope(tenant.pk):
        return not Member.objects.exists()  # removed members stay, so this never becomes true again


def invite_first_owner(tenant: Tenant, email: str, *, operator: User) -> str:
    """Returns the link, which replaces any earlier one."""
    require_operator(operator)
    actor = Actor.system(tenant, label(operator))
    with acting(actor):
        lock_members()
        if not awaits_owner(tenant):
            raise Conflict(_("This tenant has members. Only its owners add more."))
        for earlier in Invitation.objects.pending():
            revoke_invitation(earlier, actor=actor)
        return invite(email, [Role.OWNER], actor=actor)[1]


@transaction.atomic
def change_tenant(tenant: Tenant, *, name: str, is_active: bool, operator: User) -> None:
    tenant = Tenant.objects.get(pk=tenant.pk)
    sign(tenant, operator)
    if name != tenant.name:
        announce([tenant], operator, "tenant.renamed", tenant, before={"name": tenant.name}, after={"name": name})
    if is_active != tenant.is_active:
        announce([tenant], operator, "tenant.reinstated" if is_active else "tenant.suspended", tenant)
    # Saved last: the epoch's lock comes before the tenant's row everywhere else too.
    tenant.name, tenant.is_active = name, is_active
    tenant.save(update_fields=["name", "is_active"])


@transaction.atomic
def change_person(person: User, *, is_active: bool, is_staff: bool, operator: User) -> None:
    if person == operator and not (is_active and is_staff):
        raise Invalid.at("", _("You cannot end your own access. Ask another operator."))
    person = User.objects.get(pk=person.pk)
    sign(person, operator)
    if is_staff and not person.is_staff and person.is_unproven:
        message = _("Whoever invited this address may have made the account. Use `reins add_platform_operator`.")
        raise Invalid.at("is_staff", message)
    if is_active != person.is_active:
        announce(tenants_of(person), operator, "person.reactivated" if is_active else "person.deactivated", person)
    person.is_active, person.is_staff = is_active, is_staff
    person.save(update_fields=["is_active", "is_staff"])


@transaction.atomic
def set_quota(quota: Quota, *, operator: User) -> None:
    sign(quota, operator)
    before, after = (model_to_dict(each, exclude=["applies_to"]) for each in (Quota.objects.get(pk=quota.pk), quota))
    quota.save()
    announce([quota.applies_to], operator, "quota.changed", quota.applies_to, before=before, after=after)


def _affected(rule: EgressRule) -> QuerySet[Tenant]:
    return Tenant.objects.filter(pk=rule.applies_to_id) if rule.applies_to_id else Tenant.objects.all()


@transaction.atomic
def save_egress_rule(rule: EgressRule, *, operator: User) -> None:
    sign(rule, operator)
    rule.target = egress.normalise(rule.target)
    before = EgressRule.objects.select_for_update().filter(pk=rule.pk).first()
    rule.save()
    if before and (before.target, before.applies_to_id) == (rule.target, rule.applies_to_id):
        return
    if before:
        announce(_affected(before), operator, "egress.closed", before)
    announce(_affected(rule), operator, "egress.opened", rule)


@transaction.atomic
def remove_egress_rule(rule: EgressRule, *, operator: User) -> None:
    sign(rule, operator)
    announce(_affected(rule), operator, "egress.closed", rule)
    rule.delete()
