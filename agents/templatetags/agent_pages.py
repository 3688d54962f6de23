from dataclasses import dataclass

from django import template

from agents.models import INSPECT, Agent, AgentVersion
from tenants.actors import Actor
from tenants.models import Environment
from tools.llm.models import ModelVersion

register = template.Library()


@dataclass(frozen=True)
class Summary:
    may_inspect: bool
    description: str
    scripted: bool
    scripted_only_in: list[str]  # empty when every version in view is scripted


def can_inspect(actor: Actor, agent: Agent) -> bool:
    return any(actor.can(permission, agent) for permission in INSPECT)


@register.simple_tag
def agent_summary(agent: Agent, actor: Actor) -> Summary:
    """What the header of each of an agent's tabs tells this reader."""
    may_inspect = can_inspect(actor, agent)
    deployed = {each.environment: each.version for each in agent.deployments.select_related("version")}
    in_view: dict[str, AgentVersion] = {
        each.value: deployed[each] for each in Environment if each in deployed and (may_inspect or each.needs_release)
    }
    if may_inspect and agent.newest not in in_view.values():
        in_view[str(agent.newest)] = agent.newest
    versions = list(in_view.values())
    models = ModelVersion.objects.filter(pk__in={pin for version in versions for pin in version.pinned})
    scripts = {model.pk for model in models if model.spec.provider == "scripted"}
    scripted = [place for place, version in in_view.items() if scripts.intersection(version.pinned)]
    described = agent.newest if may_inspect else next(reversed(versions), None)
    description = described.spec.description if described else ""
    return Summary(may_inspect, description, bool(scripted), scripted if len(scripted) < len(in_view) else [])
