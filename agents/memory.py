"""What an agent may remember about a person from one conversation to the next."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, field

from reins.core.specs import Spec

Kind = Literal["preference", "background", "summary"]
Days = Annotated[int, Meta(ge=1, le=3650)]


class MemoryPolicy(Spec):
    kinds: Annotated[list[Kind], Meta(min_length=1, max_length=3)] = field(default_factory=lambda: list(get_args(Kind)))
    days: Days = 180
    summary_days: Days = 30
    max_items: Annotated[int, Meta(ge=1, le=200)] = 30  # for each person
    # The input fields that the person types, as opposed to those that hold a mail or a document.
    fields: Annotated[list[str], Meta(min_length=1, max_length=20)] = field(default_factory=lambda: ["message"])

    def days_for(self, kind: Kind) -> int:
        return self.summary_days if kind == "summary" else self.days
