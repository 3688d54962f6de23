"""What every detector reports."""

from dataclasses import dataclass, field
from typing import Literal

HIDDEN = "********"

Kind = Literal["phone", "email", "cn_id", "ssn", "card", "iban", "credential"]


@dataclass(frozen=True, slots=True)
class Found:
    """`text[start:end]` is the value. All spellings of one value share `canonical`; `masked` is shown instead."""

    kind: Kind
    start: int
    end: int
    canonical: str = field(repr=False)
    masked: str
