"""From the identity provider's groups to roles and groups. A rule reaches no further than its own tenant."""

from collections.abc import Collection, Sequence

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from tenants.acting import acting, action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.members.actions import EVERY_CLAIM, end_access, membership, roles_by_rule, store
from tenants.members.checks import clean_roles, lock_members
from tenants.models import Group, GroupMember, Member, Tenant, User
from tenants.roles import Permission, Role
from tenants.signin.accounts import tenants_that_know
from tenants.signin.models import Rule

BY = "single sign-on"
MAX_CLAIM_LENGTH = 300


def _standing(member: Member) -> dict[str, list[str]]:
    groups = GroupMember.objects.filter(member=member.pk).values_list("group__name", flat=True)
    return {"roles": member.roles, "groups": sorted(groups)}


def _settle(member: Member, claims: Collection[str], actor: Actor, *, for_good: bool = True) -> None:
    """Make what the member has by rule follow from these claims, leaving alone what was given by hand."""
    rules = list(Rule.objects.filter(claim__in=claims))
    matched = sorted({rule.claim for rule in rules} | ({EVERY_CLAIM} & set(claims)))
    if member.is_barred or not (matched or member.claims or (for_good and member.removed_at)):
        return
    wanted = {group_id for rule in rules for group_id in rule.group_ids}
    joined = dict(GroupMember.objects.filter(member=member.pk).values_list("group", "by_rule"))
    missing, stale = wanted - joined.keys(), [pk for pk, by_rule in joined.items() if by_rule and pk not in wanted]
    roles = roles_by_rule(matched).union(member.given_roles)
    if roles and (matched, roles) == (member.claims, set(member.roles)) and not (missing or stale):
        return
    before, member.claims = _standing(member), matched
    if roles or not for_good:
        member.removed_at = None if roles else timezone.now()
        store(member, member.given_roles)
        GroupMember.objects.filter(member=member, group__in=stale).delete()
        GroupMember.objects.bulk_create(GroupMember(member=member, group_id=pk, by_rule=True) for pk in missing)
    else:
        end_access(member)
    if (after := _standing(member)) != before:
        record(actor, "member.rules_applied", member, before=before, after=after)


def tenants_for(claims: Sequence[str]) -> list[Tenant]:
    """Those that would take in someone with these groups."""
    default = Tenant.objects.filter(slug=settings.OIDC_DEFAULT_TENANT, is_active=True)
    return [*default, *Tenant.objects.raw("SELECT * FROM reins_tenants_of_claims(%s::text[])", [list(claims)])]


def apply_rules(person: User, claims: Sequence[str] | None, name: str = "") -> None:
    """`claims` is None after a password sign-in, which cannot show the person's groups: what they had by rule is
    then set aside, with their keys and grants kept, until the provider confirms it again."""
    for tenant in dict.fromkeys([*tenants_that_know(person), *(() if claims is None else tenants_for(claims))]):
        held = set(claims or ()) - {EVERY_CLAIM}
        if claims is not None and tenant.slug == settings.OIDC_DEFAULT_TENANT:
            held.add(EVERY_CLAIM)
        actor = Actor.system(tenant, BY)
        with acting(actor):
            lock_members()
            _settle(membership(person, name), held, actor, for_good=claims is not None)


def _resettle(claim: str, actor: Actor) -> None:
    for member in Member.objects.filter(claims__contains=[claim]):
        _settle(member, member.claims, actor)


def _summary(rule: Rule) -> dict[str, list[str]]:
    groups = Group.objects.filter(pk__in=rule.group_ids).values_list("name", flat=True)
    return {"roles": rule.roles, "groups": sorted(groups)}


@action
def save_rule(claim: str, roles: Sequence[str] = (), groups: Sequence[Group] = (), *, actor: Actor) -> Rule:
    """Creates or replaces the rule for one group. Those whom it has matched before feel the change at once."""
    actor.require(Permission.MANAGE_MEMBERS)
    if not 0 < len(claim) <= MAX_CLAIM_LENGTH or claim == EVERY_CLAIM:
        raise Invalid.at("claim", _("Name one group exactly as the provider does, in at most 300 characters."))
    if any(group.is_everyone for group in groups):
        raise Invalid.at("groups", _("Every person is in Everyone already."))
    lock_members()
    found = Rule.objects.filter(claim=claim).first()
    before, rule = found and _summary(found), found or Rule(claim=claim)
    rule.roles = clean_roles(roles or [Role.USER])
    rule.group_ids = list(Group.objects.filter(pk__in=[group.pk for group in groups]).values_list("pk", flat=True))
    rule.save()
    record(actor, "sso_rule.saved", rule, before=before, after=_summary(rule))
    _resettle(claim, actor)
    return rule


@action
def delete_rule(rule: Rule, *, actor: Actor) -> None:
    actor.require(Permission.MANAGE_MEMBERS)
    lock_members()
    record(actor, "sso_rule.deleted", rule, before=_summary(rule))
    rule.delete()
    _resettle(rule.claim, actor)
