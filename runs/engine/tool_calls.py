"""A tool call from request to outcome. A write happens at most once, unless the tool can deduplicate it."""

import time
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import Any
from uuid import uuid5

from reins.core import http, limits
from runs.engine import asking, spend, throttle
from runs.engine import events as e
from runs.engine.asking import keyed_hash
from runs.engine.plan import Plan, milliseconds_since, retry_time
from runs.engine.receipts import receipt
from runs.engine.redaction import Redactor
from runs.engine.state import Step
from runs.engine.use import Use
from tenants.secrets.access import SecretUnavailable
from tools.registry.checks import Unbound
from tools.registry.gateway import PinnedTool
from tools.registry.transports.base import Answer, Caller

Unanswered = e.ToolFailed | e.OutcomeUnknown
MOST_OBJECTIONS = 10
CONFIRMED = '{"confirmed":true,"note":"The answer was lost, but the service has confirmed that this was done."}'


def request(plan: Plan, step: Step, tool: PinnedTool, arguments: dict[str, Any], *, compensates: str = "") -> None:
    """Raises `Invalid`. From here on only the stored arguments count."""
    call, refusal = plan.next_number, ""
    try:
        arguments = asking.clearance(plan).completed(tool, arguments)
    except Unbound as error:
        refusal = str(error)
    plan.emit(
        e.ToolRequested(
            call=call,
            step=step.key,
            node=step.node,
            tool=tool.reference,
            effect=tool.spec.effect,
            hash=asking.call_hash(plan.run.tenant_id, tool, arguments),
            arguments=arguments,
            compensates=compensates,
        )
    )
    if refusal:
        plan.emit(e.ToolRefused(call=call, tool=tool.reference, reason=refusal))


def ask(plan: Plan, step: Step, question: dict[str, Any]) -> None:
    hashed = keyed_hash(plan, plan.manifest.hash, step.node, question)
    plan.emit(e.QuestionAsked(call=plan.next_number, step=step.key, node=step.node, hash=hashed, arguments=question))


def advance(plan: Plan, use: Use, *, timeout: float | None = None) -> None:
    approved = use.approved_hash == use.hash
    if use.outcome or use.held or use.call in plan.state.open_calls or (use.asked and not approved):
        return
    tool = plan.manifest.tools[use.tool]
    obstacle = plan.standing.barred.get(tool.version_id)
    if not obstacle and not plan.is_due(use.retry_at):
        return
    if obstacle := obstacle or _objection(plan, tool, use):
        refused = e.ToolRefused(call=use.call, tool=use.tool, reason=obstacle)
        plan.emit(_unknown(use, obstacle) if use.maybe_done else refused)
    elif use.doubt:
        query = partial(_query_status, _caller(plan, use), tool, replace(use))
        plan.start(e.StatusAsked(call=use.call, attempt=use.attempts), query, subject=tool.version_id)
    elif (not approved or asking.overtaken_by(plan, use)) and (level := asking.level(plan, tool, use)).confirm:
        asking.ask_about(plan, tool, use, level)
    elif plan.sends(use) and (limited := throttle.hindrance(plan, tool, use)):
        plan.emit(limited)
        if limited.retry_at is None:
            plan.emit(_given_up(tool, use, f"{throttle.CAUSES[limited.limit]} Try again later."))
        else:
            plan.wake_at = min(limited.retry_at, plan.wake_at or limited.retry_at)
    elif spend.admit_tool(plan, use):
        intent = e.ToolStarted(call=use.call, attempt=use.attempts + 1)
        breaker = throttle.breaker(plan.run.tenant_id, tool, plan.run.environment)
        perform = partial(_perform, _caller(plan, use), tool, replace(use, attempts=intent.attempt), timeout, breaker)
        plan.start(intent, perform, interruptible=not tool.spec.writes, subject=tool.version_id)


def _objection(plan: Plan, tool: PinnedTool, use: Use) -> str:
    if any(name not in use.arguments for name in tool.spec.bind):
        # It was refused for that when it was requested, and a person has had it tried again.
        return "Not called: this run has no value for an argument that the platform fills in."
    problems = asking.clearance(plan).objections(tool, use.arguments)
    return f"Not called: {' '.join(map(str, problems[:MOST_OBJECTIONS]))}" if problems else ""


def lost(plan: Plan, intent: e.ToolStarted, cause: str) -> e.Event:
    use = plan.state.uses[intent.call]
    if isinstance(intent, e.StatusAsked):
        return _unknown(use, f"{use.doubt} The status query was broken off.")
    return unanswered(plan.manifest.tools[use.tool], use, cause, sent=True)


def effects(plan: Plan, redactor: Redactor) -> object | None:
    """For the database function `reins_step_tools`."""
    parts = asking.effects(plan)
    if receipts := [draft for event in plan.events if (draft := receipt(plan, event, redactor))]:
        parts["receipts"] = receipts
    if isinstance(plan.state.ending, e.RunFailed | e.RunCancelled):
        parts["withdraw"] = True
    return parts or None


def abandon(plan: Plan) -> None:
    """Before the run ends, put on record each write that may have happened and will now never be retried."""
    for use in list(plan.state.uses.values()):
        if use.maybe_done and not use.held and not use.outcome:
            plan.emit(_unknown(use, "The run ended before it was sent again."))


def _unknown(use: Use, cause: str) -> e.OutcomeUnknown:
    return e.OutcomeUnknown(call=use.call, error=f"Outcome unknown: {use.tool} may or may not have happened. {cause}")


def _in_doubt(tool: PinnedTool, use: Use, cause: str) -> Unanswered:
    if tool.spec.status_query is None:
        return _unknown(use, cause)
    return e.ToolFailed(
        call=use.call, error=cause, kind="transient", retry_at=time.time(), maybe_done=True, asks_status=True
    )


def _given_up(tool: PinnedTool, use: Use, cause: str) -> e.Event:
    if use.maybe_done:
        return _unknown(use, cause)
    return e.ToolFailed(call=use.call, error=f"{tool.reference} was not called. {cause}", kind="transient")


def unanswered(
    tool: PinnedTool, use: Use, cause: str, *, sent: bool, transient: bool = True, retry_after: float | None = None
) -> Unanswered:
    maybe_done = tool.spec.writes and (sent or use.maybe_done)
    may_retry = transient and (not maybe_done or tool.spec.idempotency is not None)
    retry_at = retry_time(use.attempts, retry_after, retries=tool.spec.retries) if may_retry else None
    if maybe_done and retry_at is None:
        return _in_doubt(tool, use, cause)
    kind: e.FaultKind = "transient" if transient else "invalid"
    return e.ToolFailed(
        call=use.call, error=f"{use.tool}: {cause}", kind=kind, retry_at=retry_at, maybe_done=maybe_done
    )


def _judge(tool: PinnedTool, use: Use, answer: Answer) -> Unanswered | e.ToolCompleted:
    status, spec = answer.status, tool.spec
    cause = f"It answered HTTP {status}."
    if status >= 500 or status == HTTPStatus.REQUEST_TIMEOUT:
        return unanswered(tool, use, cause, sent=True, retry_after=answer.retry_after)
    if status == HTTPStatus.TOO_MANY_REQUESTS and (spec.idempotency or not spec.writes):
        return unanswered(tool, use, cause, sent=False, retry_after=answer.retry_after)
    if status >= 400 and use.maybe_done:
        # This says nothing of the earlier attempt. A conflict usually means that it is still being processed.
        return unanswered(tool, use, cause, sent=True, transient=status == HTTPStatus.CONFLICT)
    if 300 <= status < 400 and status != HTTPStatus.SEE_OTHER:
        return unanswered(tool, use, f"{cause} Give the tool the final address.", sent=True, transient=False)
    return e.ToolCompleted(call=use.call, tool=use.tool, status=status, result=answer.text)


def _caller(plan: Plan, use: Use) -> Caller:
    run = plan.run
    return Caller(
        tenant_id=run.tenant_id,
        epoch=run.epoch,
        environment=run.environment,
        since=run.created_at,
        member_id=run.requester_id,
        end_user=plan.state.started.end_user,
        agent=plan.manifest.name,
        agent_version_id=run.version_id,
        run_id=run.id,
        hash=use.hash,
        approval_id=use.approval_id,
        key=str(uuid5(run.id, str(use.call))),
    )


def _query_status(caller: Caller, tool: PinnedTool, use: Use, abort: http.Abort) -> e.Event:
    began = time.monotonic()
    try:
        if tool.query_status(use.arguments, caller, abort=abort):
            took = milliseconds_since(began)
            return e.ToolCompleted(
                call=use.call, tool=use.tool, status=200, result=CONFIRMED, duration_ms=took, by_status_query=True
            )
        found = "The status query did not find it, which proves nothing: it may yet arrive."
    except (http.HttpError, SecretUnavailable) as error:
        found = f"The status query failed too: {error}"
    return _unknown(use, f"{use.doubt} {found}")


def _perform(
    caller: Caller, tool: PinnedTool, use: Use, timeout: float | None, breaker: limits.Breaker, abort: http.Abort
) -> e.Event:
    began = time.monotonic()
    try:
        answer = tool.call(use.arguments, caller, timeout=timeout, abort=abort)
        if answer.status >= 500:
            breaker.failed(retry=use.attempts > 1)
        else:
            breaker.succeeded()
        event = _judge(tool, use, answer)
    except (http.HttpError, SecretUnavailable) as error:
        if isinstance(error, http.HttpError) and error.transient and not isinstance(error, http.Aborted):
            breaker.failed(retry=use.attempts > 1)
        sent = isinstance(error, http.HttpError) and error.sent
        event = unanswered(tool, use, str(error), sent=sent, transient=error.transient)
        misconfigured = isinstance(error, http.EgressRefused | SecretUnavailable) and not error.transient
        if misconfigured and isinstance(event, e.ToolFailed):
            event.kind = "configuration"
    event.duration_ms = milliseconds_since(began)
    return event
