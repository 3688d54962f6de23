"""Who must agree to a call, and how long they have."""

from typing import Annotated, Literal, get_args

from msgspec import Meta

from reins.core.specs import Spec

Confirm = Literal["requester", "operator", "two_operators"]
LEVELS: tuple[Confirm, ...] = get_args(Confirm)
Expression = Annotated[str, Meta(min_length=1, max_length=2000)]
Approvers = Annotated[list[Annotated[str, Meta(max_length=254, pattern=r"^[^\x00-\x1f]+\Z")]], Meta(max_length=50)]
Amount = Annotated[float, Meta(gt=0, le=1e15)]
Minutes = Annotated[float, Meta(gt=0, le=90 * 24 * 60)]


def strictest(*levels: Confirm | None) -> Confirm | None:
    return max(filter(None, levels), key=LEVELS.index, default=None)


class DailyCap(Spec):
    """Of calls, or with `sum` of that argument, in one UTC day."""

    per_user: Amount | None = None
    per_tool: Amount | None = None
    sum: str | None = None

    def __post_init__(self) -> None:
        if not (self.per_user or self.per_tool):
            raise ValueError("Give `per_user`, `per_tool` or both")


class Tier(Spec):
    confirm: Confirm
    when: Expression | None = None
    daily_cap: DailyCap | None = None

    def __post_init__(self) -> None:
        if self.daily_cap and self.confirm == LEVELS[-1]:
            raise ValueError("No tier is stricter than two_operators, so a `daily_cap` here would change nothing")


class Deadline(Spec):
    escalate_after_minutes: Minutes = 4 * 60
    reject_after_minutes: Minutes = 72 * 60
    escalate_to: Approvers = []
