"""Writing to the ledger from outside a run's step."""

from decimal import Decimal
from uuid import UUID

import msgspec
from msgspec import Struct, field

from reins.core.db.fields import new_id
from reins.core.db.scope import rows
from reins.core.text import storable
from tenants.actors import Actor
from tenants.budgets.models import Kind, Price

GIGABYTE = 10**9


class Payer(Struct, frozen=True, kw_only=True):
    """Whom a line is attributed to, as far as that is known."""

    project_id: UUID | None = None
    project: str = ""
    agent_id: UUID | None = None
    agent: str = ""
    version_id: UUID | None = None
    version: str = ""
    run_id: UUID | None = None
    environment: str = ""
    user: str = ""
    user_key: str = ""

    @classmethod
    def of(cls, actor: Actor) -> "Payer":
        return cls(user=actor.name, user_key=str(actor.member.pk)) if actor.member else cls()


class Entry(Struct, kw_only=True):
    """The rest of a line."""

    id: UUID = field(default_factory=new_id)
    kind: str
    subject: str = ""
    node: str = ""
    attempt: int = 1
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    stored_bytes: int = 0
    cost_usd: Decimal = Decimal(0)
    saved_usd: dict[str, Decimal] | None = None
    price_version: str = ""
    estimated: bool = False
    once: UUID | None = None


def charge(
    kind: str,
    subject: str,
    *,
    cost_usd: Decimal = Decimal(0),
    input_tokens: int = 0,
    output_tokens: int = 0,
    stored_bytes: int = 0,
    price_version: str = "",
    estimated: bool = False,
    node: str = "",
    payer: Payer | None = None,
    once: UUID | None = None,
) -> None:
    """Record what has been used. It counts in the budgets, but is never refused: a model call uses `holds`.

    Call it in a tenant's scope and last in a short transaction: the tenant's steps wait until that ends.
    A charge with the same `once` is booked only the first time. Storage is priced here, as one day's.
    """
    if cost_usd < 0 or min(input_tokens, output_tokens, stored_bytes) < 0:
        raise ValueError("A charge cannot be negative.")
    if kind == Kind.STORAGE and (price := Price.objects.filter(kind=kind).first()):
        cost_usd, price_version = price.usd * stored_bytes / GIGABYTE, str(price)
    entry = Entry(
        once=once,
        kind=Kind(kind).value,
        subject=storable(subject)[:200],
        node=node,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        stored_bytes=stored_bytes,
        cost_usd=cost_usd,
        price_version=price_version,
        estimated=estimated,
    )
    line = msgspec.structs.asdict(payer or Payer()) | msgspec.structs.asdict(entry)
    rows("SELECT reins_charge(%s::jsonb)", [msgspec.json.encode(line).decode()])
