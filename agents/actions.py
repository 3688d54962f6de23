from typing import Any

from django.utils.translation import gettext as _

from agents import validation, write_grants
from agents.models import Agent, AgentVersion, Deployment
from agents.pinning import pin_references
from reins.core.errors import Conflict, Invalid, NotReady
from tenants.acting import action
from tenants.actors import EVERYTHING, Actor
from tenants.audit.log import record
from tenants.models import Environment
from tenants.resources.actions import Saved, read, require_editor, save_version
from tenants.roles import Permission
from tenants.support.quotas import require_room_for_agent

State = AgentVersion.State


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


@action
def deploy(version: AgentVersion, environment: str, *, actor: Actor) -> Deployment:
    if Environment(environment).needs_release:
        actor.require(Permission.RELEASE_AGENT, version.resource)
        raise Conflict(
            _("%(version)s has no passed evaluation, which %(environment)s requires.")
            % {"version": version, "environment": environment}
        )
    actor.require(Permission.EDIT_AGENT, version.resource)
    return activate(version, environment, actor)


def activate(version: AgentVersion, environment: str, actor: Actor) -> Deployment:
    """Point an environment at a version. The caller has established the right to."""
    # Only the platform's own actor holds this very set. It does not undo what a person has refused.
    if actor.permissions is EVERYTHING and Environment(environment).needs_release:
        write_grants.grant(write_grants.never_refused(write_grants.lacking(version)), None, actor)
    if problems := list(validation.obstacles(version, environment, actor.member)):
        raise NotReady(*problems)
    agent = Agent.objects.select_for_update(no_key=True).get(pk=version.resource_id)
    deployment = agent.deployments.filter(environment=environment).first()
    before = deployment and deployment.version
    if deployment and before == version:
        return deployment
    deployment = deployment or Deployment(agent=agent, environment=environment)
    deployment.version = version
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
