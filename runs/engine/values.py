"""Between JSON values and the text that people and models read."""

from contextlib import suppress
from typing import Any

import msgspec

from reins.core.documents import load_json
from reins.core.errors import Invalid


def as_text(value: Any) -> str:
    message = value.get("message") if isinstance(value, dict) else None
    return message if isinstance(message, str) and len(value) == 1 else msgspec.json.encode(value).decode()


def parsed(text: str) -> Any:
    """The object or list that the text holds, or else the text."""
    if text.lstrip()[:1] in ("{", "["):
        with suppress(Invalid):
            return load_json(text)
    return text
