"""An uploaded API description: its version, its local references and its operations."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from reins.core.documents import load_json, load_yaml
from reins.core.errors import Invalid, within
from reins.core.schemas import resolve

MAX_OPERATIONS = 5000
MAX_STEPS = 2_000_000
MAX_HOPS = 50
METHODS = ("get", "head", "post", "put", "patch", "delete", "options", "trace")

Node = dict[str, Any]


class Unsupported(Exception):
    """Why one operation cannot become a tool. The others are not affected."""


def mapping(value: object) -> Node:
    """Real documents put nulls and lists where mappings belong."""
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: object) -> str:
    return str(value).strip() if isinstance(value, str | int | float) else ""


def shortened(words: str, most: int) -> str:
    return words if len(words) <= most else f"{words[: most - 1].rstrip()}…"


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    node: Node
    item: Node  # the path item
    fault: str = ""

    def __str__(self) -> str:
        return f"{self.method} {self.path}".strip()

    @property
    def id(self) -> str:
        return text(self.node.get("operationId"))


def _load(data: bytes) -> Any:
    if data.lstrip(b" \t\r\n\0\xef\xbb\xbf\xfe\xff").startswith(b"{"):  # past any byte order mark
        return load_json(data)
    documents = load_yaml(data)
    if len(documents) > 1:
        raise Invalid.at("", _("This file holds several YAML documents. Upload one at a time."))
    return documents[0] if documents else None


class Source:
    def __init__(self, data: bytes) -> None:
        try:
            self.root = root = mapping(_load(data))
        except Invalid as error:
            raise Invalid(*within("file", error.problems)) from None
        version = text(root.get("openapi") or root.get("swagger") or root.get("swaggerVersion"))
        if not version:
            raise Invalid.at("file", _("This is not an API description: it has no `openapi` or `swagger` at the top."))
        if version.split(".")[:2] not in (["2"], ["2", "0"], ["3"], ["3", "0"], ["3", "1"]):
            message = _("This is version %(version)s. Swagger 2.0 and OpenAPI 3.0 and 3.1 can be imported.")
            raise Invalid.at("file", message % {"version": version[:20]})
        self.is_swagger = version.startswith("2")
        self.title = shortened(" ".join(text(mapping(root.get("info")).get("title")).split()), 100)
        self._targets: dict[str, Any] = {}
        self._steps = 0

    def spend(self, steps: int) -> None:
        """References let a small file stand for a vast one, so all the work on it is counted."""
        self._steps += steps
        if self._steps > MAX_STEPS:
            message = _("Its references expand to more than %(most)s parts. Choose fewer `operations`, or split it.")
            raise Invalid.at("file", message % {"most": f"{MAX_STEPS:,}"})

    def target(self, reference: str) -> Any:
        if reference not in self._targets:
            if reference.startswith("#") and not reference.startswith("#/"):
                self.spend(MAX_STEPS // 200)  # an anchor is found by searching
            self._targets[reference] = resolve(reference, self.root) if reference.startswith("#") else None
        if self._targets[reference] is not None:
            return self._targets[reference]
        if reference.startswith("#"):
            message = _("It refers to `%(reference)s`, which is not in the document.")
        else:
            message = _("It refers to `%(reference)s`, outside the document, which is never fetched. Bundle the files.")
        raise Unsupported(message % {"reference": reference[:200]})

    def follow(self, value: object) -> Node:
        """What a parameter, body, response or path item stands for. Its own fields win."""
        node = mapping(value)
        for _hop in range(MAX_HOPS):
            self.spend(1 + len(node) // 10)
            if not isinstance(reference := node.get("$ref"), str):
                return node
            node = mapping(self.target(reference)) | {key: item for key, item in node.items() if key != "$ref"}
        raise Unsupported(_("Its references go round in a circle."))

    def operations(self) -> list[Operation]:
        found = []
        for operation in self._operations():
            found.append(operation)
            if len(found) > MAX_OPERATIONS:
                message = _("A document may have at most %(most)s operations. Split it.")
                raise Invalid.at("file", message % {"most": f"{MAX_OPERATIONS:,}"})
        if not found:
            raise Invalid.at("file", _("This document has no operations under `paths`."))
        return found

    def _operations(self) -> Iterator[Operation]:
        for path, value in mapping(self.root.get("paths")).items():
            if path.startswith("x-"):
                continue
            try:
                item = self.follow(value)
            except Unsupported as error:
                yield Operation("", path, {}, {}, str(error))
                continue
            if value and not isinstance(value, dict):
                yield Operation("", path, {}, {}, _("A path must be a mapping of methods."))
            for method, node in item.items():
                if method.lower() in METHODS:
                    yield self._operation(method.upper(), path, node, item)

    def _operation(self, method: str, path: str, node: object, item: Node) -> Operation:
        try:
            if not isinstance(node, dict):
                raise Unsupported(_("An operation must be a mapping."))
            if method in ("OPTIONS", "TRACE"):
                raise Unsupported(_("%(method)s asks about the server, and is no use as a tool.") % {"method": method})
            return Operation(method, path, self.follow(node), item)
        except Unsupported as error:
            return Operation(method, path, mapping(node), item, str(error))
