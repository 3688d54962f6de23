"""The shared budgets and the prices that apply to a run, and what the database has said of them."""

from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import TypeVar, cast
from uuid import UUID

import msgspec

from agents.models import AgentVersion
from reins.core.db.scope import briefly, tenant_scope
from runs.engine import events as e
from runs.engine.plan import Plan
from tenants.budgets.ledger import Payer
from tenants.budgets.models import Budget, Price
from tenants.budgets.usage import applying

REFUSAL = "budget"
E = TypeVar("E", bound=e.BudgetEvent)


@dataclass(frozen=True)
class Terms:
    payer: Payer
    budgets: list[tuple[Budget, UUID]]  # each with what it counts
    prices: dict[tuple[str, str], Price]  # by kind and tool
    has_optional_nodes: bool

    def price(self, kind: str, reference: str = "") -> tuple[Decimal, str]:
        price = self.prices.get((kind, reference.partition("@")[0]))
        return (price.usd.normalize(), str(price)) if price else (Decimal(0), "")


class Reading(msgspec.Struct):
    """With what the refused step settled, and without what it asked for."""

    spent_usd: Decimal
    spent_tokens: int
    reserved_usd: Decimal = Decimal(0)
    reserved_tokens: int = 0


def terms_of(plan: Plan) -> Terms:
    run = plan.run
    optional = any(node.optional for node in plan.manifest.nodes.values())
    return _terms(run.tenant_id, run.epoch, run.version_id, optional)


@lru_cache(maxsize=8192)
def _terms(tenant_id: UUID, epoch: int, version_id: UUID, has_optional_nodes: bool) -> Terms:
    with briefly(), tenant_scope(tenant_id):
        version = AgentVersion.objects.select_related("resource__project").get(pk=version_id)
        agent = version.resource
        payer = Payer(
            project_id=agent.project_id,
            project=str(agent.project or ""),
            agent_id=agent.pk,
            agent=agent.name,
            version_id=version_id,
            version=str(version),
        )
        prices = {(price.kind, price.tool): price for price in Price.objects.all()}
        return Terms(payer, applying(tenant_id, payer), prices, has_optional_nodes)


def times_refused(plan: Plan) -> int:
    return sum(key.startswith(f"{REFUSAL}:") for key in plan.refusals)


def readings(plan: Plan) -> dict[str, Reading]:
    """By budget id or step key. Empty unless a limit is near or in the way, which a step learns by being refused."""
    if not (times := times_refused(plan)):
        return {}
    return msgspec.convert(plan.refusals[f"{REFUSAL}:{times - 1}"], dict[str, Reading])


def shared(plan: Plan) -> list[tuple[Budget, Reading]]:
    known = readings(plan)
    budgets = terms_of(plan).budgets if known else []
    return [(budget, known[str(budget.pk)]) for budget, _target in budgets if str(budget.pk) in known]


def once(plan: Plan, event: E) -> E:
    """Deciding is repeated, so the first such event stands."""
    notes = e.budget_notes(plan.state)
    if event.key not in notes:
        plan.emit(event)
    return cast(E, notes[event.key])
