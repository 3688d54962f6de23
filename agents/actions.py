from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from agents import validation
from agents.models import Agent, AgentVersion, Deployment
from agents.spec import AgentSpec
from reins.core.errors import Conflict, Invalid, NotReady, Problem
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Environment
from tenants.resources.actions import Saved, read, require_editor, save_version
from tenants.resources.models import Version
from tenants.roles import Permission
from tools.llm.models import ModelVersion
from tools.registry.models import ToolVersion

State = AgentVersion.State


def _pin(name: str, spec: AgentSpec, actor: Actor) -> tuple[list[Version], list[Problem]]:
    """Rewrite each reference in the spec as `name@number`."""
    pins: set[Version] = set()
    problems = []
    # Someone who was granted one agent may keep its tools, but cannot hand it tools that are hidden from them.
    current = AgentVersion.find(AgentVersion.objects.all(), name)
    tools = ToolVersion.objects.visible_to(actor) | ToolVersion.objects.filter(pk__in=current.pinned if current else ())

    def pin(among: QuerySet[Any], reference: str, field: str) -> str:
        version = among.model.find(among, reference)
        if version is None:
            kind = among.model.resource.field.related_model.kind
            problems.append(Problem(field, _("There is no %(kind)s %(name)s.") % {"kind": kind, "name": reference}))
            return reference
        pins.add(version)
        return str(version)

    def pin_tools(references: list[str], field: str) -> list[str]:
        return [pin(tools, reference, f"{field}[{index}]") for index, reference in enumerate(references)]

    spec.model = pin(ModelVersion.objects.all(), spec.model, "model")
    spec.tools = pin_tools(spec.tools, "tools")
    for key, node in spec.llm_nodes.items() if spec.flow else ():
        node.model = node.model and pin(ModelVersion.objects.all(), node.model, spec.path(key, "model"))
        node.tools = pin_tools(node.tools, spec.path(key, "tools"))
    return sorted(pins, key=lambda version: version.pk), problems


@action
def save_agent(document: dict[str, Any], *, based_on: int | None = None, actor: Actor) -> Saved:
    require_editor(Agent, document.get("name"), document.get("project"), actor)
    header, spec = read(document, AgentVersion)
    pins, problems = _pin(header.name, spec, actor)
    if problems := [*problems, *validation.faults(spec)]:
        raise Invalid(*problems)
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
