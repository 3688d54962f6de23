"""Cutting an answer down to what a model should see."""

import json
from bisect import bisect_right
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

import msgspec

from reins.core.text import storable_json

NOT_JSON = "[The answer is left out: it is not JSON, so the tool's chosen fields cannot be taken from it.]"
_LEAST = 40  # characters in which any value, or the mark that stands for it, fits
_encode = msgspec.json.Encoder(decimal_format="number").encode

Tree = dict[str, "Tree | None"]  # None keeps the whole value


def tree_of(paths: Iterable[str]) -> Tree:
    tree: Tree = {}
    # Longest first, so that `a` replaces `a.b`.
    for path in sorted(paths, key=len, reverse=True):
        *parents, last = path.split(".")
        node: Any = tree
        for name in parents:
            node = node.setdefault(name, {})
        node[last] = None
    return tree


def trim(text: str, fields: Tree, most: int, clean: Callable[[str], str]) -> str:
    """JSON stays JSON. `clean` sees the text before it is cut, so that half a secret cannot slip past it."""
    if text and (fields or len(text) > most):
        try:
            text = _text(_chosen(_parse(text), fields or None))
        except (ValueError, ArithmeticError, RecursionError):
            text = NOT_JSON if fields else text
    text = clean(text)
    if len(text) <= most:
        return text
    try:
        return _text(_fit(_parse(text), most))
    except (ValueError, ArithmeticError, RecursionError):
        note = f"\n[Cut short: the whole result has {len(text)} characters.]"
        return text[: most - len(note)] + note


def _parse(text: str) -> Any:
    # Decimals, so that an amount keeps its digits.
    return storable_json(json.loads(text, parse_float=Decimal))


def _text(value: Any) -> str:
    return _encode(value).decode()


def _chosen(value: Any, fields: Tree | None) -> Any:
    if fields is None:
        return value
    if isinstance(value, list):
        return [_chosen(item, fields) for item in value]
    if isinstance(value, dict):
        return {name: _chosen(item, fields[name]) for name, item in value.items() if name in fields}
    return None


def _fit(value: Any, room: int) -> Any:
    if len(_text(value)) <= room:
        return value
    if isinstance(value, list):
        return _fit_list(value, room - _LEAST)
    if isinstance(value, dict):
        return _fit_object(value, room - _LEAST)
    text = str(value)
    length = bisect_right(range(room), room, key=lambda length: len(_text(f"{text[:length]}[cut]"))) - 1
    return f"{text[:length]}[cut]"


def _fit_list(items: list[Any], room: int) -> list[Any]:
    """Whole items, from the start."""
    kept = []
    for item in items:
        if (size := len(_text(item)) + 1) > room:
            break
        kept.append(item)
        room -= size
    if not kept and room >= _LEAST:
        kept.append(_fit(items[0], room))
    return kept if len(kept) == len(items) else [*kept, f"[{len(items) - len(kept)} more items cut]"]


def _fit_object(members: dict[str, Any], room: int) -> dict[str, Any]:
    """Small fields stay whole, wherever they stand, and large ones share what is left."""
    sizes = {}
    for name, item in members.items():
        size = len(_text(item))
        if (cost := len(_text(name)) + 2 + min(size, _LEAST)) > room:
            break
        sizes[name], room = size, room - cost
    kept = dict.fromkeys(sizes)
    for position, name in enumerate(sorted(sizes, key=sizes.__getitem__)):
        least = min(sizes[name], _LEAST)
        extra = min(sizes[name] - least, room // (len(sizes) - position))
        kept[name], room = _fit(members[name], least + extra), room - extra
    return kept if len(kept) == len(members) else {**kept, "[cut]": f"{len(members) - len(kept)} more fields"}
