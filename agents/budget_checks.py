"""Limits that could never be reached, because a wider one is lower."""

from collections.abc import Iterator
from decimal import Decimal

from django.utils.translation import gettext as _

from agents.budget import Budget as RunBudget
from agents.models import AgentVersion
from agents.nodes import walk
from agents.spec import AgentSpec
from reins.core.errors import Problem
from tenants.budgets.ledger import Payer
from tenants.budgets.models import Budget
from tenants.budgets.usage import applying


def _above(inner: Decimal | int | None, outer: Decimal | int | None) -> bool:
    return inner is not None and outer is not None and inner > outer


def step_faults(spec: AgentSpec) -> Iterator[Problem]:
    budget = spec.budget
    names = {name for _path, name, _node in walk(spec.graph.nodes)}
    for name, limit in budget.steps.items():
        if name not in names:
            known = {"names": ", ".join(sorted(names))}
            yield Problem(f"budget.steps.{name}", _("There is no such node. The agent has: %(names)s.") % known)
        elif _above(limit.usd, budget.run_usd) or _above(limit.tokens, budget.run_tokens):
            yield Problem(f"budget.steps.{name}", _("This is above the limit of the whole run."))


def above_parents(version: AgentVersion) -> Iterator[Problem]:
    """Only of limits that someone set for this agent: a default is no mistake of theirs."""
    agent, own = version.resource, version.spec.budget
    payer = Payer(project_id=agent.project_id, agent_id=agent.pk, version_id=version.pk)
    budgets = [budget for budget, _target in applying(version.tenant_id, payer)]
    run_usd = None if own.run_usd == RunBudget().run_usd else own.run_usd
    message = _("The limit of `%(inner)s` is above that of the budget `%(outer)s`.")
    periods = Budget.Period.values
    for index, outer in enumerate(budgets):
        if _above(run_usd, outer.limit_usd) or _above(own.run_tokens, outer.limit_tokens):
            yield Problem("budget", message % {"inner": "budget", "outer": outer})
        for inner in budgets[index + 1 :]:
            within = inner.scope != outer.scope and periods.index(inner.period) <= periods.index(outer.period)
            higher = _above(inner.limit_usd, outer.limit_usd) or _above(inner.limit_tokens, outer.limit_tokens)
            if inner.target_id and within and higher:
                yield Problem("budget", message % {"inner": inner, "outer": outer})
