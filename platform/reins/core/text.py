"""Text that stays text: in PostgreSQL, in UTF-8 and in a spreadsheet."""

import re
from typing import Any, TypeVar

T = TypeVar("T")

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_FORMULA = re.compile(r"[\s\ufeff]*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")


def storable(text: str) -> str:
    """Rejoin split surrogate pairs, and replace lone halves and NUL."""
    if not _UNSTORABLE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\x00", "\ufffd")


def storable_json(value: Any) -> Any:
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {storable_json(key): storable_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [storable_json(item) for item in value]
    return value


def formula_safe(value: T) -> T | str:
    """For a cell of a CSV file, which a spreadsheet would otherwise run."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
