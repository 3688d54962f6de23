"""The fields that a node's templates read, held against the schemas of where they come from."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from django.utils.translation import gettext as _

from agents import nodes as n
from reins.core.templating import TemplateFault, variables

TEMPLATES = ("prompt", "message", "arguments", "query", "items")

_TEXT = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_TAG = re.compile(r"\{#(?:[^#]|#(?!\}))*+|\{[{%]((?:[^}%]|[}%](?!\}))*+)")
_SUBSCRIPT = re.compile(r"""\[\s*["'](\w+)["']\s*\]""")
_PATH = re.compile(rf"{_TEXT}|(?<![\w.])([A-Za-z]\w*+(?:\.[A-Za-z_]\w*+(?!\s*\())++)")
_COMPOSED = {"patternProperties", "$ref", "allOf", "anyOf", "oneOf"}


def closed(properties: Mapping[str, Any]) -> dict[str, Any]:
    return {"properties": properties, "additionalProperties": False}


def texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)
    elif isinstance(value, str):
        yield value


def _templates(node: n.Node) -> Iterator[tuple[str, Any]]:
    conditions = [("when", node.when)]
    if isinstance(node, n.BranchNode):
        conditions += [(f"cases[{index}].when", case.when) for index, case in enumerate(node.cases)]
    yield from ((field, text if "{{" in text else f"{{{{ {text} }}}}") for field, text in conditions if text)
    yield "with", node.given
    yield from ((field, getattr(node, field, None)) for field in TEMPLATES)
    if isinstance(node, n.EndNode):
        yield "output", node.output
    if isinstance(node, n.ToolNode) and node.compensate:
        yield "compensate.arguments", node.compensate.arguments


def _paths(template: str) -> set[str]:
    try:
        names = variables(template)
    except TemplateFault:
        return set()  # reported with the names that it reads
    code = (_SUBSCRIPT.sub(r".\1", each) for each in _TAG.findall(template))
    return {path for each in code for path in _PATH.findall(each) if path.partition(".")[0] in names}


def _absent(path: str, schema: Any) -> str | None:
    reached, *fields = path.split(".")
    for field in fields:
        if not isinstance(schema, dict) or _COMPOSED & schema.keys():
            break
        properties = schema.get("properties", {})
        if not isinstance(properties, Mapping):
            break
        if field not in properties and schema.get("additionalProperties") is False:
            names = {"source": reached, "field": field, "fields": ", ".join(properties) or "—"}
            if reached == "secret":
                return _("To read `secret.%(field)s`, list it under `reads_secret`.") % names
            return _("`%(source)s` has no field `%(field)s` that can be read here. It has: %(fields)s.") % names
        reached, schema = f"{reached}.{field}", properties.get(field)
    return None


def absent_fields(node: n.Node, schemas: Mapping[str, Any], secret_fields: set[str]) -> Iterator[tuple[str, str]]:
    """The node's field, and what is wrong in it. Only a schema that forbids other properties rules one out."""
    for field, value in _templates(node):
        shadowed = () if field in ("when", "with") else node.given
        for path in sorted({path for text in texts(value) for path in _paths(text)}):
            source, name = path.split(".")[:2]
            if source in shadowed:
                continue
            if source == "input" and name in secret_fields:
                yield field, _("`%(name)s` is secret. Read `secret.%(name)s`, under `reads_secret`.") % {"name": name}
            elif message := _absent(path, schemas.get(source)):
                yield field, message
