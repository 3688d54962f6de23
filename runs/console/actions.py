"""The try-it console. A try is a run of a hidden one-node agent, so every rule of a run applies to it."""

import json
from typing import Any

from django.db.models import Max
from django.utils.translation import gettext as _

from agents import validation
from agents.models import Agent, AgentVersion, Deployment
from agents.nodes import Flow, ToolNode
from agents.spec import AgentSpec
from reins.core.errors import Invalid, NotReady, within
from reins.core.schemas import Schema
from reins.core.specs import content_hash, plain
from runs.actions import start_run
from runs.models import Run
from tenants.acting import action
from tenants.actors import Actor
from tenants.models import Environment
from tenants.roles import Permission
from tools.registry.models import Tool, ToolVersion

ENVIRONMENTS = (Environment.DEV, Environment.TEST)
MOST_ARGUMENTS = 500


def require_trier(tool: Tool, actor: Actor) -> None:
    actor.require(Permission.TEST_AGENT, tool.project)
    if tool.visibility in (Tool.Visibility.PROJECT, Tool.Visibility.PRIVATE):
        actor.require(Permission.EDIT_TOOL, tool)


def _agent(tool: Tool) -> Agent:
    """Locked, so that the deployment stays this try's until its run exists. No document can take such a name."""
    name = f"try:{tool.name}" if len(tool.name) <= 60 else f"try:{tool.name[:47]}:{tool.pk.hex[-12:]}"
    agents = Agent.objects.select_for_update(no_key=True)
    agent = agents.get_or_create(name=name, defaults={"console_of": tool, "project": tool.project})[0]
    if agent.project_id != tool.project_id:
        agent.project = tool.project
        agent.save(update_fields=["project"])
    return agent


def _version(agent: Agent, tool: ToolVersion, names: list[str]) -> AgentVersion:
    """A node names each argument that it sends, so there is a version for each set of them."""
    spec = AgentSpec(input=tool.spec.offered_input)
    secret = sorted(spec.secret_fields.intersection(names))
    arguments = {
        name: f"{{{{ {'secret' if name in secret else 'input'}[{json.dumps(name, ensure_ascii=False)}] }}}}"
        for name in names
    }
    spec.flow = Flow(
        "call", {"call": ToolNode(tool=str(tool), arguments=arguments, reads_secret=secret, on_error="fail")}
    )
    document = plain(spec)
    hashed = content_hash([document, [tool.hash]])
    number = (agent.versions.aggregate(last=Max("number"))["last"] or 0) + 1
    fields = {"number": number, "document": document, "pinned": [tool.pk]}
    version: AgentVersion = agent.versions.get_or_create(hash=hashed, defaults=fields)[0]
    return version


@action
def try_tool(
    tool: ToolVersion, arguments: dict[str, Any], environment: str = Environment.DEV, *, actor: Actor, **run: Any
) -> Run:
    """`run` holds what else `start_run` takes, such as the `end_user` that a binding reads."""
    require_trier(tool.resource, actor)
    if environment not in ENVIRONMENTS:
        raise Invalid.at("environment", _("A tool is tried in dev or test."))
    if len(arguments) > MOST_ARGUMENTS:
        raise Invalid.at("arguments", _("A try may have at most %(most)d arguments.") % {"most": MOST_ARGUMENTS})
    schema = Schema(tool.spec.offered_input)
    arguments = schema.with_defaults(arguments)
    if problems := schema.problems(arguments):
        raise Invalid(*within("arguments", problems))
    agent = _agent(tool.resource)
    version = _version(agent, tool, sorted(arguments))
    if problems := list(validation.obstacles(version, environment, actor.member)):
        raise NotReady(*problems)
    Deployment.objects.update_or_create(agent=agent, environment=environment, defaults={"version": version})
    return start_run(agent, environment, arguments, **run, actor=actor)
