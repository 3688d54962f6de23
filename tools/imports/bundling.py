"""One self-contained schema from the graph of definitions, no larger than a model can use."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from tools.imports.schemas import Definition
from tools.imports.source import Node, Source

INLINE_DEPTH = 10

_NAMED = ("properties", "patternProperties", "dependentSchemas")
_LISTED = ("allOf", "anyOf", "oneOf", "prefixItems")
_SINGLE = ("items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else")
_WORDS = ("description", "examples")
_NESTED = {*_NAMED, *_LISTED, *_SINGLE}


def _walk(schema: Node) -> Iterator[Node]:
    pending = [schema]
    for node in pending:
        yield node
        for key, value in node.items():
            if key in _NESTED and not isinstance(value, bool):
                pending += value.values() if key in _NAMED else value if key in _LISTED else [value]


def _bytes(value: object) -> int:
    return len(msgspec.json.encode(value, enc_hook=lambda definition: f"#/$defs/{definition.name}"))


@dataclass(frozen=True)
class Extent:
    links: list[Definition]
    size: int
    words: int  # how much of the size is descriptions and examples


@dataclass
class Bundle:
    """What is nearest the top is described, what is further is only checked, and the rest is left to the service."""

    kept: dict[Definition, bool]  # whether each keeps its words
    uses: Counter[Definition]

    def __post_init__(self) -> None:
        self.names: dict[Definition, str] = {}
        self.is_cut = len(self.uses) > len(self.kept)

    def whole(self, root: Node) -> Node:
        schema: Node = self._written(root, 0, words=True)
        definitions: Node = {}
        while len(definitions) < len(self.names):
            for definition, name in list(self.names.items())[len(definitions) :]:
                definitions[name] = self._written(definition.schema, 1, words=self.kept[definition])
        return schema | {"$defs": definitions} if definitions else schema

    def _written(self, node: Any, depth: int, *, words: bool) -> Any:
        if isinstance(node, bool):
            return node
        written: Node = {}
        for key, value in node.items():
            if key == "$ref":
                written |= self._linked(value, depth)
            elif key not in _NESTED:
                if words or key not in _WORDS:
                    written[key] = value
            elif key in _NAMED:
                written[key] = {name: self._written(each, depth + 1, words=words) for name, each in value.items()}
            elif key in _LISTED:
                # Branches that were cut may look alike, and then none would be the only one to match.
                key = "anyOf" if key == "oneOf" and self.is_cut else key
                written[key] = [self._written(each, depth + 1, words=words) for each in value]
            elif not (self.is_cut and key in ("not", "if") and any("$ref" in each for each in _walk(value))):
                written[key] = self._written(value, depth + 1, words=words)
        return written

    def _linked(self, definition: Definition, depth: int) -> Node:
        if definition not in self.kept:
            return definition.owner.outline(definition.parts)
        if depth == 0 or (self.uses[definition] == 1 and depth < INLINE_DEPTH):
            written: Node = self._written(definition.schema, depth or 1, words=self.kept[definition])
            return written
        if definition not in self.names:
            is_taken = definition.name in self.names.values()
            self.names[definition] = definition.name + (f"--{len(self.names)}" if is_taken else "")
        return {"$ref": f"#/$defs/{self.names[definition]}"}


class Bundler:
    def __init__(self, source: Source, *, described_bytes: int, most_bytes: int) -> None:
        self.source, self.described_bytes, self.most_bytes = source, described_bytes, most_bytes
        self._extents: dict[Definition, Extent] = {}

    def _measure(self, schema: Node) -> Extent:
        links, words = [], 0
        for node in _walk(schema):
            self.source.spend(1)
            links += [node["$ref"]] if "$ref" in node else []
            words += sum(_bytes(node[key]) + len(key) + 4 for key in _WORDS if key in node)
        return Extent(links, _bytes(schema), words)

    def bundle(self, root: Node) -> tuple[Node, bool]:
        """The schema, and whether deep parts of it were cut."""
        extent = self._measure(root)
        size, pending, uses = extent.size, list(dict.fromkeys(extent.links)), Counter(extent.links)
        kept: dict[Definition, bool] = {}
        for definition in pending:
            if size >= self.most_bytes:
                break
            if definition not in self._extents:
                self._extents[definition] = self._measure(definition.schema)
            extent = self._extents[definition]
            if size + extent.size - extent.words > self.most_bytes:
                continue
            kept[definition] = size + extent.size <= self.described_bytes
            size += extent.size - (0 if kept[definition] else extent.words)
            pending += (link for link in dict.fromkeys(extent.links) if link not in uses)
            uses.update(extent.links)
        self.source.spend(size // 40)
        bundle = Bundle(kept, uses)
        return bundle.whole(root), bundle.is_cut
