"""Which version a new run gets. Asked only during a canary, or for a conversation that began on another version."""

import hashlib
from uuid import UUID

from agents.models import AgentVersion
from evals.gates.spec import Stage
from evals.releases.models import Kind, Release, Status
from runs.routing import Arrival, Order
from tenants.grants import groups_of, held_by
from tenants.models import Project
from tools.registry import switches


def bucket(release_id: UUID, person: str) -> float:
    """From 0 up to 100. Each release draws afresh, so that the same people are not always first."""
    return int.from_bytes(hashlib.sha256(release_id.bytes + person.encode()).digest()[:6]) / 2**48 * 100


def _selects(release: Release, stages: list[Stage], arrival: Arrival) -> bool:
    member = arrival.member
    if bucket(release.pk, arrival.end_user or str(member.pk)) < max(stage.percent or 0 for stage in stages):
        return True
    if any(arrival.tenant in stage.tenants for stage in stages):
        return True
    groups = [name for stage in stages for name in stage.groups]
    if groups and groups_of(member).filter(name__in=groups).exists():
        return True
    projects = [name for stage in stages for name in stage.projects]
    return (
        bool(projects)
        and Project.objects.filter(name__in=projects, pk__in=set().union(*held_by(member).values())).exists()
    )


def _keeps(arrival: Arrival, earlier: UUID) -> bool:
    deployment = arrival.deployment
    orders = Release.objects.filter(agent=deployment.agent_id, environment=deployment.environment)
    last = orders.filter(version=earlier).exclude(approved_at=None).select_related("version").order_by("id").last()
    if last is None or last.status != Status.SUPERSEDED or last.version.state == AgentVersion.State.RETIRED:
        return False
    # An emergency is a repair that everyone needs.
    repairs = orders.filter(kind=Kind.EMERGENCY, pk__gt=last.pk, status__in=(Status.LIVE, Status.SUPERSEDED))
    return not repairs.exists() and earlier not in switches.reasons()


def choose(arrival: Arrival) -> UUID:
    deployment, earlier = arrival.deployment, arrival.earlier
    if earlier:
        return earlier if earlier == deployment.canary_id or _keeps(arrival, earlier) else deployment.version_id
    rolling = Release.objects.filter(agent=deployment.agent_id, environment=deployment.environment)
    release = rolling.filter(status=Status.ROLLING).first()
    # Whoever an earlier stage selected stays selected.
    if release and release.in_canary and _selects(release, release.stages[: release.stage + 1], arrival):
        return release.version_id
    return deployment.version_id


def orders(version_id: UUID, environment: str) -> list[Order]:
    approved = Release.objects.filter(version=version_id, environment=environment).exclude(kind=Kind.ROLLBACK)
    return [Order(each.pk, each.kind, each.approved_at) for each in approved.order_by("id") if each.approved_at]
