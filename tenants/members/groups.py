from django.db.models import QuerySet
from django.utils.translation import gettext as _

from reins.core.errors import Conflict, Invalid
from tenants import epochs, grants
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.members.checks import clean_name, lock_members, require_current
from tenants.models import Group, GroupMember, Member
from tenants.roles import Permission
from tenants.signin.models import Rule


def members_of(group: Group) -> QuerySet[Member]:
    members = Member.objects.filter(removed_at=None).select_related("user")
    return members.filter(is_service=False) if group.is_everyone else members.filter(groups=group)


def _begin(group: Group, actor: Actor) -> None:
    actor.require(Permission.MANAGE_MEMBERS)
    if group.is_everyone:
        raise Conflict(_("Everyone is built in: it always holds every person, and no service account."))
    lock_members()
    if not group._state.adding and not Group.objects.filter(pk=group.pk).exists():
        raise Conflict(_("This group has been deleted."))


def _name(group: Group, name: str) -> None:
    """Approvers are named by address or by group, whatever the case, so neither may pass for another."""
    name = clean_name(name)
    if "@" in name:
        raise Invalid.at("name", _("A group's name cannot contain @."))
    if name.lower() in {other.name.lower() for other in Group.objects.exclude(pk=group.pk)}:
        raise Invalid.at("name", _("A group already has this name."))
    group.name = name
    group.save()


@action
def create_group(name: str, *, actor: Actor) -> Group:
    group = Group()
    _begin(group, actor)
    _name(group, name)
    record(actor, "group.created", group, after={"name": group.name})
    return group


@action
def rename_group(group: Group, name: str, *, actor: Actor) -> Group:
    _begin(group, actor)
    before = group.name
    _name(group, name)
    record(actor, "group.renamed", group, before={"name": before}, after={"name": group.name})
    epochs.advance()
    return group


@action
def delete_group(group: Group, *, actor: Actor) -> None:
    _begin(group, actor)
    if rule := Rule.objects.filter(group_ids__contains=[group.pk]).first():
        raise Conflict(_("The sign-on rule for %(claim)s fills this group. Change it first.") % {"claim": rule})
    if shared := grants.reaching(group):
        raise Conflict(_("%(name)s is shared with this group. Stop sharing it first.") % {"name": shared[0].on})
    record(actor, "group.deleted", group, before={"members": [member.name for member in group.members.all()]})
    group.delete()
    epochs.advance()


@action
def add_to_group(group: Group, member: Member, *, actor: Actor) -> None:
    """Someone whom a rule put there now stays, whatever the identity provider says."""
    _begin(group, actor)
    require_current(member)
    GroupMember.objects.update_or_create(group=group, member=member, defaults={"by_rule": False})
    record(actor, "group.member_added", group, after={"member": member.name, "member_id": member.pk})
    epochs.advance()


@action
def remove_from_group(group: Group, member: Member, *, actor: Actor) -> None:
    _begin(group, actor)
    if Rule.objects.filter(claim__in=member.claims, group_ids__contains=[group.pk]).exists():
        message = _("A sign-on rule puts %(name)s in this group. Change the rule, or their groups at the provider.")
        raise Conflict(message % {"name": member})
    if GroupMember.objects.filter(group=group, member=member).delete()[0]:
        record(actor, "group.member_removed", group, before={"member": member.name, "member_id": member.pk})
        epochs.advance()
