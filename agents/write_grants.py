"""Beyond test, an agent calls a version of a write tool only once someone other than the requester has agreed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.models import Agent, AgentVersion, WriteGrant
from reins.core.errors import Conflict, Invalid
from reins.core.masking import mask
from tenants import epochs
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Member
from tenants.roles import Permission
from tools.registry.models import ToolVersion

Status = WriteGrant.Status


class Need(NamedTuple):
    agent: Agent
    tool_version: ToolVersion


def ungranted(version: AgentVersion, tools: Iterable[ToolVersion]) -> list[ToolVersion]:
    held = WriteGrant.objects.filter(agent=version.resource_id, status=Status.GRANTED)
    granted = set(held.values_list("tool_version", flat=True))
    return [tool for tool in tools if tool.spec.writes and tool.pk not in granted]


def lacking(version: AgentVersion) -> list[Need]:
    """The grants that the version lacks, with those of the agents that it calls."""
    needs, versions = [], [version]
    for each in versions:
        tools = ToolVersion.objects.filter(pk__in=each.pinned).select_related("resource").order_by("id")
        needs += [Need(each.resource, tool) for tool in ungranted(each, tools)]
        called = AgentVersion.objects.filter(pk__in=each.pinned).select_related("resource")
        versions += [agent for agent in called if agent not in versions]
    return list(dict.fromkeys(needs))


def _set(grant: WriteGrant, status: str, reason: str, actor: Actor, **details: object) -> None:
    before, decided = grant.status, status != Status.PENDING
    grant.status, grant.reason = status, mask(reason)[:500] or (grant.reason if status == Status.GRANTED else "")
    grant.decided_by, grant.decided_at = (actor.member, timezone.now()) if decided else (None, None)
    grant.save(update_fields=grant.mutable)
    name = f"write_grant.{status if decided else 'requested'}"
    record(actor, name, grant, before={"status": before}, after={"status": status}, reason=reason, **details)


def _locked(need: Need, requester: Member | None) -> tuple[WriteGrant, bool]:
    grants = WriteGrant.objects.select_for_update(no_key=True)
    return grants.get_or_create(**need._asdict(), defaults={"requester": requester})


@action
def request(version: AgentVersion, reason: str = "", *, actor: Actor) -> list[WriteGrant]:
    """Ask for all that the version lacks. A request that is already open stays its first requester's."""
    actor.require(Permission.RELEASE_AGENT, version.resource)
    grants = []
    for need in lacking(version):
        actor.require(Permission.RELEASE_AGENT, need.agent)
        grant, created = _locked(need, actor.member)
        if created or grant.status in (Status.REJECTED, Status.REVOKED):
            grant.requester = actor.member
            _set(grant, Status.PENDING, reason, actor)
        grants.append(grant)
    return grants


@action
def decide(grant: WriteGrant, *, approve: bool, reason: str = "", actor: Actor) -> WriteGrant:
    """Refusing one that was granted revokes it, and no call starts under it afterwards."""
    actor.require(Permission.APPROVE_TOOLS, grant.tool_version.resource)
    epochs.advance()
    grant.refresh_from_db(from_queryset=WriteGrant.objects.select_for_update(no_key=True))
    if grant.status in (Status.REJECTED, Status.REVOKED):
        raise Conflict(_("This was %(status)s. It must be requested again.") % {"status": grant.status})
    if approve and grant.status == Status.PENDING:
        _set(grant, Status.GRANTED, reason, actor, self_decided=actor.require_second_person(grant.requester, grant))
    elif not approve:
        if not reason.strip():
            raise Invalid.at("reason", _("Say why."))
        _set(grant, Status.REVOKED if grant.status == Status.GRANTED else Status.REJECTED, reason, actor)
    return grant


def grant(needs: Sequence[Need], requester: Member | None, actor: Actor) -> None:
    """As part of a wider decision. The caller has established that the actor may make it, and is not the requester."""
    if needs:
        epochs.advance()
    for need in needs:
        row = _locked(need, requester)[0]
        row.requester = requester
        _set(row, Status.GRANTED, "", actor)


def never_refused(needs: Iterable[Need]) -> list[Need]:
    refused = WriteGrant.objects.filter(status__in=(Status.REJECTED, Status.REVOKED))
    return [need for need in needs if not refused.filter(**need._asdict()).exists()]
