"""When a run fails, each finished node that names a compensating tool offers to undo its write, latest first."""

from agents.nodes import ToolNode
from reins.core.templating import TemplateFault
from runs.engine import events as e
from runs.engine import tool_calls
from runs.engine.plan import Fault, Plan
from runs.engine.state import Step
from runs.nodes.place import Place
from runs.nodes.tool import use_of


def _place(plan: Plan, step: Step, done: e.NodeCompleted, node: ToolNode) -> Place:
    place = Place(plan, f"{step.key}!{plan.state.continuations}", step.node, node)
    # What this very visit sent and got, which a later visit of a loop has since replaced.
    own = {step.node: done.output, "sent": {step.node: step.uses[0].arguments}}
    place.context = place.outer_context() | own
    return place


def advance(plan: Plan) -> bool | None:
    """Whether anything was undone, or None while a person or a call is awaited."""
    if plan.state.open_calls and not any(use.compensates for use in plan.state.uses.values()):
        return False  # the run cannot end yet, and a write in flight may be one to undo
    undone = False
    for step in reversed(plan.state.completed):
        node, done = plan.manifest.nodes[step.node], step.completed
        if not (isinstance(node, ToolNode) and node.compensate and done and done.how == "done"):
            continue
        place = _place(plan, step, done, node)
        if place.step.failure:
            continue
        try:
            use = use_of(place, node.compensate.tool, node.compensate.arguments, compensates=step.key)
        except (Fault, TemplateFault) as fault:
            error = f"{step.node} cannot be undone: {fault}"
            plan.emit(
                e.NodeFailed(
                    step=place.key, node=step.node, error=error, error_class="agent", kind="invalid", then="go_on"
                )
            )
            continue
        tool_calls.advance(plan, use)
        if use.outcome is None:
            return None
        undone |= use.outcome.kind == "done"
    return undone
