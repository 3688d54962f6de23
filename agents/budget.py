"""The limits that an agent sets for each of its runs."""

from decimal import Decimal
from typing import Annotated

from msgspec import Meta

from reins.core.specs import Reference, Spec
from tenants.budgets.spec import Policy, amount

Tokens = Annotated[int, Meta(ge=1, le=10**12)]
MOST_USD = 100_000


class StepLimit(Spec):
    """For the model calls of one visit to a node."""

    usd: Decimal | None = None
    tokens: Tokens | None = None

    def __post_init__(self) -> None:
        if self.usd is not None:
            self.usd = amount(self.usd, "usd", MOST_USD)
        elif self.tokens is None:
            raise ValueError("Give `usd`, `tokens` or both")


class Budget(Spec):
    run_usd: Decimal = Decimal(1)
    run_tokens: Tokens | None = None
    steps: dict[str, StepLimit] = {}  # by node
    near: Policy | None = None
    cheaper_model: Reference | None = None  # for this policy, and for those of shared budgets

    def __post_init__(self) -> None:
        self.run_usd = amount(self.run_usd, "run_usd", MOST_USD)
        if self.near and self.near.then == "cheaper_model" and not self.cheaper_model:
            raise ValueError("`then: cheaper_model` needs a `budget.cheaper_model`")
