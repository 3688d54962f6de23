"""The Budget resource, and what may be done near a limit."""

from decimal import Decimal
from typing import Annotated, Literal

from msgspec import Meta, field

from reins.core.specs import Name, Reference, Spec

Tokens = Annotated[int, Meta(ge=0, le=10**15)]
Action = Literal["throttle", "shorten", "cheaper_model", "hand_over", "reply"]


def amount(value: Decimal, name: str, most: int) -> Decimal:
    """In one spelling, since 1, 1.0 and "1.00" must hash alike."""
    if not (value.is_finite() and 0 <= value <= most):
        raise ValueError(f"`{name}` must be between 0 and {most}")
    if value != round(value, 12):
        raise ValueError(f"`{name}` may have at most 12 decimal places")
    return Decimal(f"{abs(value).normalize():f}")


class Policy(Spec):
    percent: Annotated[int, Meta(ge=1, le=100)] = 80  # of the limit
    then: Action | None = None
    delay_s: Annotated[float, Meta(gt=0, le=3600)] = 5
    context_tokens: Annotated[int, Meta(ge=1, le=1_000_000)] = 2000
    group: Annotated[str, Meta(max_length=100)] = ""
    reply: Annotated[str, Meta(max_length=2000)] = ""

    def __post_init__(self) -> None:
        if self.then == "hand_over" and not self.group.strip():
            raise ValueError("`hand_over` needs the `group` that is to answer")
        if self.then == "reply" and not self.reply.strip():
            raise ValueError("`then: reply` needs the text of the `reply`")


class BudgetSpec(Spec):
    name: Name
    scope: Literal["tenant", "project", "agent", "version"]
    period: Literal["day", "month", "total"]
    project: str | None = None  # the one that fits `scope` names what is limited. With none, each is, separately.
    agent: Name | None = None
    version: Reference | None = None
    limit_usd: Decimal | None = None
    limit_tokens: Tokens | None = None
    alert: bool = True
    near: Policy = field(default_factory=Policy)

    def __post_init__(self) -> None:
        if self.limit_usd is not None:
            self.limit_usd = amount(self.limit_usd, "limit_usd", 10**9)
