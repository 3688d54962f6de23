"""What platform operators change. Each change is audited in the tenants that it affects."""

from django.db import transaction
from django.db.models import QuerySet
from django.forms import model_to_dict
from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from tenants.actions import create_tenant
from tenants.actors import Actor
from tenants.identity import tenants_of
from tenants.members.actions import add_member
from tenants.models import Tenant, User
from tenants.roles import Role
from tenants.support import egress
from tenants.support.models import EgressRule, Quota
from tenants.support.operators import announce, label, require_operator, sign


@transaction.atomic
def open_tenant(slug: str, name: str, owner: str, *, operator: User) -> Tenant:
    """The only time that an operator adds a member."""
    require_operator(operator)
    tenant = create_tenant(slug, name, by=label(operator))
    add_member(owner, [Role.OWNER], actor=Actor.system(tenant, label(operator)))
    return tenant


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
