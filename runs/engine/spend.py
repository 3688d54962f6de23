"""Budgets: whether a call may start. The database has the last word, in `reins_step_spend`."""

import random
import time
from decimal import Decimal
from typing import NoReturn

from runs.engine import booking
from runs.engine import events as e
from runs.engine.booking import effects as effects
from runs.engine.near_limit import Ask as Ask
from runs.engine.near_limit import adapt as adapt
from runs.engine.near_limit import is_near_limit as is_near_limit
from runs.engine.plan import Plan, Stop
from runs.engine.state import Step
from runs.engine.terms import once, readings, shared, terms_of, times_refused
from runs.engine.use import Use

SHARED = "The budget"  # how the error of a run that a shared budget stopped begins
MOST_REFUSALS = 3
SHORTEST_WAIT, LONGEST_WAIT = 0.25, 5


def _stop(error: str) -> NoReturn:
    raise Stop(e.BudgetExhausted(error=error, error_class="budget"))


def _shortage(
    spent: tuple[Decimal, int], more: tuple[Decimal, int], most: tuple[Decimal | None, int | None]
) -> tuple[str, str] | None:
    """The unit that falls short, and the figures in words."""
    if most[0] is not None and more[0] and spent[0] + more[0] > most[0]:
        limit, used, cost = (f"${each.normalize():f}" for each in (most[0], spent[0], more[0]))
        return "usd", f"is {limit}. Of that {used} is spent, and the next call could cost {cost}."
    if most[1] is not None and more[1] and spent[1] + more[1] > most[1]:
        return (
            "tokens",
            f"is {most[1]:,} tokens. Of those {spent[1]:,} are used, and the next call could use {more[1]:,}.",
        )
    return None


def _fits_run(plan: Plan, usd: Decimal, tokens: int) -> bool:
    state = plan.state
    most = plan.budget_usd, state.budget_tokens or plan.manifest.spec.budget.run_tokens
    if short := _shortage((state.cost_usd, state.tokens), (usd, tokens), most):
        _stop(f"`budget.run_{short[0]}` {short[1]}")
    # What the run's own calls and called agents hold comes back when they end, and that wakes it.
    held = state.cost_usd + state.reserved_usd, state.tokens + sum(each.reserved_tokens for each in state.reservations)
    return not _shortage(held, (usd, tokens), most)


def _fits_shared(plan: Plan, key: str, after: int, usd: Decimal, tokens: int) -> bool:
    """A run ends only for what is spent. It waits for reservations, each of which ends with its call."""
    budgets = shared(plan)
    requests, paid = booking.asked(plan)
    planned_usd = paid + sum(each.reserved_usd for each in requests)
    planned_tokens = sum(each.reserved_tokens for each in requests)
    crowded = "shared budgets" if times_refused(plan) >= MOST_REFUSALS else ""
    for budget, now in budgets:
        most = budget.limit_usd, budget.limit_tokens
        if short := _shortage((now.spent_usd, now.spent_tokens), (usd, tokens), most):
            once(plan, e.BudgetRefused(budget=budget.name, budget_id=budget.pk, continuation=plan.state.continuations))
            _stop(f"{SHARED} `{budget.name}` {short[1]}")
        held = now.spent_usd + now.reserved_usd + planned_usd, now.spent_tokens + now.reserved_tokens + planned_tokens
        if _shortage(held, (usd, tokens), most):
            crowded = budget.name
    if crowded:
        moment = time.time()
        since = once(plan, e.BudgetActed(action="wait", budget=crowded, step=key, after=after, since=moment)).since
        delay = min(SHORTEST_WAIT + (moment - since) / 4, LONGEST_WAIT)
        plan.is_due(time.time() + delay * random.uniform(0.75, 1.25))  # noqa: S311
    return not crowded


def admit(plan: Plan, step: Step, usd: Decimal, tokens: int) -> bool:
    """Whether a call may reserve this now. False means wait, and `Stop` that the budget is used up."""
    if not _fits_run(plan, usd, tokens):
        return False
    if not plan.refusals:
        return True
    limit, now = booking.step_limit(plan, step.node), readings(plan).get(step.key)
    if (
        limit
        and now
        and (short := _shortage((now.spent_usd, now.spent_tokens), (usd, tokens), (limit.usd, limit.tokens)))
    ):
        _stop(f"`budget.steps.{step.node}.{short[0]}` {short[1]}")
    return _fits_shared(plan, step.key, step.chat.call, usd, tokens)


def admit_tool(plan: Plan, use: Use) -> bool:
    """As `admit`, just before an attempt starts. A price is known beforehand, so it is paid at once."""
    usd, _version = terms_of(plan).price("tool", use.tool)
    charged = e.Charged(kind="tool", call=use.call, number=use.attempts + 1, cost_usd=usd)
    if not usd or charged.key in e.budget_notes(plan.state):
        return True
    if not (_fits_run(plan, usd, 0) and _fits_shared(plan, "", use.call, usd, 0)):
        return False
    plan.emit(charged)
    return True


def charge_decisions(plan: Plan) -> None:
    """Before anything else is decided. A person has already done the work, so no budget refuses it."""
    for seq, call in list(booking.decisions(plan)):
        if usd := terms_of(plan).price("approval")[0]:
            once(plan, e.Charged(kind="approval", call=call, number=seq, cost_usd=usd))
