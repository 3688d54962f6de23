"""Reserving for a model call, making it, and settling it."""

import time
from decimal import Decimal
from functools import partial

from agents.manifest import PinnedModel
from reins.core.http import Abort
from runs.engine import events as e
from runs.engine.plan import Plan, Stop, milliseconds_since, retry_time
from runs.engine.store import Claim
from runs.live.hints import Deltas
from tenants.secrets.access import SecretUnavailable, values_for
from tools.llm import gateway, pricing
from tools.llm.messages import ModelError, Prompt, Usage

PRECISION = Decimal("1e-12")


def _check_budget(plan: Plan, usd: Decimal, tokens: int) -> None:
    state, budget = plan.state, plan.manifest.spec.budget
    held_tokens = sum(intent.reserved_tokens for intent in state.reservations)
    if state.cost_usd + state.reserved_usd + usd > budget.run_usd:
        limit = f"`budget.run_usd` is ${budget.run_usd:f}"
        use = f"has spent ${state.cost_usd.normalize():f}, and the next call could cost ${usd:f}"
    elif budget.run_tokens and state.tokens + held_tokens + tokens > budget.run_tokens:
        limit = f"`budget.run_tokens` is {budget.run_tokens}"
        use = f"has used {state.tokens}, and the next call could use {tokens}"
    else:
        return
    raise Stop(e.BudgetExhausted(error=f"{limit}. The run {use}.", error_class="budget"))


def _cost(model: PinnedModel, usage: Usage) -> Decimal:
    return pricing.cost(model.price, usage).quantize(PRECISION).normalize() if model.price else Decimal(0)


def start(plan: Plan, node: str, model: PinnedModel, prompt: Prompt, *, said: str | None, attempt: int) -> None:
    bound = pricing.bound(model.spec, prompt)
    usd = pricing.reservation(model.price, bound).quantize(PRECISION).normalize() if model.price else Decimal(0)
    tokens = bound.input_tokens + bound.output_tokens
    _check_budget(plan, usd, tokens)
    intent = e.ModelRequested(
        call=plan.next_number,
        node=node,
        model=model.reference,
        attempt=attempt,
        reserved_usd=usd,
        reserved_tokens=tokens,
        said=said,
    )
    plan.start(intent, partial(_perform, plan.run, model, prompt, intent), interruptible=True)


def lost(intent: e.ModelRequested, error: str) -> e.ModelFailed:
    """Settled at its reservation, since the provider may bill it."""
    return e.ModelFailed(
        call=intent.call,
        error=f"{intent.model}: {error}",
        usage=Usage(intent.reserved_tokens, estimated=True),
        cost_usd=intent.reserved_usd,
        retry_at=retry_time(intent.attempt),
    )


def _perform(run: Claim, model: PinnedModel, prompt: Prompt, intent: e.ModelRequested, abort: Abort) -> e.Event:
    began = time.monotonic()
    # Structured output is for the flow, not for the person watching.
    deltas = Deltas(run.tenant_id, run.id, intent.call) if prompt.output_schema is None else None
    try:
        reply = gateway.complete(model.spec, prompt, api_key=_key(run, model), on_text=deltas, abort=abort)
    except ModelError as error:
        failed = lost(intent, str(error))
        if error.usage or not error.billable:
            failed.usage = error.usage or Usage()
            failed.cost_usd = _cost(model, failed.usage)
        failed.retry_at = retry_time(intent.attempt, error.retry_after) if error.transient else None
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


def _key(run: Claim, model: PinnedModel) -> str | None:
    spec = model.spec
    if spec.secret is None:
        return None
    try:
        return values_for(
            run.tenant_id, spec.secret, run.environment, spec.base_url, since=run.created_at, epoch=run.epoch
        )[0]
    except SecretUnavailable as error:
        raise ModelError(str(error), transient=error.transient) from None
