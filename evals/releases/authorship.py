"""Whoever approves a release also lets the agents that it calls go live, and may have written one of them."""

from django.utils.translation import gettext as _

from agents import write_grants
from agents.models import AgentVersion
from evals.releases.models import Release, Status
from reins.core.errors import Denied
from tenants.actors import Actor
from tenants.models import Member
from tenants.roles import Permission

RELEASED = (Status.ROLLING, Status.LIVE, Status.SUPERSEDED)


def _called(version: AgentVersion) -> list[AgentVersion]:
    """At any depth."""
    versions = [version]
    for one in versions:
        pinned = AgentVersion.objects.filter(pk__in=one.pinned).select_related("resource", "author")
        versions += [each for each in pinned if each not in versions]
    return versions[1:]


def _was_seconded(version: AgentVersion) -> bool:
    orders = version.releases.filter(status__in=RELEASED).select_related("approver")
    return any(order.approver and not Actor.of(order.approver).is_behind(version.author) for order in orders)


def _has_impartial_decider(release: Release, unseconded: list[AgentVersion]) -> bool:
    involved = [release.requester, release.version.author, *(each.author for each in unseconded)]
    tools = [need.tool_version.resource for need in write_grants.lacking(release.version)]
    return any(
        person.can(Permission.DECIDE_RELEASES, release.agent)
        and all(person.can(Permission.APPROVE_TOOLS, tool) for tool in tools)
        and not any(map(person.is_behind, involved))
        for person in map(Actor.of, Member.objects.current().filter(is_service=False).select_related("tenant", "user"))
    )


def require_impartial(release: Release, actor: Actor) -> list[str]:
    """Returns the called versions that the actor wrote and may approve all the same."""
    called = _called(release.version)
    unseconded = [each for each in called if not _was_seconded(each)]
    own = [str(each) for each in unseconded if actor.is_behind(each.author)]
    if own and _has_impartial_decider(release, unseconded):
        message = _("You wrote %(versions)s, which this version calls and nobody else has approved. Ask a colleague.")
        raise Denied(message % {"versions": ", ".join(own)}, subject=release)
    return [str(each) for each in called if actor.is_behind(each.author)]


def written_by_approver(release: Release) -> list[str]:
    approver = release.approver and Actor.of(release.approver)
    return [str(each) for each in _called(release.version) if approver.is_behind(each.author)] if approver else []
