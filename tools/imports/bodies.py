"""An operation's request body, as arguments and the way that they are sent."""

import re
from typing import Any

from django.utils.translation import gettext as _

from tools.imports import keywords
from tools.imports.arguments import Arguments, collection_style, declared_style, is_required
from tools.imports.naming import argument_name
from tools.imports.schemas import Schemas
from tools.imports.source import Node, Operation, Source, Unsupported, mapping, sequence, text
from tools.registry.transports.http_body import format_of

JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
_BINARY = re.compile(r"(image|audio|video|font|multipart)/|application/(pdf|zip|gzip|x-tar|x-protobuf)", re.IGNORECASE)
_FLAT = {"type", "properties", "required", "description", "examples", "additionalProperties", "unevaluatedProperties"}
MAX_DEPENDENCIES = 200


def media_types(source: Source, operation: Operation, key: str) -> list[str]:
    """Swagger's `consumes` or `produces`."""
    declared = operation.node.get(key) or source.root.get(key)
    return [text(each) for each in ([declared] if isinstance(declared, str) else sequence(declared)[:50]) if text(each)]


def _declared(source: Source, operation: Operation, parameters: list[Node]) -> Node:
    """The body as OpenAPI 3 writes it."""
    consumes = media_types(source, operation, "consumes")
    if whole := next((node for node in parameters if node["in"] == "body"), None):
        return whole | {"content": {each: {"schema": whole.get("schema")} for each in consumes or [JSON]}}
    if fields := {text(node["name"]): node for node in parameters if node["in"] == "formData"}:
        has_file = any("file" in (node.get("type"), mapping(node.get("items")).get("type")) for node in fields.values())
        kinds = {format_of(each) for each in consumes}
        media_type = MULTIPART if has_file or ("multipart" in kinds and "form" not in kinds) else FORM
        required = [name for name, node in fields.items() if is_required(node)]
        properties = {name: node | {"required": None} for name, node in fields.items()}
        encoding = {name: collection_style(node, "query") for name, node in fields.items()}
        media = {"schema": {"type": "object", "properties": properties, "required": required}, "styles": encoding}
        return {"required": bool(required), "content": {media_type: media}}
    return source.follow(operation.node.get("requestBody"))


def _sendable(media_type: str, media: Node, schemas: Schemas) -> str | None:
    """The type to send it as, if a model's arguments can make it."""
    parts = schemas.parts(media.get("schema"))
    types = [each for each in keywords.types_of(parts) if each != "null"]
    if media_type.startswith(("*/*", "application/*")):
        return "application/octet-stream" if keywords.is_file(parts) else JSON
    media_type = media_type.replace("text/*", "text/plain")
    kind = format_of(media_type)
    if kind in ("form", "multipart"):
        return media_type if types in ([], ["object"]) else None
    is_text = not _BINARY.match(media_type) and {"object", "array"}.isdisjoint(types)
    return media_type if kind == "json" or is_text else None


def _fields(media_type: str, media: Node, schemas: Schemas) -> Node:
    fields: Node = {}
    for name, nodes in schemas.properties(schemas.parts(media.get("schema")))[0].items():
        encoding, parts = mapping(mapping(media.get("encoding")).get(name)), schemas.parts(*nodes)
        how: dict[str, Any] = mapping(mapping(media.get("styles")).get(name)) or declared_style(encoding, "query")
        part_type = text(encoding.get("contentType")).partition(",")[0].strip()
        if format_of(media_type) == "multipart":
            if keywords.is_file(parts) or keywords.is_file(schemas.parts(keywords.first(parts, "items"))):
                how = {"file": True}
            if "/" in part_type and "*" not in part_type:
                how = how | {"media_type": part_type}
        elif not {"style", "explode"} & encoding.keys() and (
            format_of(part_type) == "json" or "object" in keywords.types_of(parts)
        ):
            how = {"style": "json"}
        if how:
            fields[name] = how
    return fields


def _add_fields(arguments: Arguments, schema: Node, *, required: bool) -> bool:
    """Make each field an argument, if that loses nothing."""
    properties, needed = mapping(schema.get("properties")), schema.get("required", [])
    is_open = schema.get("additionalProperties", False if properties else None) is not False
    if is_open or schema.keys() - _FLAT:
        return False
    if not required and len(properties) * len(needed) > MAX_DEPENDENCIES:
        return False
    fields: Node = properties | {name: {} for name in needed if name not in properties}
    names = {
        name: arguments.add(name, "body", each, required=required and name in needed) for name, each in fields.items()
    }
    for name, argument in names.items() if not required else ():
        if others := [names[each] for each in needed if each != name]:
            arguments.dependent[argument] = others
    return True


def place_body(arguments: Arguments, operation: Operation, parameters: list[Node], schemas: Schemas) -> Node | None:
    """Returns the tool's `http.body`."""
    declared = _declared(schemas.source, operation, parameters)
    content, required = mapping(declared.get("content")), is_required(declared)
    if not content:
        return None if operation.method in ("GET", "HEAD") else {"optional": True}
    order = ("json", "form", "multipart", "text")
    for key in sorted(content, key=lambda key: (order.index(format_of(key)), key != JSON)):
        if media_type := _sendable(key, media := mapping(content[key]), schemas):
            break
    else:
        message = _("Its body is %(types)s, which cannot be made from arguments. JSON, forms, multipart and text can.")
        raise Unsupported(message % {"types": ", ".join(content)[:200]})
    kind, parts = format_of(media_type), schemas.parts(media.get("schema"))
    body: Node = {"media_type": media_type, "optional": not required}
    if kind in ("form", "multipart"):
        body["fields"] = _fields(media_type, media, schemas)
    schema = schemas.convert(media.get("schema"))
    if kind == "text" or not _add_fields(arguments, _opened(schema), required=required):
        implied = {"text": {"type": "string"}, "json": {}}.get(kind, {"type": "object"})
        schema = schema if keywords.types_of(parts) else implied | schema
        words = keywords.described(declared.get("description"))
        whole = body["argument"] = argument_name("body", "request", arguments.properties)
        arguments.properties[whole] = ({"description": words} if words else {}) | schema
        arguments.required += [whole] if required else []
    return body


def _opened(schema: Node) -> Node:
    opened: Node = schema["$ref"].schema if "$ref" in schema else schema
    return opened
