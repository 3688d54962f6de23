"""`faults` keep a document from being saved. `obstacles` keep a saved version from being deployed, and can pass."""

from collections.abc import Iterator
from functools import partial
from uuid import UUID

from django.utils.translation import gettext as _

from agents import write_grants
from agents.budget_checks import above_parents, step_faults
from agents.flow_checks import FlowChecks
from agents.flow_references import reference_problems
from agents.model_checks import model_obstacles
from agents.models import AgentVersion
from agents.nodes import LlmNode, walk
from agents.spec import AgentSpec
from reins.core.errors import Problem
from reins.core.specs import schema_problems
from tenants.models import Environment, Member
from tools.llm.models import ModelVersion
from tools.llm.pricing import price_of
from tools.llm.shared import withdrawal
from tools.mcp import drift
from tools.registry import switches
from tools.registry.models import ToolVersion


def faults(spec: AgentSpec) -> Iterator[Problem]:
    if problems := schema_problems(spec.input, "input", must_be_object=True):
        yield from problems
        return
    nodes = [node for _path, _name, node in walk(spec.graph.nodes)]
    if not spec.model and any(isinstance(node, LlmNode) and not node.model for node in nodes):
        yield Problem("model", _("This field is required."))
    if spec.flow:
        yield from schema_problems(spec.output, "output", must_be_object=True)
        for name in ("prompt", "tools"):
            if getattr(spec, name):
                yield Problem(name, _("With a `flow`, this belongs on its llm nodes."))
    yield from FlowChecks(spec).problems()
    yield from step_faults(spec)


def disabled(version: AgentVersion | ModelVersion | ToolVersion, off: dict[UUID, str]) -> str | None:
    for subject in (version.resource, version):
        if subject.pk in off:
            return _("%(name)s is disabled: %(reason)s") % {"name": subject, "reason": off[subject.pk]}
    return None


def halt(version: AgentVersion, off: dict[UUID, str]) -> str | None:
    """The switch that stops the version altogether, if any."""
    if version.tenant_id in off:
        return _("Every agent of this tenant is disabled: %(reason)s") % {"reason": off[version.tenant_id]}
    return disabled(version, off)


def barred_models(version: AgentVersion, off: dict[UUID, str]) -> dict[UUID, str]:
    models = ModelVersion.objects.filter(pk__in=version.pinned, resource__in=list(off)).select_related("resource")
    return {model.pk: str(disabled(model, off)) for model in models}


def barred_tools(
    version: AgentVersion, environment: str | None, member: Member | None, off: dict[UUID, str]
) -> dict[UUID, str]:
    """Why each of these may not be called. Validation, deployment and every call ask this one question."""
    agent = version.resource
    tools = list(ToolVersion.objects.filter(pk__in=version.pinned).select_related("resource").order_by("id"))
    ungranted = write_grants.ungranted(version, tools) if environment and Environment(environment).needs_release else []

    def obstacle(tool: ToolVersion) -> str | None:
        names = {"tool": tool, "agent": agent, "environment": environment}
        if reason := tool.obstacle(environment, member) or disabled(tool, off) or drift.obstacle(tool, environment):
            return reason
        if not (tool.resource.is_open_to(agent.name, agent.project_id) or agent.console_of_id == tool.resource_id):
            return _("%(tool)s is not visible to %(agent)s. Whoever edits the tool can change that.") % names
        if tool in ungranted:
            return _("%(agent)s needs a grant to write with %(tool)s in %(environment)s.") % names
        return None

    return {tool.pk: reason for tool in tools if (reason := obstacle(tool))}


def _own_obstacles(version: AgentVersion, environment: str | None, member: Member | None) -> Iterator[Problem]:
    off = switches.reasons()
    # While an agent or the tenant is off, its repair can still be deployed.
    if version.pk in off:
        yield Problem("", str(disabled(version, {version.pk: off[version.pk]})))
    if version.state == AgentVersion.State.RETIRED:
        yield Problem("", _("%(version)s is retired.") % {"version": version})
    yield from (Problem("tools", reason) for reason in barred_tools(version, environment, member, off).values())
    yield from (Problem("model", reason) for reason in barred_models(version, off).values())
    for model in ModelVersion.objects.filter(pk__in=version.pinned).select_related("resource"):
        if reason := withdrawal(model):
            yield Problem("model", reason)
        if price_of(model.spec) is None and version.spec.budget.run_tokens is None:
            message = _(
                "%(model)s has no known price, so the budget could not stop it. Give the model a `price` "
                "(0 for a local one), or the agent a `budget.run_tokens`."
            )
            yield Problem("model", message % {"model": model})
    yield from model_obstacles(version)
    # The wider budget holds in any case, so trying a version out need not wait for this to be tidied.
    if environment is None or Environment(environment).needs_release:
        yield from above_parents(version)


def obstacles(version: AgentVersion, environment: str | None, member: Member | None) -> Iterator[Problem]:
    own = partial(_own_obstacles, environment=environment, member=member)
    yield from own(version)
    yield from reference_problems(version, own)
