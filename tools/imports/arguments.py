"""An operation's parameters, as a tool's arguments and the places where they go."""

import re
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import gettext as _

from tools.imports import keywords
from tools.imports.naming import argument_name
from tools.imports.schemas import Schemas
from tools.imports.security import place
from tools.imports.source import Node, Operation, Source, Unsupported, mapping, sequence, text
from tools.registry.transports.base import PLACEHOLDER
from tools.registry.transports.http_parameters import STYLES, TOKEN, header_key, is_reserved

_IDEMPOTENCY = re.compile(r"([a-z]+-){0,2}idempotency-?(key|token)")
_COLLECTIONS = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}
_ORDER = ("path", "query", "header", "cookie")  # who keeps a name that several want


@dataclass
class Arguments:
    properties: Node = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    dependent: dict[str, list[str]] = field(default_factory=dict)
    parameters: Node = field(default_factory=dict)
    idempotency_header: str = ""
    notes: list[str] = field(default_factory=list)

    def add(self, name: str, location: str, schema: Node, *, required: bool, how: Node | None = None) -> str:
        argument = argument_name(name, location, self.properties)
        self.properties[argument] = schema
        self.required += [argument] if required else []
        placed = ({"name": name} if argument != name else {}) | (how or {})
        is_implied = location == "body" or (
            location == "path" and schema.get("type") in ("string", "integer", "number")
        )
        if placed or not is_implied:
            self.parameters[argument] = {"in": location, **placed}
        return argument

    @property
    def schema(self) -> Node:
        rules = {"required": self.required, "dependentRequired": self.dependent}
        return {"type": "object", "properties": self.properties} | {key: rule for key, rule in rules.items() if rule}


def declared_parameters(source: Source, operation: Operation) -> list[Node]:
    """The path item's, overridden by the operation's own."""
    found = {}
    for owner in (operation.item, operation.node):
        if not isinstance(owner.get("parameters") or [], list):
            raise Unsupported(_("Its `parameters` must be a list."))
        for node in map(source.follow, sequence(owner.get("parameters"))):
            name, location = text(node.get("name")), text(node.get("in"))
            if location not in (*_ORDER, "body", "formData") or not (name or location == "body"):
                message = _("The parameter `%(name)s` needs a `name` and an `in` of path, query, header or cookie.")
                raise Unsupported(message % {"name": name[:100]})
            found[place(location, "" if location == "body" else name)] = node
    return list(found.values())


def is_required(node: Node) -> bool:
    return node.get("required") in (True, "true")


def collection_style(node: Node, location: str) -> Node:
    """Swagger's `collectionFormat`, whose default is commas."""
    collection = text(node.get("collectionFormat"))
    if node.get("type") != "array" or collection == "multi":
        return {}
    if collection in _COLLECTIONS:
        return {"style": _COLLECTIONS[collection]}
    return {"explode": False} if location == "query" else {}


def declared_style(node: Node, location: str) -> Node:
    style, how = text(node.get("style")), dict[str, Any]()
    if style in STYLES[location][1:]:
        how["style"] = style
    if isinstance(node.get("explode"), bool) and node["explode"] != (not how and STYLES[location][0] == "form"):
        how["explode"] = node["explode"]
    return how


def _add_parameter(arguments: Arguments, node: Node, schemas: Schemas) -> str:
    name, location = text(node["name"]), node["in"]
    how = collection_style(node, location) if schemas.source.is_swagger else declared_style(node, location)
    declared = node.get("schema", node)  # Swagger puts the keywords on the parameter itself
    if content := mapping(node.get("content")):
        media_type, media = next(iter(content.items()))
        declared, how = mapping(media).get("schema"), {"style": "json"} if "json" in media_type else {}
    schema, parts = dict(schemas.convert(declared)), schemas.parts(declared)
    if declared is not node and "$ref" not in schema and not {"properties", "items", "anyOf", "oneOf"} & schema.keys():
        schema |= keywords.annotations([node, *parts], schema)
    elif declared is not node and (words := keywords.described(node.get("description"))):
        schema["description"] = words
    required = location == "path" or is_required(node)
    if required and isinstance(schema.get("type"), list):  # a null would leave it out
        schema["type"] = [each for each in schema["type"] if each != "null"]
    default = keywords.first(parts, "default")
    if required and location != "path" and isinstance(default, str | int | float) and keywords.fits(default, schema):
        schema["default"] = default  # something has to be sent
    return arguments.add(name, location, schema, required=required, how=how)


def _template(path: str, declared: list[Node]) -> str:
    """The path as `/a/{b}`, from the spellings that generators leave."""
    path = "/" + path.partition("#")[0].strip().lstrip("/")
    path = PLACEHOLDER.sub(lambda match: "{" + match[1].partition("=")[0].strip("+* ") + "}", path)
    names = {location: {text(n.get("name")) for n in declared if n["in"] == location} for location in ("path", "query")}
    path = re.sub(r"(?<=/):(\w+)", lambda match: f"{{{match[1]}}}" if match[1] in names["path"] else match[0], path)
    path, _mark, query = re.sub(r"\{[?&][^{}]*\}", "", path).partition("?")
    fixed = [pair for pair in query.split("&") if pair and not ("{" in pair and pair.split("=")[0] in names["query"])]
    return f"{path}?{'&'.join(fixed)}".removesuffix("?")


def place_parameters(
    arguments: Arguments, path: str, declared: list[Node], schemas: Schemas, credentials: set[tuple[str, str]]
) -> str:
    """Returns the path, with arguments as its placeholders."""
    path = _template(path, declared)
    in_path = {text(node["name"]): node for node in declared if node["in"] == "path"}
    spare, bare = in_path.keys() - set(PLACEHOLDER.findall(path)), set(PLACEHOLDER.findall(path)) - in_path.keys()
    if len(spare) == len(bare) == 1:  # one parameter under two names
        in_path[min(bare)] = in_path.pop(min(spare)) | {"name": min(bare)}
    renamed = {
        name: _add_parameter(arguments, in_path.get(name) or {"name": name, "in": "path", "type": "string"}, schemas)
        for name in dict.fromkeys(PLACEHOLDER.findall(path))
    }
    for name in in_path:
        if name not in renamed:
            arguments.notes.append(_("`%(name)s` is left out: the path has no place for it.") % {"name": name})
    fixed = {pair.partition("=")[0] for pair in path.partition("?")[2].split("&")}
    for node in (node for location in _ORDER[1:] for node in declared if node["in"] == location):
        name, location = text(node["name"]), node["in"]
        if place(location, name) in credentials or (location == "query" and name in fixed):
            continue
        if location == "header" and _IDEMPOTENCY.fullmatch(header_key(name)):
            arguments.idempotency_header = name
        elif (location == "header" and is_reserved(name)) or (location != "query" and not TOKEN.fullmatch(name)):
            if header_key(name) not in ("accept", "content-type", "content-length"):
                arguments.notes.append(_("`%(name)s` is left out: an argument cannot set it.") % {"name": name})
        else:
            _add_parameter(arguments, node, schemas)
    return PLACEHOLDER.sub(lambda match: f"{{{renamed[match[1]]}}}", path)
