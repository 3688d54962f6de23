"""A document's schemas as a graph of JSON Schemas, each converted once however often it is referred to.

A schema is known by its parts: the mappings that `$ref` and `allOf` bring together. They are merged, because models
and their providers want plain objects.
"""

import re
from functools import cached_property
from typing import Any

from tools.imports import keywords
from tools.imports.keywords import first, is_nullable, types_of
from tools.imports.source import Node, Source, mapping, sequence, text

_CHOICES = ("oneOf", "anyOf")
_SINGLE = ("additionalProperties", "propertyNames", "contains", "not", "if", "then", "else")
_NESTING = {"properties", "items", "prefixItems", "patternProperties", "dependentSchemas", *_CHOICES, *_SINGLE}
_WRAPPING = {"$ref", "allOf", "description", "title", "example", "examples", "default", "deprecated", "nullable"}
_WRAPPING |= {"readOnly", "writeOnly"}


def _says_nothing(part: Node) -> bool:
    return all(key in _WRAPPING or key.startswith("x-") for key in part)


def _only_wraps(part: Node) -> bool:
    """Whether it is just another name for the one schema that it refers to."""
    members = map(mapping, sequence(part.get("allOf")))
    count = sum("$ref" in each or "allOf" in each or not _says_nothing(each) for each in members)
    return _says_nothing(part) and count + ("$ref" in part) <= 1


class Definition:
    """Stands as the value of a `$ref` until a tool's schema is put together. Lazy, so that it can hold itself."""

    def __init__(self, name: str, parts: list[Node], owner: "Schemas") -> None:
        self.name, self.parts, self.owner = name, parts, owner

    @cached_property
    def schema(self) -> Node:
        return self.owner.merged(self.parts)


class Schemas:
    """For requests: as strict as the document, without what only the service may set."""

    hidden = "readOnly"
    always_nullable = False

    def __init__(self, source: Source) -> None:
        self.source = source
        self._definitions: dict[tuple[int, ...], Definition] = {}
        self._tags: dict[tuple[str, ...], Node] = {}
        self._converted: dict[tuple[int, ...], tuple[Node, object]] = {}

    def parts(self, *nodes: object) -> list[Node]:
        found: dict[int, Node] = {}
        pending = list(reversed(nodes))
        while pending:
            self.source.spend(1)
            node = pending.pop()
            if isinstance(node, dict) and id(node) not in found:
                found[id(node)] = node
                pending += reversed(sequence(node.get("allOf")))
                if isinstance(node.get("$ref"), str):
                    pending.append(self.source.target(node["$ref"]))
        return list(found.values())

    def convert(self, *nodes: object) -> Node:
        """What satisfies all the nodes. The result is shared, so it must not be changed."""
        key = tuple(map(id, nodes))
        if key not in self._converted:
            # The nodes are kept so that their ids stay theirs.
            self._converted[key] = {"not": {}} if any(node is False for node in nodes) else self._new(nodes), nodes
        return self._converted[key][0]

    def _new(self, nodes: tuple[object, ...]) -> Node:
        parts = self.parts(*nodes)
        reference = first(parts, "$ref")
        is_large = any(_NESTING & part.keys() or len(sequence(part.get("enum"))) > 20 for part in parts)
        if reference is None or not is_large:
            return self.merged(parts)
        start = next(index for index, part in enumerate(parts) if not _only_wraps(part))
        key = tuple(map(id, parts[start:]))
        if key not in self._definitions:
            name = re.sub(r"[^A-Za-z0-9_.-]+", "_", text(reference).rpartition("/")[2])[:60]
            self._definitions[key] = Definition(name or "part", parts[start:], self)
        return self._link(self._definitions[key], parts[:start])

    def _link(self, definition: Definition, wrappers: list[Node]) -> Node:
        link: Node = {"$ref": definition}
        if is_nullable(wrappers) and not is_nullable(definition.parts):
            link = {"anyOf": [link, {"type": "null"}]}
        return link | keywords.annotations(wrappers, None)

    def merged(self, parts: list[Node]) -> Node:
        bulk = sum(len(str(part.get(key))) for part in parts for key in ("enum", "const", "default", "pattern"))
        self.source.spend(bulk // 100 + sum(map(len, parts)) // 4)
        types, nullable = types_of(parts), is_nullable(parts)
        if types and nullable and "null" not in types:
            types = [*types, "null"]
        schema: Node = {"type": types[0] if len(types) == 1 else types} if types else {}
        schema |= keywords.constraints(parts, types)
        schema |= keywords.annotations(parts, schema)
        if "object" in types or not types:
            schema |= self._object(parts)
        if "array" in types:
            schema |= self._array(parts)
        for key in _SINGLE[1:]:
            if isinstance(node := first(parts, key), dict):
                schema[key] = self.convert(node)
        for part in parts:
            for key, branches in self._choices(part, parts).items():
                if nullable:
                    key, branches = "anyOf", [*branches, {"type": "null"}]
                if key in schema:
                    schema["allOf"] = [*schema.get("allOf", ()), {key: branches}]
                else:
                    schema[key] = branches
        return schema

    def outline(self, parts: list[Node]) -> Node:
        """What stands for a schema that there is no room for."""
        types = types_of(parts)
        if not types:
            return {}
        kinds = list(dict.fromkeys([*types, "null"] if self.always_nullable or is_nullable(parts) else types))
        return {"type": kinds[0] if len(kinds) == 1 else kinds} | ({"items": {}} if "array" in types else {})

    def properties(self, parts: list[Node]) -> tuple[dict[str, list[Any]], list[str]]:
        """Each property's nodes, and the names that are required."""
        declared: dict[str, list[Any]] = {}
        required: list[str] = []
        for part in parts:
            required += (text(name) for name in sequence(part.get("required")))
            for name, node in mapping(part.get("properties")).items():
                declared.setdefault(name, []).append(node)
                required += [name] if mapping(node).get("required") is True else []
        hidden = {
            name
            for name, nodes in declared.items()
            if any(mapping(node).get(self.hidden) is True for node in nodes)
            or first(self.parts(*nodes), self.hidden) is True
        }
        shown = {name: nodes for name, nodes in declared.items() if name not in hidden}
        return shown, [name for name in dict.fromkeys(required) if name and name not in hidden]

    def _object(self, parts: list[Node]) -> Node:
        declared, required = self.properties(parts)
        schema: Node = {"properties": {name: self.convert(*nodes) for name, nodes in declared.items()}}
        schema["required"] = required
        for key in ("patternProperties", "dependentSchemas"):
            named = mapping(first(parts, key)).items()
            schema[key] = {k: self.convert(v) for k, v in named if key == "dependentSchemas" or keywords.compiles(k)}
        dependent = mapping(first(parts, "dependentRequired")).items()
        schema["dependentRequired"] = {k: list(dict.fromkeys(map(text, sequence(v)))) for k, v in dependent}
        is_whole = len(schema["patternProperties"]) == len(mapping(first(parts, "patternProperties")))
        schema = {key: value for key, value in schema.items() if value}
        others = first(parts, "additionalProperties")
        if is_whole and isinstance(others, bool | dict):
            schema["additionalProperties"] = others if isinstance(others, bool) else self.convert(others)
        elif is_whole and first(parts, "unevaluatedProperties") is False:
            schema["unevaluatedProperties"] = False
        return schema

    def _array(self, parts: list[Node]) -> Node:
        items = [part["items"] for part in parts if isinstance(part.get("items"), dict | bool)]
        leading = sequence(first(parts, "prefixItems")) or sequence(first(parts, "items"))
        schema = {"items": self.convert(*items)}  # some providers refuse an array without it
        return schema | ({"prefixItems": [self.convert(node) for node in leading]} if leading else {})

    def _tag(self, field: str, values: list[str]) -> Node:
        tag = {"properties": {field: {"enum": values}}, "required": [field], "x-tag": field}
        return self._tags.setdefault((field, *values), tag)

    def _choices(self, part: Node, parts: list[Node]) -> dict[str, list[Node]]:
        """A part's alternatives, unless `parts` already is one of them: a Cat is a Pet, which is a Cat or a Dog."""
        discriminator = mapping(part.get("discriminator"))
        field = text(discriminator.get("propertyName"))
        tags: dict[str, list[str]] = {}
        for tag, name in mapping(discriminator.get("mapping")).items() if field else ():
            tags.setdefault(text(name) if "/" in text(name) else f"#/components/schemas/{name}", []).append(tag)
        choices = {key: part[key] for key in _CHOICES if sequence(part.get(key))}
        if not choices and tags and part is parts[0] and first(parts, "x-tag") != field:
            # The base of a family stands for any of its members.
            members = [self.convert({"$ref": reference}, self._tag(field, tags[reference])) for reference in tags]
            return {"anyOf": members}
        found = {}
        for key, nodes in choices.items():
            references = [text(mapping(node).get("$ref")) for node in nodes]
            own = {id(each) for each in parts if each is not part}
            if any(reference and id(self.source.target(reference)) in own for reference in references):
                continue
            found["anyOf" if field else key] = [
                self.convert(node, self._tag(field, tags[reference])) if reference in tags else self.convert(node)
                for node, reference in zip(nodes, references, strict=True)
            ]
        return found


class AnswerSchemas(Schemas):
    """For answers: only names and types, any of which may be null or absent, as in real services."""

    hidden = "writeOnly"
    always_nullable = True

    def _link(self, definition: Definition, wrappers: list[Node]) -> Node:
        return {"$ref": definition}

    def merged(self, parts: list[Node]) -> Node:
        if any(key in part for part in parts for key in _CHOICES):
            return {}
        schema, types = self.outline(parts), types_of(parts)
        if "object" in types and (declared := self.properties(parts)[0]):
            schema["properties"] = {name: self.convert(*nodes) for name, nodes in declared.items()}
        if "array" in types and isinstance(items := first(parts, "items"), dict) and not first(parts, "prefixItems"):
            schema["items"] = self.convert(items)
        return schema
