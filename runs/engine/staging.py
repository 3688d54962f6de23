"""The events that close calls which a rehearsal did not make. They cost nothing, and their retries do not wait."""

import time
from decimal import Decimal
from typing import Any

import msgspec
from msgspec.structs import replace

from runs.engine import events as e
from runs.engine import model_calls, tool_calls, work
from runs.engine.events.rehearsal import Staging
from runs.engine.plan import Plan
from runs.engine.script import Given, plausible
from tools.llm.messages import Assistant, Usage

GARBAGE = '<html><body>Bad gateway\ufffd {"unfinished": ['
CAUSES = {
    "timeout": "It did not answer in time (injected).",
    "failure": "It is unavailable (injected).",
    "garbage": "Its result is unusable (injected).",
    "refused": "Not called: this rehearsal has no recorded result for it, and may not make live calls.",
}
_FREE = {
    "cost_usd": Decimal(0),
    "reserved_usd": Decimal(0),
    "reserved_tokens": 0,
    "usage": Usage(),
    "saved_usd": {},
    "duration_ms": 0,
    "first_token_ms": None,
}


def free(event: Any, **changes: Any) -> Any:
    if getattr(event, "retry_at", None):
        changes["retry_at"] = time.time()
    return replace(event, **{name: value for name, value in _FREE.items() if hasattr(event, name)}, **changes)


def _model(intent: e.ModelRequested, how: Staging) -> e.Event:
    if how == "garbage":
        message = Assistant(GARBAGE)
        return e.ModelCalled(
            call=intent.call, usage=Usage(), cost_usd=Decimal(0), served_by="", finish="stop", message=message
        )
    failed = model_calls.unanswered(intent, CAUSES[how])
    return replace(failed, retry_at=None, kind="configuration") if how == "refused" else failed


def _tool(plan: Plan, intent: e.ToolStarted, how: Staging, given: Given | None) -> e.Event:
    if isinstance(intent, e.StatusAsked):
        return tool_calls.lost(plan, intent, "")
    use = plan.state.uses[intent.call]
    tool = plan.manifest.tools[use.tool]
    if given:
        result = given.result
    elif how == "simulated":
        result = plausible(tool.spec.output) if tool.spec.output else {"ok": True}
    elif how == "garbage":
        result = GARBAGE
    else:
        return tool_calls.unanswered(tool, use, CAUSES[how], sent=how == "timeout", transient=how != "refused")
    text = result if isinstance(result, str) else msgspec.json.encode(result).decode()
    return e.ToolCompleted(call=use.call, tool=use.tool, status=given.status if given else 200, result=text)


def _work(intent: e.WorkStarted, how: Staging) -> e.Event:
    if intent.kind == "agent":
        return e.AgentReturned(
            call=intent.call, step=intent.step, status="FAILED", cost_usd=Decimal(0), tokens=0, error=CAUSES[how]
        )
    if how == "garbage" and intent.kind == "retrieve":
        return work.done(intent, {"result": GARBAGE})
    transient = intent.kind == "retrieve" and how != "refused"  # code that fails would fail again
    return work.unanswered(intent, CAUSES[how], "transient" if transient else "invalid")


def invented(plan: Plan, intent: Any, how: Staging, given: Given | None) -> e.Event:
    if isinstance(intent, e.ModelRequested):
        return _model(intent, how)
    return _tool(plan, intent, how, given) if isinstance(intent, e.ToolStarted) else _work(intent, how)
