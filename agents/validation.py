"""`faults` keep a document from being saved. `obstacles` keep a saved version from being deployed, and can pass."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from agents.models import AgentVersion
from agents.spec import AgentSpec, Flow, LlmNode
from reins.core.errors import Problem
from reins.core.specs import schema_problems
from reins.core.templating import TemplateFault, variables
from tenants.models import Member
from tools.llm.models import ModelVersion
from tools.llm.pricing import price_of
from tools.registry.models import ToolVersion


def _template_faults(value: object, field: str, known: set[str]) -> Iterator[Problem]:
    try:
        unknown = variables(value) - known
    except TemplateFault as fault:
        yield Problem(field, str(fault))
        return
    for name in sorted(unknown):
        yield Problem(field, _("`%(name)s` is neither `input` nor a node that runs before this one.") % {"name": name})


def _node_faults(spec: AgentSpec, name: str, known: set[str]) -> Iterator[Problem]:
    node = spec.graph.nodes[name]
    if not isinstance(node, LlmNode):
        yield from _template_faults(node.output, spec.path(name, "output"), known)
        return
    yield from _template_faults(node.prompt, spec.path(name, "prompt"), known)
    yield from _template_faults(node.message or "", spec.path(name, "message"), known)
    yield from schema_problems(node.output, spec.path(name, "output"), must_be_object=True)
    if len({reference.partition("@")[0] for reference in node.tools}) < len(node.tools):
        yield Problem(spec.path(name, "tools"), _("A tool is listed twice."))


def _flow_faults(spec: AgentSpec, flow: Flow) -> Iterator[Problem]:
    known = {"input"}
    name: str | None = flow.start
    field = "flow.start"
    while name is not None:
        if name not in flow.nodes or name in known:
            message = _("`%(name)s` is already in use.") if name in known else _("There is no node named `%(name)s`.")
            yield Problem(field, message % {"name": name})
            return
        yield from _node_faults(spec, name, known)
        known.add(name)
        name, field = getattr(flow.nodes[name], "next", None), spec.path(name, "next")
    for name in sorted(flow.nodes.keys() - known):
        yield Problem(f"flow.nodes.{name}", _("Nothing leads to this node."))


def faults(spec: AgentSpec) -> Iterator[Problem]:
    yield from schema_problems(spec.input, "input", must_be_object=True)
    if spec.flow:
        yield from schema_problems(spec.output, "output", must_be_object=True)
        for name in ("prompt", "tools"):
            if getattr(spec, name):
                yield Problem(name, _("With a `flow`, this belongs on its llm nodes."))
    yield from _flow_faults(spec, spec.graph)


def obstacles(version: AgentVersion, environment: str | None, member: Member | None) -> Iterator[Problem]:
    for tool in ToolVersion.objects.filter(pk__in=version.pinned).select_related("resource").order_by("id"):
        if reason := tool.obstacle(environment, member):
            yield Problem("tools", reason)
    for model in ModelVersion.objects.filter(pk__in=version.pinned).select_related("resource"):
        if price_of(model.spec) is None and version.spec.budget.run_tokens is None:
            message = _(
                "%(model)s has no known price, so the budget could not stop it. Give the model a `price` "
                "(0 for a local one), or the agent a `budget.run_tokens`."
            )
            yield Problem("model", message % {"model": model})
