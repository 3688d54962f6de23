"""Where an argument goes in a request, and how it is written there. The styles are OpenAPI's."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal
from urllib.parse import quote

import msgspec

from reins.core.specs import Spec

Location = Literal["path", "query", "header", "cookie", "body"]
Style = Literal[
    "simple", "label", "matrix", "form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject", "json"
]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
# The first of each is the default.
STYLES: dict[str, tuple[str, ...]] = {
    "path": ("simple", "label", "matrix", "json", *_DELIMITERS),
    "query": ("form", "deepObject", "json", *_DELIMITERS),
    "header": ("simple", "json", *_DELIMITERS),
    "cookie": ("form", "json"),
    "body": (),
}
TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
# These say who calls, where to or how the request is framed. Some servers read `_` as `-`.
_RESERVED_HEADER = re.compile(
    r"(proxy-)?authorization|host|cookie|connection|keep-alive|upgrade|expect|te|trailer|accept(-encoding)?"
    r"|content-(type|length|encoding)|transfer-encoding|forwarded|x-forwarded-.*|x-(original|rewrite)-url"
    r"|x-(http-)?method(-override)?|x-http-method|(x-)?reins-.*"
)


def header_key(name: str) -> str:
    return name.lower().replace("_", "-")


def is_reserved(header: str) -> bool:
    return bool(_RESERVED_HEADER.fullmatch(header_key(header)))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def escaped(value: Any) -> str:
    return quote(as_text(value), safe="")


def _flat(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [each for pair in value.items() if pair[1] is not None for each in pair]
    return [each for each in value if each is not None] if isinstance(value, list) else [value]


def _bracketed(name: str, value: Any) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name}[{key}]", item)
    elif value is not None:
        yield name, [value]


class Styled(Spec, kw_only=True):
    style: Style | None = None
    explode: bool | None = None  # by default, only `form` does

    @property
    def delimiter(self) -> str:
        return _DELIMITERS.get(self.style or "", ",")

    def pairs(self, name: str, value: Any) -> Iterator[tuple[str, list[Any]]]:
        """The names in a query, a cookie or a form, each with the items that the delimiter joins."""
        explode = self.style in (None, "form") if self.explode is None else self.explode
        if value is None:
            return
        if self.style == "json":
            yield name, [msgspec.json.encode(value).decode()]
        elif self.style == "deepObject":
            yield from _bracketed(name, value)
        elif not explode:
            yield from [(name, items)] if (items := _flat(value)) else ()
        elif isinstance(value, dict):
            yield from ((key, [each]) for key, item in value.items() for each in _listed(item))
        else:
            yield from ((name, [each]) for each in _flat(value))

    def encoded(self, name: str, value: Any) -> Iterator[tuple[str, str]]:
        """Each name with its escaped `name=value`."""
        for key, items in self.pairs(name, value):
            yield key, f"{escaped(key)}={quote(self.delimiter, safe=',').join(map(escaped, items))}"


def _listed(value: Any) -> list[Any]:
    return [each for each in (value if isinstance(value, list) else [value]) if each is not None]


class Parameter(Styled, kw_only=True):
    location: Location = msgspec.field(name="in")
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=500)] | None = None  # if not the argument's own

    def in_header(self, value: Any) -> str:
        if self.style == "json":
            return msgspec.json.encode(value).decode()
        if self.explode and isinstance(value, dict):
            return ",".join(f"{key}={as_text(item)}" for key, item in value.items())
        return self.delimiter.join(map(as_text, _flat(value)))

    def in_path(self, name: str, value: Any) -> str:
        if self.style == "json":
            return escaped(msgspec.json.encode(value).decode())
        named = f"{escaped(name)}=" if self.style == "matrix" else ""
        lead = {"label": ".", "matrix": ";"}.get(self.style or "", "")
        if not self.explode:
            return lead + named + quote(self.delimiter, safe=",").join(map(escaped, _flat(value)))
        if isinstance(value, dict):
            return lead + (lead or ",").join(f"{escaped(key)}={escaped(item)}" for key, item in value.items())
        return lead + (lead or ",").join(named + escaped(item) for item in _flat(value))


def plain_query(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """For an argument with no declared place: a list repeats the name, and an object is JSON."""
    return ((name, f"{escaped(name)}={escaped(item)}") for item in _listed(value))
