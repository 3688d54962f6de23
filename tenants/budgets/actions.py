from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Model
from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from reins.core.specs import parse, plain
from tenants import epochs
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.budgets import mail, usage
from tenants.budgets.models import Alert, Budget, Kind, Price
from tenants.budgets.spec import BudgetSpec, amount
from tenants.models import Group, Project
from tenants.resources.actions import Configured
from tenants.roles import Permission

MOST_BUDGETS = 2000
TARGETS = ("project", "agent", "version")
# By scope, and "tool" for prices. Higher layers add theirs.
FINDERS: dict[str, Callable[[str], Model | None]] = {"project": lambda name: Project.objects.filter(name=name).first()}


def document_of(budget: Budget) -> dict[str, Any]:
    target: dict[str, Any] = {budget.scope: budget.target} if budget.target else {}
    limits = {"limit_usd": budget.limit_usd, "limit_tokens": budget.limit_tokens}
    kept = {"name": budget.name, "scope": budget.scope, "period": budget.period, "alert": budget.alert}
    return dict(plain(parse({**kept, **target, **limits, "near": budget.near}, BudgetSpec)))


def _find(kind: str, name: str) -> Model:
    if (found := FINDERS[kind](name)) is None:
        raise Invalid.at(kind, _("There is no %(kind)s %(name)s.") % {"kind": kind, "name": name})
    return found


def _fields(spec: BudgetSpec) -> dict[str, Any]:
    if spec.limit_usd is None and spec.limit_tokens is None:
        raise Invalid.at("limit_usd", _("Give a limit in dollars, in tokens, or both."))
    for kind in TARGETS:
        if getattr(spec, kind) is not None and kind != spec.scope:
            raise Invalid.at(kind, _("This needs `scope: %(kind)s`.") % {"kind": kind})
    if spec.near.then == "hand_over" and not Group.objects.filter(name__iexact=spec.near.group).exists():
        raise Invalid.at("near.group", _("There is no group named %(name)s.") % {"name": spec.near.group})
    name = getattr(spec, spec.scope, None)
    target = None if name is None else _find(spec.scope, name)
    given = {name: getattr(spec, name) for name in ("scope", "period", "limit_usd", "limit_tokens", "alert")}
    return given | {"target_id": target and target.pk, "target": str(target or ""), "near": plain(spec.near)}


@action
def save_budget(document: dict[str, Any], *, based_on: int | None = None, actor: Actor) -> Configured:
    # Whoever keeps an unchanged budget in their file need not be allowed to change budgets.
    actor.require(Permission.VIEW_RUNS)
    spec = parse({key: value for key, value in document.items() if key != "kind"}, BudgetSpec)
    fields = _fields(spec)
    if same := Budget.objects.filter(name=spec.name, **fields).first():
        return Configured(same, "unchanged")
    actor.require(Permission.MANAGE_BUDGETS)
    epochs.advance()  # its lock also puts two saves of one name in order
    old = Budget.objects.filter(name=spec.name).first()
    if old is None and Budget.objects.count() >= MOST_BUDGETS:
        raise Invalid.at("name", _("A tenant may have at most %(most)d budgets.") % {"most": MOST_BUDGETS})
    budget, created = Budget.objects.update_or_create(name=spec.name, defaults=fields)
    if old and (old.limit_usd, old.limit_tokens) != (budget.limit_usd, budget.limit_tokens):
        budget.alerts.all().delete()  # nearing the new limit is news again
    record(actor, "budget.saved", budget, before=old and document_of(old), after=document_of(budget))
    return Configured(budget, "created" if created else "updated")


@action
def delete_budget(budget: Budget, *, actor: Actor) -> None:
    actor.require(Permission.MANAGE_BUDGETS, budget)
    epochs.advance()
    record(actor, "budget.deleted", budget, before=document_of(budget))
    budget.delete()


@action
def set_price(kind: str, usd: Decimal, tool: str = "", *, actor: Actor) -> Price:
    actor.require(Permission.MANAGE_BUDGETS)
    try:
        usd = amount(usd, "usd", 100_000)
    except ValueError as error:
        raise Invalid.at("usd", str(error)) from None
    if bool(tool) != (kind == Kind.TOOL):
        raise Invalid.at("tool", _("Name a tool for the price of a tool call, and for no other price."))
    if tool:
        _find("tool", tool)
    epochs.advance()
    price, created = Price.objects.get_or_create(kind=kind, tool=tool, defaults={"usd": usd})
    before = None if created else {"usd": price.usd}
    if price.usd != usd:
        price.usd, price.number = usd, price.number + 1
        price.save(update_fields=price.mutable)
    record(actor, "price.set", price, before=before, after={"usd": usd})
    return price


@action
def raise_alerts(*, actor: Actor) -> None:
    """Once for each budget, period and target."""
    actor.require(Permission.MANAGE_BUDGETS)
    for use in usage.near():
        target_id = use.target_id or actor.tenant.pk
        if Alert.objects.get_or_create(budget=use.budget, target_id=target_id, starts=use.starts)[1]:
            spent = {"spent_usd": use.spent_usd, "spent_tokens": use.spent_tokens, "percent": int(use.percent)}
            record(actor, "budget.alerted", use.budget, target=use.target, **spent)
            if settings.EMAIL_HOST:
                transaction.on_commit(partial(mail.send, use, mail.owners()))
