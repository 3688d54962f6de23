"""The people who decide calls."""

from dataclasses import dataclass

from runs.models import Approval
from tenants.actors import Actor
from tenants.models import Group, Member
from tenants.roles import BY_ROLE, Permission

DECIDING_ROLES = [role for role, permissions in BY_ROLE.items() if Permission.DECIDE_ASSIGNED in permissions]


@dataclass(frozen=True, eq=False)
class Decider:
    actor: Actor
    member: Member
    names: frozenset[str]  # by which an approval may name them

    @property
    def is_operator(self) -> bool:
        return self.actor.can(Permission.DECIDE_CALLS)

    def is_named(self, approval: Approval) -> bool:
        return not self.names.isdisjoint(approval.approvers)

    def is_impartial(self, approval: Approval) -> bool:
        return not self.actor.is_behind(approval.run.requester) and approval.endorsed_by_id != self.member.pk

    def may_decide(self, approval: Approval) -> bool:
        return self.is_impartial(approval) and (self.is_operator or self.is_named(approval))


def staff() -> list[Decider]:
    members = Member.objects.current().filter(is_service=False, roles__overlap=DECIDING_ROLES).order_by("name")
    everyone = list(Group.objects.filter(is_everyone=True))
    return [
        Decider(
            Actor.of(member),
            member,
            frozenset([member.user.email, *(group.name.lower() for group in (*member.groups.all(), *everyone))]),
        )
        for member in members.select_related("user", "tenant").prefetch_related("groups")
    ]


def assignable(approval: Approval, deciders: list[Decider], actor: Actor) -> list[Decider]:
    """Only an operator may bring in an approver whom the call does not name."""
    widens = actor.can(Permission.DECIDE_CALLS)
    return [each for each in deciders if (each.is_impartial(approval) if widens else each.may_decide(approval))]
