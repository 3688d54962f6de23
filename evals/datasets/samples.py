"""A value that satisfies a JSON Schema, the same every time."""

import math
import re
from re import _parser  # type: ignore[attr-defined]
from typing import Any

from reins.core.schemas import resolve

MOST_VALUES = 500
MOST_CHARACTERS = 2000  # of a text that a schema or a pattern demands
FORMATS = {
    "date": "2030-01-31",
    "time": "14:30:00Z",
    "date-time": "2030-01-31T14:30:00Z",
    "duration": "P1D",
    "email": "pat@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "phone": "+1 202 555 0142",
    "uri": "https://example.com/",
    "uri-reference": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000001",
}
_IDENTIFIER = re.compile(r"(?i:(^|[_-])(id|code|key|sku|number))$|[a-z]Id$")
_CATEGORIES = {"CATEGORY_DIGIT": "1", "CATEGORY_SPACE": " ", "CATEGORY_NOT_WORD": "-"}


def _matching(parsed: Any, stretch: int) -> str:
    text = ""
    for operation, argument in parsed:
        match str(operation):
            case "LITERAL":
                text += chr(argument)
            case "RANGE":
                text += "1" if argument[0] <= ord("1") <= argument[1] else chr(argument[0])
            case "CATEGORY":
                text += _CATEGORIES.get(str(argument), "a")
            case "IN":
                text += "a" if str(argument[0][0]) == "NEGATE" else _matching(argument[:1], stretch)
            case "ANY" | "NOT_LITERAL":
                text += "a"
            case "BRANCH":
                text += _matching(argument[1][0], stretch)
            case "SUBPATTERN":
                text += _matching(argument[3], stretch)
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, body = argument
                text += _matching(body, stretch) * min(max(least, stretch), most, MOST_CHARACTERS)
        text = text[:MOST_CHARACTERS]
    return text


def _number(schema: dict[str, Any], whole: bool) -> float:
    low = max(schema.get("minimum", -math.inf), schema.get("exclusiveMinimum", -math.inf))
    high = min(schema.get("maximum", math.inf), schema.get("exclusiveMaximum", math.inf))
    step, near = schema.get("multipleOf", 1), min(max(1, low), high)
    steps = [(math.ceil(near / step) + more) * step for more in (0, 1, -1, -2)]
    refused = schema.get("exclusiveMinimum"), schema.get("exclusiveMaximum")
    fitting = (each for each in steps if low <= each <= high and each not in refused and not (whole and each % 1))
    return next(fitting, (low + high) / 2 if math.isfinite(low + high) else 1)


class Sampler:
    """With `text`, every field that takes free text holds it. `sparse` leaves out what is optional."""

    def __init__(self, root: dict[str, Any], text: str = "", *, sparse: bool = False) -> None:
        self.root, self.text, self.sparse = root, text, sparse
        self.left = MOST_VALUES

    def _flat(self, schema: Any, depth: int = 0) -> dict[str, Any]:
        self.left -= 1
        if not isinstance(schema, dict) or depth > 8 or self.left < -MOST_VALUES:
            return {}
        branches = schema.get("anyOf") or schema.get("oneOf") or []
        chosen = [each for each in branches if each != {"type": "null"}][:1]
        flat = dict(schema)
        for each in filter(None, (resolve(schema.get("$ref"), self.root), *schema.get("allOf", ()), *chosen)):
            part = self._flat(each, depth + 1)
            if "properties" in part:
                flat["properties"] = part["properties"] | flat.get("properties", {})
            flat = part | flat | {"required": [*flat.get("required", ()), *part.get("required", ())]}
        return flat

    def value(self, schema: Any, name: str = "", depth: int = 0) -> Any:
        schema = self._flat(schema)
        kinds = schema.get("type", "object" if "properties" in schema else "string")
        kind = next((each for each in kinds if each != "null"), "null") if isinstance(kinds, list) else kinds
        bound = schema.keys() & {"const", "enum", "pattern", "format", "secret"} or _IDENTIFIER.search(name)
        if kind == "string" and self.text and not bound and schema.get("maxLength", 40) >= 40:
            return self._sized(self.text, schema)
        offered = [schema[key] for key in ("const", "default") if schema.get(key) is not None]
        offered = [*schema.get("examples", ()), *offered, *schema.get("enum", ())]
        if kind == "object" and not (offered and not self.text):
            return self._object(schema, depth) | (self._worded(offered[0], schema, depth) if offered else {})
        if offered:
            return offered[0]
        if kind == "array":
            return self._array(schema, name, depth)
        if kind in ("integer", "number"):
            return _number(schema, kind == "integer")
        return self._string(schema, name) if kind == "string" else {"boolean": True}.get(kind)

    def _object(self, schema: dict[str, Any], depth: int) -> dict[str, Any]:
        properties, required = schema.get("properties", {}), schema.get("required", ())
        names = required if self.sparse or depth > 2 or self.left < 0 else [*properties, *required]
        return {name: self.value(properties.get(name), name, depth + 1) for name in dict.fromkeys(names) if depth < 16}

    def _worded(self, example: Any, schema: dict[str, Any], depth: int) -> dict[str, Any]:
        """The fields of a whole example that should not give way to the text."""
        made = self._object(schema, depth)
        kept = example.items() if isinstance(example, dict) else ()
        return {name: each for name, each in kept if not str(made.get(name)).startswith(self.text[:40])}

    def _array(self, schema: dict[str, Any], name: str, depth: int) -> list[Any]:
        items = [self.value(each, name, depth + 1) for each in schema.get("prefixItems", ())]
        wanted = min(max(schema.get("minItems", 0), depth < 4), schema.get("maxItems", 100), 100)
        for index in range(len(items), wanted if self.left > 0 else 0):
            item = self.value(schema.get("items"), name, depth + 1)
            if index and schema.get("uniqueItems"):
                choices = self._flat(schema.get("items")).get("enum")
                other = item + index if isinstance(item, int | float) else f"{item}{index}"
                item = choices[index % len(choices)] if choices else other
            items.append(item)
        return items

    def _string(self, schema: dict[str, Any], name: str) -> str:
        if schema.get("format") in FORMATS:
            return FORMATS[schema["format"]]
        try:
            parsed = _parser.parse(schema["pattern"])
        except (KeyError, re.error, OverflowError, RecursionError):
            return self._sized("1042" if _IDENTIFIER.search(name) else "example", schema)
        texts = [_matching(parsed, stretch) for stretch in (4, 1, 0, schema.get("minLength", 0))]
        lengths = schema.get("minLength", 0), schema.get("maxLength", math.inf)
        return next((each for each in texts if lengths[0] <= len(each) <= lengths[1]), texts[0])

    @staticmethod
    def _sized(text: str, schema: dict[str, Any]) -> str:
        return text.ljust(min(int(schema.get("minLength", 0)), MOST_CHARACTERS), ".")[: schema.get("maxLength")]


def sample(schema: dict[str, Any], text: str = "", *, sparse: bool = False) -> Any:
    return Sampler(schema, text, sparse=sparse).value(schema)
