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
from runs.engine.state import ToolUse
from runs.engine.store import Claim
from tenants.models.base import data_key
from tenants.secrets.access import SecretUnavailable, values_for
from tools.registry.gateway import Answer, HttpTool

Unanswered = e.ToolFailed | e.OutcomeUnknown


def request(plan: Plan, tool: HttpTool, arguments: dict[str, Any]) -> None:
    """`arguments` have passed the tool's schema. From here on only the stored ones count."""
    hashed = data_key(plan.run.tenant_id).digest(canonical([tool.version_id, tool.hash, arguments]))
    plan.emit(
        e.ToolRequested(
            call=plan.next_number, tool=tool.reference, effect=tool.spec.effect, hash=hashed, arguments=arguments
        )
    )


def advance(plan: Plan, use: ToolUse) -> None:
    if use.outcome or use.call in plan.state.open_calls:
        return
    tool = plan.manifest.tools[use.tool]
    confirm = tool.spec.confirmation
    approved = confirm is None or use.approved_hash == use.hash
    if use.held or (use.asked and not approved):
        return
    if obstacle := plan.standing.tools.get(tool.version_id):
        refused = e.ToolRefused(call=use.call, tool=use.tool, reason=obstacle)
        plan.emit(_unknown(use, obstacle) if use.maybe_done else refused)
    elif not approved:
        plan.emit(
            e.ApprovalRequested(
                call=use.call,
                approval_id=new_id(),
                tool=use.tool,
                tool_version_id=tool.version_id,
                hash=use.hash,
                confirm=str(confirm),
                approvers=[name.lower() for name in tool.spec.approvers],
            )
        )
    elif plan.is_due(use.retry_at):
        intent = e.ToolStarted(call=use.call, attempt=use.attempts + 1)
        perform = partial(_perform, plan.run, tool, replace(use, attempts=intent.attempt))
        plan.start(intent, perform, interruptible=not tool.spec.writes)


def abandon(plan: Plan) -> None:
    """Before the run ends, put on record each write that may have happened and will now never be retried."""
    for use in list(plan.state.uses.values()):
        if use.maybe_done and not use.held and not use.outcome:
            plan.emit(_unknown(use, "The run ended before it was sent again."))


def _unknown(use: ToolUse, cause: str) -> e.OutcomeUnknown:
    return e.OutcomeUnknown(call=use.call, error=f"Outcome unknown: {use.tool} may or may not have happened. {cause}")


def unanswered(
    tool: HttpTool, use: ToolUse, cause: str, *, sent: bool, transient: bool = True, retry_after: float | None = None
) -> Unanswered:
    maybe_done = tool.spec.writes and (sent or use.maybe_done)
    may_retry = transient and (not maybe_done or tool.spec.idempotency is not None)
    retry_at = retry_time(use.attempts, retry_after) if may_retry else None
    if maybe_done and retry_at is None:
        return _unknown(use, cause)
    return e.ToolFailed(call=use.call, error=f"{use.tool}: {cause}", retry_at=retry_at, maybe_done=maybe_done)


def _judge(tool: HttpTool, use: ToolUse, answer: Answer) -> Unanswered | e.ToolCompleted:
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
    return e.ToolCompleted(call=use.call, tool=use.tool, status=status, duration_ms=0, result=answer.text)


def _secrets(run: Claim, tool: HttpTool) -> list[str]:
    auth, url = tool.spec.auth, tool.spec.http.url
    if auth is None:
        return []
    return values_for(run.tenant_id, auth.secret, run.environment, url, since=run.created_at, epoch=run.epoch)


def _perform(run: Claim, tool: HttpTool, use: ToolUse, abort: http.Abort) -> e.Event:
    began = time.monotonic()
    key = str(uuid5(run.id, str(use.call)))
    try:
        event = _judge(tool, use, tool.call(use.arguments, key=key, secrets=_secrets(run, tool), abort=abort))
    except (http.HttpError, SecretUnavailable) as error:
        sent = isinstance(error, http.HttpError) and error.sent
        event = unanswered(tool, use, str(error), sent=sent, transient=error.transient)
        if isinstance(event, e.ToolFailed):
            event.fatal = isinstance(error, http.EgressRefused | SecretUnavailable)
    event.duration_ms = milliseconds_since(began)
    return event
