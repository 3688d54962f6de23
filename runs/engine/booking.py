"""What a step adds to the ledger and asks of the budgets, read from its events."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any
from uuid import uuid5

from msgspec.structs import asdict, replace

from agents.budget import StepLimit
from reins.core.masking import summary
from runs.engine import events as e
from runs.engine.plan import Plan
from runs.engine.terms import REFUSAL, Terms, terms_of, times_refused
from tenants.budgets.ledger import Entry, Payer
from tenants.models.base import data_key

DECISIONS = ("approval.granted", "approval.rejected", "approval.endorsed")
FROM_A_STEP = ("model.", "node.completed", "tool.started", "approval.requested")


def decisions(plan: Plan) -> Iterator[tuple[int, int]]:
    """The number and the call of each decision since the run's latest step. One may be given twice."""
    if plan.state.seq - len(plan.events) == len(plan.run.events):
        for seq, kind, data, _sealed in reversed(plan.run.events):
            if kind.startswith(FROM_A_STEP):
                return
            if kind in DECISIONS:
                yield seq, data["call"]


def step_limit(plan: Plan, node: str) -> StepLimit | None:
    """A version cannot be edited, so continuing a run with a higher budget lifts these."""
    state = plan.state
    raised = state.continuations and (state.budget_usd != state.started.budget_usd or state.budget_tokens)
    return None if raised else plan.manifest.spec.budget.steps.get(node)


def asked(plan: Plan) -> tuple[list[e.ModelRequested], Decimal]:
    """The plan's model calls so far, and what it has paid for tools."""
    requests = [
        each for each in plan.events if isinstance(each, e.ModelRequested) and each.call in plan.state.open_calls
    ]
    paid = (each.cost_usd for each in plan.events if isinstance(each, e.Charged) and each.kind == "tool")
    return requests, sum(paid, Decimal(0))


def _node_of(plan: Plan, call: int) -> str:
    steps = reversed(plan.state.steps.values())
    return next((step.node for step in steps for use in step.uses if use.call == call), "")


def _settled(plan: Plan, event: e.ModelSettled) -> Entry:
    """Its reservation has the node, the model and the attempt, unless the call began in this same step."""
    usage = event.usage
    entry = Entry(
        kind="model",
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        reasoning_tokens=usage.reasoning_tokens,
        estimated=usage.estimated,
        cost_usd=event.cost_usd,
        saved_usd=event.saved_usd or None,
        price_version=event.price_version,
    )
    for intent in plan.events:
        if isinstance(intent, e.ModelRequested) and intent.call == event.call:
            entry.node, entry.subject, entry.attempt = intent.node, intent.model, intent.attempt
    return entry


def _lines(plan: Plan, terms: Terms) -> Iterator[tuple[Entry, int | None]]:
    """Each with the call whose reservation it settles. A called agent books its own lines."""
    for event in plan.events:
        if isinstance(event, e.ModelSettled):
            yield _settled(plan, event), event.call
        elif isinstance(event, e.ToolStarted):
            tool, node = plan.state.uses[event.call].tool, _node_of(plan, event.call)
            entry = Entry(kind="tool", subject=tool, node=node, attempt=event.attempt)
            entry.cost_usd, entry.price_version = terms.price("tool", tool)
            yield entry, None
    for seq, call in decisions(plan):
        tool, node = plan.state.uses[call].tool, _node_of(plan, call)
        entry = Entry(once=uuid5(plan.run.id, f"decision {seq}"), kind="approval", subject=tool, node=node)
        entry.cost_usd, entry.price_version = terms.price("approval")
        yield entry, None


def payer_of(plan: Plan) -> Payer:
    run, started = plan.run, plan.state.started
    user, key = started.by, str(run.requester_id)
    if started.rehearsal and started.rehearsal.get("purpose") == "shadow":
        user, key = "(shadow)", "shadow"  # whoever's request it copies did not ask for it
    elif started.end_user:
        user, key = summary(started.end_user), data_key(run.tenant_id).digest(started.end_user.encode())
    return replace(terms_of(plan).payer, run_id=run.id, environment=run.environment, user=user, user_key=key)


def _limits(plan: Plan, terms: Terms, *, calling: bool, checking: bool) -> Iterator[dict[str, Any]]:
    """With a `near`, the step is refused past that share of the limit, so that its plan can take it into account."""
    unread = not times_refused(plan)
    for budget, target in terms.budgets:
        watched = unread and (terms.has_optional_nodes or (calling and budget.policy.then))
        if watched or checking:
            limit = {"usd": budget.limit_usd, "tokens": budget.limit_tokens}
            near = Decimal(budget.policy.percent) / 100 if watched else None
            yield {"id": budget.pk, "target": target, "period": budget.period, "near": near, **limit}


def effects(plan: Plan) -> object | None:
    """For the database function `reins_step_spend`."""
    terms = terms_of(plan)
    lines = [{**asdict(entry), "settles": call} for entry, call in _lines(plan, terms)]
    requests, paid = asked(plan)
    limits = list(_limits(plan, terms, calling=bool(requests), checking=bool(requests or paid)))
    if not (lines or requests or limits):
        return None
    reservations = [
        {
            "call": each.call,
            "step": each.step,
            "node": each.node,
            "subject": each.model,
            "attempt": each.attempt,
            "usd": each.reserved_usd,
            "tokens": each.reserved_tokens,
            "most": step_limit(plan, each.node),
        }
        for each in requests
    ]
    return {
        "payer": asdict(payer_of(plan)) | {"tenant_id": plan.run.tenant_id},
        "lines": lines,
        "reservations": reservations,
        "limits": limits,
        "paid": paid,
        "refusal": f"{REFUSAL}:{times_refused(plan)}",
    }
