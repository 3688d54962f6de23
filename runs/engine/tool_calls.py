"""A tool call from request to outcome. A write happens at most once, unless the tool can deduplicate it."""

import time
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from typing import Any
from uuid import uuid5

from reins.core import http
from reins.core.db.fields import new_id
from reins.core.specs import canonical
from runs.engine import events as e
from runs.engine.plan import Plan, milliseconds_since, retry_time
from runs.engine.receipts import receipt
from runs.engine.redaction import Redactor
from runs.engine.state import Step
from runs.engine.use import Use
from tenants.models.base import data_key
from tenants.secrets.access import SecretUnavailable
from tools.registry.gateway import PinnedTool
from tools.registry.transports.base import Answer, Caller

Unanswered = e.ToolFailed | e.OutcomeUnknown


def _hash(plan: Plan, *parts: object) -> str:
    return data_key(plan.run.tenant_id).digest(canonical(parts))


def request(plan: Plan, step: Step, tool: PinnedTool, arguments: dict[str, Any], *, compensates: str = "") -> None:
    """Raises `Invalid`. From here on only the stored arguments count."""
    arguments = tool.checked(arguments)
    plan.emit(
        e.ToolRequested(
            call=plan.next_number,
            step=step.key,
            node=step.node,
            tool=tool.reference,
            effect=tool.spec.effect,
            hash=_hash(plan, tool.version_id, tool.hash, arguments),
            arguments=arguments,
            compensates=compensates,
        )
    )


def ask(plan: Plan, step: Step, question: dict[str, Any]) -> None:
    hashed = _hash(plan, plan.manifest.hash, step.node, question)
    plan.emit(e.QuestionAsked(call=plan.next_number, step=step.key, node=step.node, hash=hashed, arguments=question))


def open_approval(plan: Plan, use: Use, confirm: str, approvers: list[str]) -> None:
    tool = plan.manifest.tools.get(use.tool)
    plan.emit(
        e.ApprovalRequested(
            call=use.call,
            approval_id=new_id(),
            tool=use.tool,
            tool_version_id=tool and tool.version_id,
            hash=use.hash,
            confirm=confirm,
            approvers=[name.lower() for name in approvers],
        )
    )


def advance(plan: Plan, use: Use, *, timeout: float | None = None) -> None:
    if use.outcome or use.call in plan.state.open_calls:
        return
    tool = plan.manifest.tools[use.tool]
    confirm = tool.spec.confirmation
    if use.compensates and confirm != "two_operators":
        confirm = "operator"
    approved = confirm is None or use.approved_hash == use.hash
    if use.held or (use.asked and not approved):
        return
    if obstacle := plan.standing.barred.get(tool.version_id):
        refused = e.ToolRefused(call=use.call, tool=use.tool, reason=obstacle)
        plan.emit(_unknown(use, obstacle) if use.maybe_done else refused)
    elif not approved:
        open_approval(plan, use, str(confirm), tool.spec.approvers)
    elif plan.is_due(use.retry_at):
        intent = e.ToolStarted(call=use.call, attempt=use.attempts + 1)
        perform = partial(_perform, _caller(plan, use), tool, replace(use, attempts=intent.attempt), timeout)
        plan.start(intent, perform, interruptible=not tool.spec.writes, subject=tool.version_id)


def lost(plan: Plan, intent: e.ToolStarted, cause: str) -> e.Event:
    use = plan.state.uses[intent.call]
    return unanswered(plan.manifest.tools[use.tool], use, cause, sent=True)


def effects(plan: Plan, redactor: Redactor) -> object | None:
    """For the database function `reins_step_tools`."""
    approvals = [event for event in plan.events if isinstance(event, e.ApprovalRequested)]
    receipts = [draft for event in plan.events if (draft := receipt(plan, event, redactor))]
    withdraw = isinstance(plan.state.ending, e.RunFailed | e.RunCancelled)
    if approvals or receipts or withdraw:
        return {"approvals": approvals, "receipts": receipts, "withdraw": withdraw}
    return None


def abandon(plan: Plan) -> None:
    """Before the run ends, put on record each write that may have happened and will now never be retried."""
    for use in list(plan.state.uses.values()):
        if use.maybe_done and not use.held and not use.outcome:
            plan.emit(_unknown(use, "The run ended before it was sent again."))


def _unknown(use: Use, cause: str) -> e.OutcomeUnknown:
    return e.OutcomeUnknown(call=use.call, error=f"Outcome unknown: {use.tool} may or may not have happened. {cause}")


def unanswered(
    tool: PinnedTool, use: Use, cause: str, *, sent: bool, transient: bool = True, retry_after: float | None = None
) -> Unanswered:
    maybe_done = tool.spec.writes and (sent or use.maybe_done)
    may_retry = transient and (not maybe_done or tool.spec.idempotency is not None)
    retry_at = retry_time(use.attempts, retry_after, retries=tool.spec.retries) if may_retry else None
    if maybe_done and retry_at is None:
        return _unknown(use, cause)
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


def _perform(caller: Caller, tool: PinnedTool, use: Use, timeout: float | None, abort: http.Abort) -> e.Event:
    began = time.monotonic()
    try:
        event = _judge(tool, use, tool.call(use.arguments, caller, timeout=timeout, abort=abort))
    except (http.HttpError, SecretUnavailable) as error:
        sent = isinstance(error, http.HttpError) and error.sent
        event = unanswered(tool, use, str(error), sent=sent, transient=error.transient)
        misconfigured = isinstance(error, http.EgressRefused | SecretUnavailable) and not error.transient
        if misconfigured and isinstance(event, e.ToolFailed):
            event.kind = "configuration"
    event.duration_ms = milliseconds_since(began)
    return event
