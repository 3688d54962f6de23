"""Which budgets apply to whom, and how much of each is used."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import Sum
from django.utils import timezone

from tenants.budgets.ledger import Payer
from tenants.budgets.models import Budget, Reservation, Tally

Scope = Budget.Scope


def _covers(budget: Budget, target: UUID | None, among: Iterable[Budget]) -> bool:
    """A budget for each agent, say, gives way to one that names the agent and has the same period."""
    if target is None or budget.target_id:
        return target is not None and budget.target_id == target
    return not any(other.target_id == target and other.period == budget.period for other in among)


def applying(tenant_id: UUID, payer: Payer) -> list[tuple[Budget, UUID]]:
    """Each with the id of what it counts, the widest first."""
    targets = zip(Scope, (tenant_id, payer.project_id, payer.agent_id, payer.version_id), strict=True)
    budgets = list(Budget.objects.order_by("name"))
    return [
        (budget, target)
        for scope, target in targets
        for budget in budgets
        if target and budget.scope == scope and _covers(budget, target, budgets)
    ]


@dataclass
class Usage:
    budget: Budget
    target_id: UUID | None
    target: str
    starts: date
    spent_usd: Decimal = Decimal(0)
    spent_tokens: int = 0
    reserved_usd: Decimal = Decimal(0)
    reserved_tokens: int = 0

    @property
    def percent(self) -> Decimal:
        return self.budget.share(self.spent_usd, self.spent_tokens) * 100

    @property
    def is_near(self) -> bool:
        return self.percent >= self.budget.policy.percent


def _sums(model: Any, usd: str, budget: Budget, span: tuple[date, date]) -> list[tuple[UUID, str, Decimal, int]]:
    name = "tenant__name" if budget.scope == Scope.TENANT else budget.scope
    rows = model.objects.filter(day__range=span).values_list(f"{budget.scope}_id", name)
    return list(rows.annotate(Sum(usd), Sum("tokens")))


def current() -> dict[Budget, list[Usage]]:
    """Every budget's use in its present period, the fullest target first. Queries do not grow with the budgets."""
    budgets = list(Budget.objects.order_by("name"))
    named = [budget for budget in budgets if budget.target_id]
    today = timezone.now().date()
    sums: dict[tuple[str, str], Any] = {}
    found = {}
    for budget in sorted(budgets, key=lambda budget: Scope.values.index(budget.scope)):
        span, kind = budget.span(today), (budget.scope, budget.period)
        if kind not in sums:
            sums[kind] = _sums(Tally, "cost_usd", budget, span), _sums(Reservation, "usd", budget, span)
        usages: dict[UUID, Usage] = {}
        for held, rows in enumerate(sums[kind]):
            for target, name, usd, tokens in rows:
                if not _covers(budget, target, named):
                    continue
                usage = usages.setdefault(target, Usage(budget, target, name, span[0]))
                if held:
                    usage.reserved_usd += usd
                    usage.reserved_tokens += tokens
                else:
                    usage.spent_usd += usd
                    usage.spent_tokens += tokens
        fullest = sorted(usages.values(), key=lambda usage: -usage.percent)
        found[budget] = fullest or [Usage(budget, budget.target_id, budget.target, span[0])]
    return found


def near() -> list[Usage]:
    return [usage for budget, usages in current().items() if budget.alert for usage in usages if usage.is_near]
