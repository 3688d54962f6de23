"""Budgets: what a call may reserve, and what a step adds to the ledger."""

from dataclasses import dataclass
from decimal import Decimal

from agents.manifest import PinnedModel
from runs.engine import events as e
from runs.engine.plan import Plan, Stop
from runs.engine.state import Step
from tools.llm.messages import Prompt

NEAR = Decimal("0.8")


@dataclass(frozen=True)
class Ask:
    model: PinnedModel
    prompt: Prompt


def is_near_limit(plan: Plan) -> bool:
    return plan.state.cost_usd + plan.state.reserved_usd >= plan.budget_usd * NEAR


def adapt(plan: Plan, step: Step, ask: Ask) -> Ask | str | None:
    """What a budget's policy makes of a model call: a call to make, an answer in its place, or None to wait."""
    return ask


def admit(plan: Plan, step: Step, usd: Decimal, tokens: int) -> bool:
    """Whether a call may reserve this now. False means wait, and `Stop` that the budget is used up."""
    state = plan.state
    most_tokens = state.budget_tokens or plan.manifest.spec.budget.run_tokens
    held_tokens = sum(intent.reserved_tokens for intent in state.reservations)
    if state.cost_usd + state.reserved_usd + usd > plan.budget_usd:
        limit = f"`budget.run_usd` is ${plan.budget_usd:f}"
        use = f"has spent ${state.cost_usd.normalize():f}, and the next call could cost ${usd:f}"
    elif most_tokens and state.tokens + held_tokens + tokens > most_tokens:
        limit = f"`budget.run_tokens` is {most_tokens}"
        use = f"has used {state.tokens}, and the next call could use {tokens}"
    else:
        return True
    raise Stop(e.BudgetExhausted(error=f"{limit}. The run {use}.", error_class="budget"))


def effects(plan: Plan) -> object | None:
    """For the database function `reins_step_spend`."""
    return None
