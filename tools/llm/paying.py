"""Pays for a model call outside a run's step: its worst case is reserved first, and what it used is settled after."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from decimal import Decimal

from reins.core.db.scope import briefly, tenant_scope
from tenants.budgets import holds
from tenants.budgets.ledger import Entry, Payer
from tools.llm import pricing
from tools.llm.messages import ModelError, Usage
from tools.llm.models import ModelVersion
from tools.llm.transport import DEADLINE_SECONDS

GRACE_SECONDS = 60


@dataclass
class Bill:
    version: ModelVersion
    kind: str
    payer: Payer
    node: str = ""
    usage: Usage = field(default_factory=Usage)

    @property
    def cost_usd(self) -> Decimal:
        price = pricing.price_of(self.version.spec)
        return pricing.cost(price, self.usage).quantize(Decimal("1e-12")) if price else Decimal(0)

    def _entry(self, usage: Usage, cost_usd: Decimal) -> Entry:
        return Entry(
            kind=self.kind,
            subject=str(self.version),
            node=self.node,
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            reasoning_tokens=usage.reasoning_tokens,
            estimated=usage.estimated,
            cost_usd=cost_usd,
            price_version=pricing.price_version(self.version.spec, str(self.version)),
        )

    @contextmanager
    def reserving(self, bound: Usage) -> Iterator[None]:
        """Outside any transaction. Make one call in the block and set `usage`. A refusal is a `ModelError`."""
        tenant_id, spec = self.version.tenant_id, self.version.spec
        price = pricing.price_of(spec)
        seconds = DEADLINE_SECONDS + spec.max_output_tokens + GRACE_SECONDS
        try:
            with briefly(), tenant_scope(tenant_id):
                most = self._entry(bound, pricing.reservation(price, bound) if price else Decimal(0))
                hold = holds.reserve(tenant_id, self.payer, most, seconds=seconds)
        except holds.OverBudget as refusal:
            raise ModelError(str(refusal), transient=refusal.transient) from None
        self.usage = bound
        try:
            yield
        except ModelError as error:
            self.usage = error.usage or (bound if error.billable else Usage())
            raise
        finally:
            with briefly(), tenant_scope(tenant_id):
                holds.settle(hold, self._entry(self.usage, self.cost_usd))
