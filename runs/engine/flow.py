"""Decides what happens next. No I/O: a plan that fails to commit is simply dropped and made again."""

import logging

from runs.engine import events as e
from runs.engine import guard, provenance, spend, tool_calls, veil
from runs.engine.events.knowledge import KnowledgeCarried, knowledge_notes
from runs.engine.plan import Plan, Stop
from runs.models import Status
from runs.nodes import agent, compensation
from runs.nodes.place import Place
from runs.nodes.visit import visit

logger = logging.getLogger(__name__)

ENDS = {
    e.RunSucceeded: Status.SUCCEEDED,
    e.RunFailed: Status.FAILED,
    e.RunCancelled: Status.CANCELLED,
    e.BudgetExhausted: Status.BUDGET_EXHAUSTED,
}


def _walk(plan: Plan) -> e.Ending | None:
    """Move the state machine as far as it goes without waiting."""
    state, flow = plan.state, plan.manifest.flow
    if plan.history.exchanges and (carried := plan.history.documents - knowledge_notes(state).documents):
        plan.emit(KnowledgeCarried(document_ids=sorted(carried)))
    if not guard.admits_input(plan):
        return None
    while True:
        name = state.position or flow.start
        place = Place(plan, f"{name}#{state.visits[name] + 1}", name, flow.nodes[name])
        visit(place)
        failure = place.step.failure
        if place.step.completed:
            continue
        if failure is None or failure.then == "hold":
            return None
        undone = compensation.advance(plan)
        if undone is None:
            return None
        dead_letter = failure.kind == "transient" and not undone
        return e.RunFailed(error=failure.error, error_class=failure.error_class, dead_letter=dead_letter)


def _ending(plan: Plan) -> e.Ending | None:
    if plan.state.cancelled:
        return e.RunCancelled()
    if plan.standing.refusal:
        # A switch can be lifted, and the run continued. A called agent's caller would go on without it.
        resumable = plan.standing.halted and plan.run.parent_id is None
        return e.RunFailed(error=plan.standing.refusal, error_class="policy", dead_letter=resumable)
    try:
        return None if plan.state.paused else _walk(plan)
    except Stop as stop:
        return stop.ending
    except Exception as error:
        # Otherwise the sweeper would hand the same fault to a worker for ever.
        logger.exception("Run %s could not be advanced.", plan.run.id)
        message = f"Reins itself failed ({type(error).__name__}). See the worker's log."
        return e.RunFailed(error=message, error_class="platform", dead_letter=True)


def decide(plan: Plan) -> Status:
    state = plan.state
    spend.charge_decisions(plan)
    ending = _ending(plan)
    provenance.trace_arguments(plan)
    if plan.manifest.retrieves:
        veil.hide_quotes(plan, [*plan.events, *([ending] if ending else [])])
    if ending:
        # Money that a called agent holds may yet come back, so a lack of budget waits for it.
        agent.wind_down(plan, cancel=not isinstance(ending, e.BudgetExhausted))
    if ending and not state.open_calls and not state.children:
        tool_calls.abandon(plan)
        plan.emit(ending)
        return ENDS[type(ending)]
    if state.cancelled:
        return Status.CANCELLED
    if state.paused:
        return Status.PAUSED
    if any(not isinstance(intent, e.ToolStarted) for intent in state.open_calls.values()):
        return Status.RUNNING
    if state.open_calls or state.children:
        return Status.WAITING_TOOL
    return Status.RUNNING if plan.wake_at else Status.WAITING_USER
