from decimal import Decimal
from typing import Annotated

from msgspec import Meta

from reins.core.specs import Spec


class Budget(Spec):
    run_usd: Decimal = Decimal(1)
    run_tokens: Annotated[int, Meta(ge=1, le=10**12)] | None = None

    def __post_init__(self) -> None:
        if not (self.run_usd.is_finite() and 0 <= self.run_usd <= 100_000):
            raise ValueError("`run_usd` must be between 0 and 100000")
        self.run_usd = Decimal(f"{self.run_usd.normalize():f}")
