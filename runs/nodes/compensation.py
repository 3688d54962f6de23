"""When a run fails, each finished node that names a compensating tool offers to undo its write, latest first."""

from agents.manifest import Manifest
from agents.nodes import Compensation, ToolNode
from reins.core.templating import TemplateFault
from runs.engine import events as e
from runs.engine import tool_calls
from runs.engine.plan import Fault, Plan
from runs.engine.state import State, Step
from runs.nodes.place import Place
from runs.nodes.tool import use_of


def _place(plan: Plan, step: Step, node: ToolNode) -> Place:
    place = Place(plan, f"{step.key}!{plan.state.continuations}", step.node, node)
    if place.step.begun:
        return place
    # The context as this very visit left it: later visits of a loop have since replaced its values.
    place.context = context = place.outer_context()
    for earlier in plan.state.completed:
        scope = earlier.completed.scope if earlier.completed else ""
        if not scope or step.key.startswith(f"{scope}/"):
            context[earlier.node], context["sent"][earlier.node] = plan.state.output_of(earlier), earlier.sent
        if earlier is step:
            break
    return place


def undoable(manifest: Manifest, state: State) -> list[tuple[Step, ToolNode, Compensation]]:
    return [
        (step, node, node.compensate)
        for step in reversed(state.completed)
        if isinstance(node := manifest.nodes[step.node], ToolNode)
        and node.compensate
        and step.completed
        and step.completed.how == "done"
    ]


def advance(plan: Plan) -> bool | None:
    """Whether anything was undone, or None while a person or a call is awaited."""
    if plan.state.open_calls and not any(use.compensates for use in plan.state.uses.values()):
        return False  # the run cannot end yet, and this is asked again when it can
    undone = False
    for step, node, undo in undoable(plan.manifest, plan.state):
        place = _place(plan, step, node)
        if place.step.failure:
            continue
        try:
            use = use_of(place, undo.tool, undo.arguments, compensates=step.key)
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
        # Approved and then skipped, it may have happened.
        undone |= use.outcome.kind == "done" or (use.outcome.kind == "rejected" and use.approved_hash == use.hash)
    return undone
