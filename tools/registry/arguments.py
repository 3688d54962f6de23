"""A tool's input schema as rows that an approver can read."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _

LIMITS = {
    "minimum": _("at least %s"),
    "maximum": _("at most %s"),
    "exclusiveMinimum": _("more than %s"),
    "exclusiveMaximum": _("less than %s"),
    "minLength": _("%s or more characters"),
    "maxLength": _("up to %s characters"),
    "minItems": _("%s or more items"),
    "maxItems": _("up to %s items"),
    "enum": _("one of %s"),
    "pattern": _("matches %s"),
    "default": _("%s by default"),
}


class Argument(NamedTuple):
    name: str
    type: str
    required: bool
    meaning: str
    limits: list[str]
    rest: dict[str, Any]  # the keywords that have no wording


def _written(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def arguments(schema: dict[str, Any], prefix: str = "") -> Iterator[Argument]:
    for name, each in schema.get("properties", {}).items():
        rest = dict(each) if isinstance(each, dict) else {"allowed": each}
        kind, meaning = rest.pop("type", ""), rest.pop("description", rest.pop("title", ""))
        nested = {key: rest.pop(key, []) for key in ("properties", "required")} if "properties" in rest else {}
        limits = [words % _written(rest.pop(key)) for key, words in LIMITS.items() if key in rest]
        kinds = " | ".join(kind) if isinstance(kind, list) else kind
        yield Argument(prefix + name, kinds, name in schema.get("required", ()), meaning, limits, rest)
        yield from arguments(nested, f"{prefix}{name}.")
