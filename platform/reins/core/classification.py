"""How sensitive the data is that a tool or model may receive."""

from typing import Literal, get_args

from reins.core.masking import find

Classification = Literal["public", "internal", "confidential", "restricted"]

# The lowest classification that may receive each kind of value.
NEEDED: dict[str, Classification] = {
    "phone": "confidential",
    "email": "confidential",
    "cn_id": "restricted",
    "ssn": "restricted",
    "card": "restricted",
    "iban": "restricted",
    "credential": "restricted",
}


def rank(classification: Classification) -> int:
    return get_args(Classification).index(classification)


def kinds_above(classification: Classification, text: str) -> set[str]:
    """The kinds of value in the text that something of this classification may not receive."""
    if classification == "restricted":
        return set()
    return {found.kind for found in find(text) if rank(NEEDED[found.kind]) > rank(classification)}
