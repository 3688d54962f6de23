"""Work that Reins does itself for a node. It has no outside effect, so it is simply done again when it is lost."""

import time
from collections.abc import Callable
from typing import Any, Literal

from reins.core.http import Abort
from runs.engine import events as e
from runs.engine.plan import Fault, Plan, milliseconds_since, retry_time
from runs.engine.state import Step

Job = Callable[[e.WorkStarted], e.WorkClosed]  # may raise Fault


def unanswered(intent: e.WorkStarted, error: str, kind: e.FaultKind = "transient") -> e.WorkFailed:
    if intent.kind == "agent":
        # The called run goes on regardless, so its caller never stops looking: it only looks less often.
        retry_at = retry_time(1, intent.attempt - 1)
    else:
        retry_at = retry_time(intent.attempt) if kind == "transient" else None
    return e.WorkFailed(call=intent.call, step=intent.step, error=error, kind=kind, retry_at=retry_at)


def done(intent: e.WorkStarted, output: dict[str, Any]) -> e.WorkDone:
    return e.WorkDone(call=intent.call, step=intent.step, output=output)


def is_idle(plan: Plan, step: Step) -> bool:
    return step.work.call not in plan.state.open_calls and plan.is_due(step.work.retry_at)


def result(step: Step, error_class: e.ErrorClass) -> dict[str, Any] | None:
    if failure := step.work.failure:
        raise Fault(error_class, failure.kind, failure.error)
    return step.work.output


def start(plan: Plan, step: Step, kind: Literal["code", "retrieve", "agent"], job: Job) -> None:
    attempt = step.work.attempts + 1
    intent = e.WorkStarted(call=plan.next_number, step=step.key, node=step.node, kind=kind, attempt=attempt)

    def perform(abort: Abort) -> e.Event:
        began = time.monotonic()
        try:
            closed = job(intent)
        except Fault as fault:
            closed = unanswered(intent, str(fault), fault.kind)
        closed.duration_ms = milliseconds_since(began)
        return closed

    plan.start(intent, perform)
