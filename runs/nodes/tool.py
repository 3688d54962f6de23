"""The tool node: one call, with arguments from templates."""

from agents.nodes import ToolNode
from reins.core.errors import Invalid
from reins.core.templating import fill
from runs.engine import tool_calls
from runs.engine.plan import Fault
from runs.engine.use import Use
from runs.engine.values import parsed
from runs.nodes.place import Place, Result


def use_of(place: Place, reference: str, arguments: object, *, compensates: str = "") -> Use:
    """The step's one call, requested on the first visit."""
    if not place.step.uses:
        tool = place.plan.manifest.tools[reference]
        try:
            tool_calls.request(place.plan, place.step, tool, fill(arguments, place.context), compensates=compensates)
        except Invalid as error:
            raise Fault("agent", "invalid", f"The arguments for {reference} are invalid: {error}") from None
    return place.step.uses[0]


def advance(place: Place, node: ToolNode) -> Result | None:
    use = use_of(place, node.tool, node.arguments)
    tool_calls.advance(place.plan, use, timeout=node.timeout_s)
    if use.outcome is None:
        return None
    kind, text = use.outcome
    if kind == "rejected":
        return Result(None, "rejected")
    if kind != "done":
        raise Fault("tool", kind, text)
    value = use.answer or parsed(use.result)
    # A write that happened never looks failed because of its answer.
    schema = None if use.writes else place.plan.manifest.node_outputs.get(place.name)
    if schema and (problems := schema.problems(value)):
        raise Fault("tool", "invalid", f"The result of {node.tool} misses its schema: {'; '.join(map(str, problems))}")
    return Result(value if isinstance(value, dict) else {"result": value})
