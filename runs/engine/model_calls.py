"""Reserving for a model call, making it, and settling it."""

import time
from decimal import Decimal
from functools import partial

from agents.manifest import PinnedModel
from reins.core.http import Abort
from runs.engine import events as e
from runs.engine import spend
from runs.engine.plan import Plan, milliseconds_since, retry_time
from runs.engine.secrecy import concealed
from runs.engine.state import Step
from runs.engine.store import Claim
from runs.live.hints import Deltas
from tenants.support import egress
from tools.llm import gateway, pricing
from tools.llm.credentials import key_for
from tools.llm.messages import ModelError, Prompt, Usage

PRECISION = Decimal("1e-12")


def _cost(model: PinnedModel, usage: Usage) -> Decimal:
    return pricing.cost(model.price, usage).quantize(PRECISION).normalize() if model.price else Decimal(0)


def start(plan: Plan, step: Step, model: PinnedModel, prompt: Prompt, *, said: str | None) -> None:
    prompt = concealed(plan, prompt)
    bound = pricing.bound(model.spec, prompt)
    usd = pricing.reservation(model.price, bound).quantize(PRECISION).normalize() if model.price else Decimal(0)
    tokens = bound.input_tokens + bound.output_tokens
    if not spend.admit(plan, step, usd, tokens):
        return
    intent = e.ModelRequested(
        call=plan.next_number,
        step=step.key,
        node=step.node,
        model=model.reference,
        attempt=step.chat.attempts + 1,
        reserved_usd=usd,
        reserved_tokens=tokens,
        said=said,
    )
    plan.start(intent, partial(_perform, plan.run, model, prompt, intent), subject=model.version_id)


def unanswered(intent: e.ModelRequested, error: str) -> e.ModelFailed:
    """Settled at its reservation, since the provider may bill it."""
    return e.ModelFailed(
        call=intent.call,
        error=f"{intent.model}: {error}",
        kind="transient",
        usage=Usage(intent.reserved_tokens, estimated=True),
        cost_usd=intent.reserved_usd,
        retry_at=retry_time(intent.attempt),
    )


def _perform(run: Claim, model: PinnedModel, prompt: Prompt, intent: e.ModelRequested, abort: Abort) -> e.Event:
    began = time.monotonic()
    # Structured output is for the flow, not for the person watching.
    deltas = Deltas(run.tenant_id, run.id, intent.call) if prompt.output_schema is None else None
    try:
        key = key_for(run.tenant_id, model.spec, run.environment, since=run.created_at, epoch=run.epoch)
        allow = egress.allowed(run.tenant_id, run.epoch)
        reply = gateway.complete(model.spec, prompt, api_key=key, on_text=deltas, abort=abort, allow=allow)
    except ModelError as error:
        failed = unanswered(intent, str(error))
        if error.usage or not error.billable:
            failed.usage = error.usage or Usage()
            failed.cost_usd = _cost(model, failed.usage)
        failed.retry_at = retry_time(intent.attempt, error.retry_after) if error.transient else None
        failed.kind = "transient" if error.transient else "configuration"
        failed.duration_ms = milliseconds_since(began)
        return failed
    if deltas:
        deltas.finish()
    return e.ModelCalled(
        call=intent.call,
        served_by=reply.model[:200],
        finish=reply.finish,
        usage=reply.usage,
        cost_usd=_cost(model, reply.usage),
        duration_ms=milliseconds_since(began),
        message=reply.message,
    )
