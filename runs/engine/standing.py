"""What a requester may still do with an agent version. Every step is checked against it."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from uuid import UUID
from weakref import WeakValueDictionary

from agents import validation
from agents.manifest import Manifest, manifest_of
from agents.models import AgentVersion, permission_to_run
from reins.core.db.scope import briefly, tenant_scope
from runs import routing
from runs.engine.store import Claim
from tenants.actors import Actor
from tenants.models import Environment, Member
from tools.registry import switches


@dataclass(frozen=True)
class Standing:
    refusal: str = ""  # why the run may not go on at all
    halted: bool = False  # by a kill switch, which breaks off even a write
    barred: dict[UUID, str] = field(default_factory=dict)  # why each of these versions may not be called
    orders: list[routing.Order] = field(default_factory=list)  # under which the version went out here


# The released versions that this process holds, for the drift check.
compiled: WeakValueDictionary[tuple[UUID, UUID], Manifest] = WeakValueDictionary()


def standing(run: Claim, epoch: int) -> Standing:
    return _standing(run.tenant_id, epoch, run.requester_id, run.version_id, run.environment)


@lru_cache(maxsize=8192)
def _standing(tenant_id: UUID, epoch: int, requester_id: UUID, version_id: UUID, environment: str) -> Standing:
    """`epoch` only keys the cache: a step that relied on an outdated answer does not commit."""
    with briefly(), tenant_scope(tenant_id):
        found = _rights(requester_id, version_id, environment)
        if not Environment(environment).needs_release:
            return found
        compiled[tenant_id, version_id] = manifest_of(tenant_id, version_id)
        return replace(found, orders=routing.router.orders(version_id, environment))


def _rights(requester_id: UUID, version_id: UUID, environment: str) -> Standing:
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
