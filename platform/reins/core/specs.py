"""Typed resource definitions, and errors that name the field at fault."""

import hashlib
import re
from typing import Annotated, Any, TypeVar

import msgspec

from reins.core.errors import Invalid, Problem, within
from reins.core.schemas import Schema

NAME = r"[A-Za-z0-9_][A-Za-z0-9_-]{0,63}"
Name = Annotated[str, msgspec.Meta(pattern=rf"^{NAME}\Z")]
Reference = Annotated[str, msgspec.Meta(pattern=rf"^{NAME}(@[1-9][0-9]{{0,8}})?\Z")]

T = TypeVar("T")


class Spec(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A misspelt field is an error: silently ignoring `confirm` or `budget` would loosen a control."""


def parse(data: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        message, _, where = str(error).partition(" - at ")
        path = where.rpartition("$")[2].strip("`.")
        if named := re.fullmatch(r"Object (missing required|contains unknown) field `(.*)`", message, re.DOTALL):
            path = f"{path}.{named[2]}".lstrip(".")
            message = "This field is required." if named[1] == "missing required" else "There is no such field."
        elif NAME in message:
            message = "A name has 1 to 64 letters, digits, hyphens or underscores."
        raise Invalid.at(path, message) from None


def plain(spec: object) -> Any:
    return msgspec.to_builtins(spec)


def canonical(value: object) -> bytes:
    """Equal values give equal bytes, whatever the order of their keys."""
    return msgspec.json.encode(value, order="sorted")


def content_hash(value: object) -> str:
    return hashlib.sha256(canonical(value)).hexdigest()


def schema_problems(document: dict[str, Any] | None, field: str, *, must_be_object: bool = False) -> list[Problem]:
    """What is wrong with a JSON Schema that a resource holds under `field`."""
    if document is None:
        return []
    try:
        Schema(document)
    except Invalid as error:
        return within(field, error.problems)
    if must_be_object and document.get("type") != "object":
        return [Problem(f"{field}.type", "This must be `object`.")]
    return []
