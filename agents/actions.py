from typing import Any, Protocol

from django.utils.translation import gettext as _

from agents import validation
from agents.models import Agent, AgentVersion, Deployment
from agents.pinning import pin_references
from reins.core.errors import Invalid, NotReady, Problem
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Environment
from tenants.resources.actions import Saved, read, require_editor, save_version
from tenants.roles import Permission
from tenants.support.quotas import require_room_for_agent

State = AgentVersion.State


class Order(Protocol):
    pk: Any

    def get_absolute_url(self) -> str: ...


class Orderer(Protocol):
    def __call__(self, version: AgentVersion, environment: str, *, actor: Actor) -> Order: ...


class Releasing:
    """evals.releases sets both as Django starts."""

    request: Orderer
    install: Orderer


releasing = Releasing()


@action
def save_agent(document: dict[str, Any], *, based_on: int | None = None, actor: Actor) -> Saved:
    require_editor(Agent, document.get("name"), document.get("project"), actor)
    header, spec = read(document, AgentVersion)
    pins, problems = pin_references(header.name, spec, actor)
    if problems := [*problems, *validation.faults(spec)]:
        raise Invalid(*problems)
    if not Agent.objects.filter(name=header.name).exists():
        require_room_for_agent(actor.tenant)
    pinned = [pin.pk for pin in pins]
    return save_version(Agent, header, spec, pins=pins, based_on=based_on, actor=actor, pinned=pinned)


def require_not_retired(version: AgentVersion) -> None:
    if AgentVersion.objects.filter(pk=version.pk, state=State.RETIRED).exists():
        raise NotReady(Problem("", _("%(version)s is retired.") % {"version": version}))


@action
def deploy(version: AgentVersion, environment: str, *, actor: Actor) -> Order | None:
    """To dev or test at once. For staging or prod, it returns the release order that awaits approval."""
    if Environment(environment).needs_release:
        return releasing.request(version, environment, actor=actor)
    actor.require(Permission.EDIT_AGENT, version.resource)
    activate(version, environment, actor)
    return None


def activate(version: AgentVersion, environment: str, actor: Actor) -> None:
    """With nobody's approval. In staging and prod only the platform itself may, under an order that says so."""
    if Environment(environment).needs_release:
        releasing.install(version, environment, actor=actor)
        return
    require_not_retired(version)
    if problems := list(validation.obstacles(version, environment, actor.member)):
        raise NotReady(*problems)
    point(version, environment, actor)


def point(version: AgentVersion, environment: str, actor: Actor) -> Deployment:
    """Give an environment's new runs a version. For staging and prod, the database demands a release order."""
    agent = Agent.objects.select_for_update(no_key=True).get(pk=version.resource_id)
    deployment = agent.deployments.filter(environment=environment).first()
    before = deployment and deployment.version
    if deployment and before == version and not deployment.canary_id:
        return deployment
    deployment = deployment or Deployment(agent=agent, environment=environment)
    deployment.version, deployment.canary, deployment.is_blocked = version, None, False
    deployment.save()
    if environment == Environment.PROD:
        agent.versions.filter(state=State.ACTIVE).update(state=State.DEPRECATED)
        agent.versions.filter(pk=version.pk).update(state=State.ACTIVE)
    else:
        agent.versions.filter(pk=version.pk, state=State.DRAFT).update(state=State.TESTING)
    version.refresh_from_db(fields=["state"])
    change = {"before": {"version": before and before.number}, "after": {"version": version.number}}
    record(actor, "agent.deployed", version, **change, environment=environment, hash=version.hash)
    return deployment
