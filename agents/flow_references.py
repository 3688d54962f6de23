"""What is wrong between a flow and the tools and agents that it pins, with each problem at its node."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

from django.utils.translation import gettext as _

from agents import nodes as n
from agents.flow_fields import absent_fields, texts
from agents.models import AgentVersion
from agents.spec import MESSAGE_INPUT, AgentSpec
from reins.core.errors import Problem, within
from reins.core.schemas import Schema
from reins.core.templating import variables
from tools.registry.models import ToolVersion

DEEPEST_CALL = 5

Obstacles = Callable[[AgentVersion], Iterable[Problem]]


def _is_template(value: Any) -> bool:
    return any("{{" in text or "{%" in text for text in texts(value))


def _misfits(values: dict[str, Any], document: dict[str, Any]) -> list[Problem]:
    """Those that no template's result could mend."""
    schema = Schema(document)
    problems = schema.problems(schema.with_defaults(values))
    open_fields = {name for name, value in values.items() if _is_template(value)}
    if open_fields and {"if", "allOf", "anyOf", "oneOf"} & document.keys():
        return []
    unsure = open_fields & document.get("properties", {}).keys() | ({""} if open_fields else set())
    if document.get("additionalProperties") is not False:
        unsure |= open_fields
    return [each for each in problems if each.field.partition(".")[0].partition("[")[0] not in unsure]


def _called(version: AgentVersion) -> list[AgentVersion]:
    return list(AgentVersion.objects.filter(pk__in=version.pinned).select_related("resource").order_by("id"))


def _chain_problems(caller: AgentVersion, first: AgentVersion, called: Any, obstacles: Obstacles) -> Iterator[str]:
    """A level at a time, so that an agent which is reached in many ways is looked at once in each."""
    level, seen = {first: [caller.resource.name]}, set()
    for _depth in range(DEEPEST_CALL):
        below: dict[AgentVersion, list[str]] = {}
        for version, callers in level.items():
            chain = [*callers, version.resource.name]
            if version.resource_id == caller.resource_id:
                yield _("These agents call each other: %(loop)s.") % {"loop": " → ".join(chain)}
                return
            if version not in seen:
                seen.add(version)
                yield from (f"{version}: {problem.message}" for problem in obstacles(version))
            below |= dict.fromkeys(called(version), chain)
        level = below
    if level:
        yield _("Agents may call one another at most %(depth)d levels deep.") % {"depth": DEEPEST_CALL}


def _call_problems(spec: AgentSpec, node: n.AgentNode, called: AgentVersion) -> Iterator[Problem]:
    for name in ("run_usd", "run_tokens"):
        own, its = getattr(spec.budget, name), getattr(called.spec.budget, name)
        if own is not None and (its is None or its > own):
            message = _("The `budget.%(name)s` of %(agent)s must be at most this agent's, %(own)s.")
            yield Problem("agent", message % {"name": name, "agent": called, "own": own})
    if node.given:
        yield from within("with", _misfits(node.given, called.spec.input or MESSAGE_INPUT))
    passed = [name for name, value in node.given.items() if "secret" in variables(value)]
    for name in sorted(set(passed if node.given else node.reads_secret) - called.spec.secret_fields):
        message = _("`%(name)s` is not a secret field of %(agent)s, so it cannot be given a secret.")
        yield Problem(f"with.{name}" if node.given else "reads_secret", message % {"name": name, "agent": called})


def reference_problems(version: AgentVersion, obstacles: Obstacles) -> Iterator[Problem]:
    """`obstacles` gives one version's own, and must not call this function. It is asked about each called agent."""
    spec = version.spec
    if spec.flow is None:
        return
    called = cache(_called)
    agents = {str(each): each for each in called(version)}
    pinned = ToolVersion.objects.filter(pk__in=version.pinned).select_related("resource")
    tools = {str(each): each.spec for each in pinned}
    chains = {name: list(_chain_problems(version, each, called, obstacles)) for name, each in agents.items()}
    nodes = list(n.walk(spec.flow.nodes))
    outputs = {name: agents[node.agent].spec.output for _path, name, node in nodes if isinstance(node, n.AgentNode)}
    for _path, name, node in nodes:
        # Any other result is wrapped, and a person may answer for a write with a reference.
        if isinstance(node, n.ToolNode) and (output := tools[node.tool].output) and output.get("type") == "object":
            outputs[name] = output | {"properties": {"reference": {}} | output.get("properties", {})}
    for path, _name, node in nodes:
        found = [Problem(*each) for each in absent_fields(node, outputs, set())]
        if isinstance(node, n.ToolNode):
            found += within("arguments", _misfits(node.arguments, tools[node.tool].offered_input))
            if undo := node.compensate:
                found += within("compensate.arguments", _misfits(undo.arguments, tools[undo.tool].offered_input))
        elif isinstance(node, n.AgentNode):
            found += [Problem("agent", message) for message in chains[node.agent]]
            found += _call_problems(spec, node, agents[node.agent])
        yield from within(path, found)
