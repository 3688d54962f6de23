"""Decides what happens next. No I/O: a plan that fails to commit is simply dropped and made again."""

import logging

from agents.spec import LlmNode
from reins.core.templating import TemplateFault, fill
from runs.engine import events as e
from runs.engine import tool_calls
from runs.engine.plan import Plan, Stop, failure
from runs.models import Status
from runs.nodes import llm

logger = logging.getLogger(__name__)

ENDS = {
    e.RunSucceeded: Status.SUCCEEDED,
    e.RunFailed: Status.FAILED,
    e.RunCancelled: Status.CANCELLED,
    e.BudgetExhausted: Status.BUDGET_EXHAUSTED,
}


def _walk(plan: Plan) -> None:
    state, manifest = plan.state, plan.manifest
    while True:
        name = state.next_node or manifest.flow.start
        node = manifest.flow.nodes[name]
        context = {"input": manifest.readable(state.started.input), **state.outputs}
        try:
            output = llm.advance(plan, name, node, context) if isinstance(node, LlmNode) else fill(node.output, context)
        except TemplateFault as fault:
            raise failure("agent", f"A template of the node `{name}` failed: {fault}") from None
        if output is None:
            return
        if following := getattr(node, "next", None):
            plan.emit(e.NodeCompleted(node=name, next=following, output=output))
        elif manifest.output and (problems := manifest.output.problems(output)):
            raise failure("agent", f"The output does not fit its schema at: {', '.join(p.field for p in problems)}")
        else:
            raise Stop(e.RunSucceeded(output=output))


def _ending(plan: Plan) -> e.Ending | None:
    state = plan.state
    if state.cancelled:
        return e.RunCancelled()
    if state.fault:
        return state.fault
    if plan.standing.refusal:
        return e.RunFailed(error=plan.standing.refusal, error_class="policy")
    try:
        if not state.paused:
            _walk(plan)
    except Stop as stop:
        return stop.ending
    except Exception as error:
        # Otherwise the sweeper would hand the same fault to a worker for ever.
        logger.exception("Run %s could not be advanced.", plan.run.id)
        return e.RunFailed(
            error=f"Reins failed ({type(error).__name__}). See the worker's log.", error_class="platform"
        )
    return None


def decide(plan: Plan) -> Status:
    state = plan.state
    ending = _ending(plan)
    if ending and not state.open_calls:
        tool_calls.abandon(plan)
        plan.emit(ending)
        return ENDS[type(ending)]
    if state.cancelled:
        return Status.CANCELLED
    if state.paused:
        return Status.PAUSED
    if state.open_calls or plan.wake_at:
        return Status.WAITING_TOOL if state.step.reply else Status.RUNNING
    return Status.WAITING_USER
