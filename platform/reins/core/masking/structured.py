"""Masking of JSON, where keys and a schema say more about a value than its text does."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from reins.core.masking.credentials import CURSORS, NAMES
from reins.core.masking.cues import is_reference, label
from reins.core.masking.found import HIDDEN
from reins.core.masking.prose import find, mask
from reins.core.masking.subschemas import Node, applicable, of_item, of_property

_CREDENTIAL_KEY = re.compile(
    rf"(?:{NAMES}|passwords|api_?keys|(?<![a-z])(?:pin|pass|otp|jwt))(?:_?(?:value|hash|\d))?\Z"
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[ .-]")
_ABOUT_SOMETHING_ELSE = ("_id", "_at", "_date", "_time", "_count")
_LONGEST_NAME = 64
_SECRET = "secret"  # noqa: S105
_SMALLEST_OF_INTEREST = 1_000_000
_NUMERIC = re.compile(r"[\d ().+xX-]{7,32}")


def mask_json(value: Any, schema: Any = None) -> Any:
    return _Walk(schema, None).visit(value, [schema] if schema else [], "")


def find_json(value: Any, schema: Any = None) -> list[str]:
    """The canonical form of each value that `mask_json` hides, once each and in order."""
    canonical: list[str] = []
    _Walk(schema, canonical).visit(value, [schema] if schema else [], "")
    return list(dict.fromkeys(canonical))


@lru_cache(maxsize=4096)
def _read_key(key: str) -> tuple[str, str]:
    """The key as it may be shown, and the words to read in front of its value."""
    words = _WORD_BREAK.sub("_", key[-_LONGEST_NAME:]).lower()
    if _CREDENTIAL_KEY.search(words) and not words.endswith(CURSORS):
        hint = _SECRET
    elif is_reference(words, len(words), len(words)):
        hint = "ref: "
    elif (kind := label(words)) and not (kind in ("phone", "card") and words.endswith(_ABOUT_SOMETHING_ELSE)):
        hint = "identity: " if kind == "cn_id" else f"{kind}: "
    else:
        hint = ""
    return mask(key), hint


class _Walk:
    def __init__(self, root: Any, canonical: list[str] | None) -> None:
        self.root = root
        self.canonical = canonical

    def visit(self, value: Any, nodes: list[Node], hint: str) -> Any:
        if value is None:
            return None
        if nodes:
            nodes = applicable(nodes, self.root)
            if any(node.get("sensitive") is True or node.get("secret") is True for node in nodes):
                return self._hidden(value)
        if isinstance(value, bool):
            return value
        if hint == _SECRET:
            return self._hidden(value)
        if isinstance(value, str):
            return self._text(value, hint)
        if isinstance(value, dict):
            return self._object(value, nodes, hint)
        if isinstance(value, list | tuple):
            return [self.visit(item, nodes and of_item(nodes, index), hint) for index, item in enumerate(value)]
        if isinstance(value, int | float):
            if not _SMALLEST_OF_INTEREST <= value < 1e20 or value % 1:
                return value
            written = str(int(value))
        else:
            written = str(value)
        masked = self._text(written, hint)
        return value if masked == written else masked

    def _object(self, value: dict[Any, Any], nodes: list[Node], outer: str) -> dict[Any, Any]:
        result: dict[Any, Any] = {}
        for key, item in value.items():
            name = str(key)
            shown, hint = (_read_key if len(name) <= _LONGEST_NAME else _read_key.__wrapped__)(name)
            if shown != name and self.canonical is not None:
                self.canonical += (found.canonical for found in find(name))
            # Two keys may have one mask, and neither entry should be lost.
            while shown in result:
                shown = f"{shown} #{len(result) + 1}"
            if name in ("number", "value"):
                # Headers and variables often come as {"name": "X-Api-Key", "value": ...}.
                title = value.get("name", value.get("key"))
                hint = (isinstance(title, str) and _read_key(title[-_LONGEST_NAME:])[1]) or outer
            result[key if shown == name else shown] = self.visit(item, nodes and of_property(nodes, name), hint)
        return result

    def _text(self, text: str, hint: str) -> str:
        if hint == "ref: " and not _NUMERIC.fullmatch(text):
            hint = ""
        if self.canonical is not None:
            self.canonical += (found.canonical for found in find(hint + text))
            return text
        return mask(hint + text)[len(hint) :]

    def _hidden(self, value: Any) -> str:
        if self.canonical is not None:
            for leaf in _leaves(value):
                inside = find(leaf)
                self.canonical += (found.canonical for found in inside)
                if not inside or inside[0].end - inside[0].start < len(leaf):
                    self.canonical.append(leaf)
        return HIDDEN


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif value is not None and not isinstance(value, bool) and (text := str(value).strip()):
        yield text
