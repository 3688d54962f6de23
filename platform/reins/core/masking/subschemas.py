"""The parts of a JSON Schema that may describe a value. In doubt a part applies, so that more is hidden."""

from typing import Any

import jsonschema_rs

from reins.core.schemas import resolve

Node = dict[str, Any]


def applicable(nodes: list[Node], root: Any) -> list[Node]:
    seen: dict[int, Node] = {}
    pending: list[Any] = list(nodes)
    while pending:
        node = pending.pop()
        if not isinstance(node, dict) or id(node) in seen:
            continue
        seen[id(node)] = node
        if "$ref" in node:
            pending.append(resolve(node["$ref"], root))
        for keyword in ("allOf", "anyOf", "oneOf"):
            pending += node.get(keyword, ())
        pending += node.get("then"), node.get("else"), *node.get("dependentSchemas", {}).values()
    return list(seen.values())


def of_property(nodes: list[Node], name: str) -> list[Node]:
    found: list[Any] = []
    for node in nodes:
        # The validator's engine reads the pattern as validation does, and bounds its backtracking.
        named = [
            part
            for pattern, part in node.get("patternProperties", {}).items()
            if jsonschema_rs.is_valid({"pattern": pattern}, name)
        ]
        if name in node.get("properties", ()):
            named.append(node["properties"][name])
        found += named or [node.get("additionalProperties", node.get("unevaluatedProperties"))]
    return [node for node in found if node]


def of_item(nodes: list[Node], index: int) -> list[Node]:
    found: list[Any] = []
    for node in nodes:
        first, rest = node.get("prefixItems", ()), node.get("items")
        if isinstance(rest, list):
            first, rest = rest, node.get("additionalItems")
        found += first[index] if index < len(first) else rest, node.get("contains")
    return [node for node in found if node]
