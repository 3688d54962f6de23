"""JSON Schema validation that names the field at fault, and never fetches a reference."""

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from itertools import islice
from typing import Any
from urllib.parse import unquote

import jsonschema_rs
import phonenumbers

from reins.core.errors import Invalid, Problem

MAX_PROBLEMS = 20
MAX_MESSAGE = 300
EXAMPLES = {"date": "2030-01-31", "time": "14:30:00Z", "date-time": "2030-01-31T14:30:00Z", "phone": "+COUNTRY NUMBER"}

_Kind = jsonschema_rs.ValidationErrorKind
_POSSIBLE = phonenumbers.ValidationResult.IS_POSSIBLE


def _is_phone(text: str) -> bool:
    """With its country code, since nothing says where a national number would be dialled."""
    if not re.fullmatch(r"\+[0-9][0-9 ().-]{3,30}", text):
        return False
    try:
        return phonenumbers.is_possible_number_with_reason(phonenumbers.parse(text)) == _POSSIBLE
    except phonenumbers.NumberParseException:
        return False


class Schema:
    def __init__(self, document: Any) -> None:
        if not isinstance(document, dict | bool):
            raise Invalid.at("", "A schema is an object, such as {type: string}.")
        self.document = document
        try:
            # Messages leave the value out: it may be personal, and they are stored and logged.
            self._validator = jsonschema_rs.validator_for(
                document, validate_formats=True, formats={"phone": _is_phone}, offline=True, mask="The value"
            )
        except jsonschema_rs.ValidationError as error:
            raise Invalid(_schema_problem(error, document)) from None
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise Invalid.at("", _cut(str(error))) from None

    def problems(self, instance: Any) -> list[Problem]:
        try:
            if self._validator.is_valid(instance):
                return []
            errors = self._validator.iter_errors(instance)
            return list(islice((problem for error in errors for problem in _problems(error)), MAX_PROBLEMS))
        except ValueError as error:
            return [Problem("", _cut(f"This is not JSON data: {error}"))]

    def with_defaults(self, instance: Any) -> Any:
        """A copy in which each object that is present has the defaults of its missing properties."""
        return self._filled(instance, [self.document])

    def _filled(self, instance: Any, nodes: list[Any]) -> Any:
        if not isinstance(instance, dict | list):
            return instance
        parts = self._certain(nodes)
        if isinstance(instance, list):
            items = [part["items"] for part in parts if "items" in part and "prefixItems" not in part]
            return [self._filled(item, items) for item in instance]
        properties: dict[str, list[Any]] = {}
        for part in parts:
            for name, node in part.get("properties", {}).items():
                properties.setdefault(name, []).append(node)
        others = [part["additionalProperties"] for part in parts if "additionalProperties" in part]
        result = {name: self._filled(item, properties.get(name, others)) for name, item in instance.items()}
        for name, declared in properties.items():
            if name not in result:
                defaults = [part["default"] for part in self._certain(declared) if "default" in part]
                if defaults:
                    result[name] = deepcopy(defaults[0])
        return result

    def _certain(self, nodes: list[Any]) -> list[dict[str, Any]]:
        """These schemas and those that they always include. A branch of anyOf or oneOf may not be the one meant."""
        seen: dict[int, dict[str, Any]] = {}
        pending = list(nodes)
        for node in pending:
            if isinstance(node, dict) and id(node) not in seen:
                seen[id(node)] = node
                pending += resolve(node.get("$ref"), self.document), *node.get("allOf", ())
        return list(seen.values())


def resolve(reference: object, root: Any) -> Any:
    """What a local `$ref` points to, or None."""
    if not isinstance(reference, str):
        return None
    base, _, fragment = reference.partition("#")
    if base:
        root = next((node for _, node in _objects(root) if node.get("$id") == base), None)
    if fragment and not fragment.startswith("/"):
        return next((node for _, node in _objects(root) if node.get("$anchor") == fragment), None)
    try:
        for step in unquote(fragment).split("/")[1:]:
            root = root[int(step) if isinstance(root, list) else step.replace("~1", "/").replace("~0", "~")]
    except (LookupError, TypeError, ValueError):
        return None
    return root


def _objects(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], dict[str, Any]]]:
    if isinstance(value, dict):
        yield path, value
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _objects(item, (*path, step))


def _schema_problem(error: jsonschema_rs.ValidationError, document: Any) -> Problem:
    if isinstance(error.kind, _Kind.Referencing):
        for path, node in _objects(document):
            if isinstance(reference := node.get("$ref"), str) and resolve(reference, document) is None:
                message = f"Only parts of this schema can be referred to, and it has no {reference}"
                return Problem(_field([*path, "$ref"]), _cut(message))
    if error.instance_path[-1:] == ["type"]:
        return Problem(
            _field(error.instance_path), "A type is object, array, string, number, integer, boolean or null."
        )
    return Problem(_field(error.instance_path), _cut(error.message))


def _problems(error: jsonschema_rs.ValidationError) -> Iterator[Problem]:
    kind, path = error.kind, error.instance_path
    if isinstance(kind, _Kind.Required):
        yield Problem(_field([*path, str(kind.property)]), "This field is required.")
    elif isinstance(kind, _Kind.AdditionalProperties | _Kind.UnevaluatedProperties):
        yield from (Problem(_field([*path, name]), "There is no such field.") for name in kind.unexpected)
    elif isinstance(kind, _Kind.Format) and kind.format in EXAMPLES:
        yield Problem(_field(path), f"{error.message}. Write it as in {EXAMPLES[kind.format]}")
    else:
        yield Problem(_field(path), _cut(error.message))


def _field(path: Iterable[str | int]) -> str:
    return _cut("".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix("."))


def _cut(text: str) -> str:
    return text if len(text) <= MAX_MESSAGE else f"{text[: MAX_MESSAGE - 1]}…"
