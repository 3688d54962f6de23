"""Reserving for a model call outside a run's step, and settling it.

Call each function in a tenant's scope and last in a short transaction: the tenant's steps wait until that ends.
"""

import secrets
import time
from dataclasses import dataclass
from uuid import UUID

import msgspec
from django.utils.translation import gettext as _
from msgspec.structs import asdict

from reins.core.db.scope import rows
from tenants.budgets.ledger import Entry, Payer
from tenants.budgets.models import Budget, Kind, Reservation
from tenants.budgets.usage import applying

# A hold is a reservation with an id of its own in `run_id`, and one of these in `call`, which in a run is positive.
CALLS: dict[str, int] = {Kind.MODEL: -1, Kind.EMBEDDING: -2, Kind.RERANK: -3, Kind.TEST: -4}
KINDS = {call: kind for kind, call in CALLS.items()}


class OverBudget(Exception):
    def __init__(self, budget: Budget, *, transient: bool) -> None:
        spent = _("The budget `%(name)s` has too little left for this call.")
        reserved = _("What is left of the budget `%(name)s` is reserved for other calls.")
        super().__init__((reserved if transient else spent) % {"name": budget.name})
        self.transient = transient


@dataclass(frozen=True)
class Hold:
    id: UUID  # begins with the time after which its call counts as lost
    payer: Payer


def _id_at(moment: float) -> UUID:
    return UUID(int=int(moment * 1000) << 80 | secrets.randbits(80))


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def reserve(tenant_id: UUID, payer: Payer, most: Entry, *, seconds: float) -> Hold:
    """`most` is the dearest line that the call can end in, within `seconds`. Raises `OverBudget`."""
    hold, budgets = Hold(_id_at(time.time() + seconds), payer), applying(tenant_id, payer)
    amounts = {"usd": most.cost_usd, "tokens": most.input_tokens + most.output_tokens}
    row = asdict(payer) | asdict(most) | amounts | {"run_id": hold.id, "call": CALLS[most.kind]}
    limits = [
        {"target": target, "period": budget.period, "usd": budget.limit_usd, "tokens": budget.limit_tokens}
        for budget, target in budgets
    ]
    if in_the_way := rows("SELECT * FROM reins_hold(%s::jsonb, %s::jsonb)", [_json(row), _json(limits)]):
        place, is_spent = max(in_the_way, key=lambda each: each[1])
        raise OverBudget(budgets[place][0], transient=not is_spent)
    return hold


def settle(hold: Hold, used: Entry) -> None:
    """Books the line and releases the hold, unless it has been settled already."""
    rows("SELECT reins_settle(%s, %s::jsonb)", [hold.id, _json(asdict(hold.payer) | asdict(used))])


def settle_lost() -> None:
    """The provider may bill a call whose process died, so it costs its whole reservation."""
    for held in Reservation.objects.filter(call__lt=0, run_id__lt=_id_at(time.time())):
        names = ("project_id", "project", "agent_id", "agent", "version_id", "version")
        lost = Entry(kind=KINDS[held.call], input_tokens=held.tokens, cost_usd=held.usd, estimated=True)
        settle(Hold(held.run_id, Payer(**{name: getattr(held, name) for name in names})), lost)
