"""The keywords of a schema that hold no other schema, mended and written as JSON Schema 2020-12."""

import re
from functools import lru_cache
from typing import Any

from reins.core.errors import Invalid
from reins.core.schemas import Schema
from tools.imports.source import Node, sequence, shortened, text
from tools.registry.transports.http_parameters import as_text

MAX_DESCRIPTION = 400

_TYPES = {
    **{name: name for name in ("string", "integer", "number", "boolean", "array", "object", "null")},
    **dict.fromkeys(("int", "int32", "int64", "long"), "integer"),
    **dict.fromkeys(("float", "double", "decimal"), "number"),
    **dict.fromkeys(("file", "date", "datetime", "text"), "string"),
    "bool": "boolean",
}
_KINDS = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_SLASHED = re.compile(r"/\^.*/[a-z]*|/.*\$/[a-z]*", re.DOTALL)  # as JavaScript writes one; it could never match


def first(parts: list[Node], key: str) -> Any:
    return next((part[key] for part in parts if key in part), None)


def is_nullable(parts: list[Node]) -> bool:
    return any(part.get("nullable") is True or part.get("x-nullable") is True for part in parts)


def is_file(parts: list[Node]) -> bool:
    return any(
        part.get("format") == "binary"
        or part.get("type") == "file"
        or ("contentMediaType" in part and "contentEncoding" not in part)
        for part in parts
    )


def types_of(parts: list[Node]) -> list[str]:
    """Those that every part allows. Where parts disagree, the one referred to is believed."""
    allowed: list[str] = []
    for part in parts:
        names = (
            text(name).lower() if name else "null" for name in sequence(part.get("type")) or [part.get("type", "?")]
        )
        if own := list(dict.fromkeys(_TYPES[name] for name in names if name in _TYPES)):
            narrowed = ["integer"] if {"integer", "number"} <= {*own, *allowed} else []
            allowed = [name for name in own if name in allowed] or (narrowed if allowed else []) or own
    if not allowed and first(parts, "properties") is not None:
        return ["object"]
    if not allowed and first(parts, "items") is not None:
        return ["array"]
    return [] if allowed == ["null"] and first(parts, "type") is None else allowed


def described(words: object) -> str:
    return shortened(" ".join(words[: MAX_DESCRIPTION * 4].split()), MAX_DESCRIPTION) if isinstance(words, str) else ""


@lru_cache(maxsize=1024)
def compiles(pattern: str) -> bool:
    try:
        Schema({"pattern": pattern})
    except Invalid:
        return False
    return not _SLASHED.fullmatch(pattern)


def fits(value: object, schema: Node) -> bool:
    try:
        return not Schema(schema).problems(value)
    except Invalid:
        return False


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _choices(parts: list[Node], types: list[str]) -> list[Any]:
    allowed: dict[str, Any] = {}
    for part in parts:
        values = [part["const"]] if "const" in part else sequence(part.get("enum"))
        if "string" in types and {"integer", "number", "boolean"}.isdisjoint(types):
            values = [as_text(each) if isinstance(each, int | float) else each for each in values]  # unquoted in YAML
        own = {repr(each): each for each in values if not types or _has_type(each, types)}
        allowed = {key: each for key, each in allowed.items() if key in own} or allowed or own
    return list(allowed.values())


def _has_type(value: object, types: list[str]) -> bool:
    kind = _KINDS.get(type(value), "null")
    return kind in types or (kind == "integer" and "number" in types)


def _bounds(part: Node) -> Node:
    found = {key: part[key] for key in _COUNTS if type(part.get(key)) is int and part[key] >= 0}
    for plain, strict in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if _is_number(part.get(plain)):
            found[strict if part.get(strict) is True else plain] = part[plain]
        if _is_number(part.get(strict)):
            found[strict] = part[strict]
    return found


def constraints(parts: list[Node], types: list[str]) -> Node:
    schema: Node = {}
    if choices := _choices(parts, types):
        schema["enum"] = [*choices, None] if is_nullable(parts) and None not in choices else choices
    patterns: dict[str, None] = {}
    for part in parts:
        for key, bound in _bounds(part).items():
            both: list[Any] = [bound, schema.get(key, bound)]
            schema[key] = max(both) if "min" in key.lower() else min(both)
        if _is_number(part.get("multipleOf")) and part["multipleOf"] > 0:
            schema.setdefault("multipleOf", part["multipleOf"])
        if part.get("uniqueItems") is True:
            schema["uniqueItems"] = True
        if isinstance(part.get("pattern"), str) and compiles(part["pattern"]):
            patterns[part["pattern"]] = None
    for index, pattern in enumerate(patterns):
        if index:
            schema.setdefault("allOf", []).append({"pattern": pattern})
        else:
            schema["pattern"] = pattern
    form = text(first(parts, "format"))
    if form == "byte" or first(parts, "contentEncoding") == "base64":
        schema["contentEncoding"] = "base64"
    elif form and form != "binary" and "string" in types:
        schema["format"] = form
    return schema


def annotations(parts: list[Node], own: Node | None) -> Node:
    """A default becomes words: as a keyword it would be sent uninvited, and overwrite what an update leaves alone.

    `own` is the schema that a default or an example must fit, if it is known.
    """
    words = described(first(parts, "description"))
    default, example = first(parts, "default"), first(parts, "example")
    if example is None:
        example = next(iter(sequence(first(parts, "examples"))), None)
    if is_file(parts):
        words += " The file's content, as text."
    found: Node = {}
    if own is not None and default is not None and len(as_text(default)) <= 100 and fits(default, own):
        words += f" (Default: {as_text(default)})"
    is_useful = isinstance(example, str) and 0 < len(example) <= 100
    if own is not None and is_useful and "enum" not in own and fits(example, own):
        found["examples"] = [example]
    return ({"description": words.strip()} if words else {}) | found
