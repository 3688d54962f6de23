"""What a requester may still do with an agent version. Every step is checked against it."""

from dataclasses import dataclass, field
from functools import lru_cache
from uuid import UUID

from agents import validation
from agents.models import AgentVersion, permission_to_run
from reins.core.db.scope import briefly, tenant_scope
from runs.engine.store import Claim
from tenants.actors import Actor
from tenants.models import Member
from tools.registry import switches


@dataclass(frozen=True)
class Standing:
    refusal: str = ""  # why the run may not go on at all
    halted: bool = False  # by a kill switch, which breaks off even a write
    barred: dict[UUID, str] = field(default_factory=dict)  # why each of these versions may not be called


def standing(run: Claim, epoch: int) -> Standing:
    return _standing(run.tenant_id, epoch, run.requester_id, run.version_id, run.environment)


@lru_cache(maxsize=8192)
def _standing(tenant_id: UUID, epoch: int, requester_id: UUID, version_id: UUID, environment: str) -> Standing:
    """`epoch` only keys the cache: a step that relied on an outdated answer does not commit."""
    with briefly(), tenant_scope(tenant_id):
        version = AgentVersion.objects.select_related("resource", "tenant").get(pk=version_id)
        if not version.tenant.is_active:
            return Standing("The tenant has been suspended.", halted=True)
        off = switches.reasons()
        if reason := validation.halt(version, off):
            return Standing(reason, halted=True)
        member = Member.objects.current().select_related("tenant").filter(pk=requester_id).first()
        if member is None:
            return Standing("Whoever started this run has been removed.")
        if not Actor.of(member).can(permission_to_run(environment), version.resource):
            return Standing(f"{member} may not run {version.resource} in {environment}.")
        tools = validation.barred_tools(version, environment, member, off)
        return Standing(barred=tools | validation.barred_models(version, off))
