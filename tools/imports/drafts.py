"""From one operation to the document of a Tool."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from tools.imports.arguments import Arguments, declared_parameters, place_parameters
from tools.imports.bodies import JSON, media_types, place_body
from tools.imports.bundling import Bundler
from tools.imports.effects import is_plain_read
from tools.imports.schemas import AnswerSchemas, Schemas
from tools.imports.security import security_of
from tools.imports.servers import base_of
from tools.imports.source import Node, Operation, Source, Unsupported, mapping, shortened, text
from tools.registry.transports.http_body import format_of

MAX_DESCRIPTION = 1000
DESCRIBED_BYTES = 24_000
INPUT_BYTES = 64_000
OUTPUT_BYTES = 8_000


@dataclass(frozen=True)
class Draft:
    document: Node
    notes: list[str]


class Drafter:
    def __init__(self, source: Source, *, base_url: str, secret: str) -> None:
        self.source, self.base_url, self.secret = source, base_url, secret
        self._requests, self._answers = Schemas(source), AnswerSchemas(source)
        self._inputs = Bundler(source, described_bytes=DESCRIBED_BYTES, most_bytes=INPUT_BYTES)
        self._outputs = Bundler(source, described_bytes=0, most_bytes=OUTPUT_BYTES)

    def draft(self, operation: Operation, name: str) -> Draft:
        """Raises `Unsupported`."""
        if operation.fault:
            raise Unsupported(operation.fault)
        base = base_of(self.source, operation, self.base_url)
        if "{" in base:
            raise Unsupported(_("Its server has a variable with no default. Give a base URL with the whole path."))
        security = security_of(self.source, operation, base, self.secret)
        arguments, declared = Arguments(), declared_parameters(self.source, operation)
        path = place_parameters(arguments, operation.path, declared, self._requests, security.places)
        body = place_body(arguments, operation, declared, self._requests)
        schema, is_cut = self._inputs.bundle(arguments.schema)
        accept, output = self._answer(operation)
        reads, notes = is_plain_read(operation), [*security.notes, *arguments.notes]
        if not reads and operation.method in ("GET", "HEAD"):
            notes.append(_("It counts as a write, because its name or description says that it acts."))
        if is_cut:
            notes.append(_("Its schema is very large, so the deepest arguments are checked only for their type."))
        if operation.node.get("deprecated") is True:
            notes.append(_("It is deprecated."))
        http = {"method": operation.method, "url": base + path, "parameters": arguments.parameters, "body": body}
        optional = {
            "auth": security.auth,
            "idempotency": arguments.idempotency_header and {"header": arguments.idempotency_header},
            "output": output,
        }
        document = {
            "name": name,
            "description": self._description(operation),
            "effect": "read" if reads else "write",
            "http": http | {"headers": {} if accept == JSON else {"Accept": accept}},
            "input": schema,
        }
        return Draft(document | {key: value for key, value in optional.items() if value}, notes)

    def _description(self, operation: Operation) -> str:
        """Its last line says where the tool came from, which is how a later import knows it."""
        summary, details = (
            text(operation.node.get(key) or operation.item.get(key)) for key in ("summary", "description")
        )
        words = details if details.startswith(summary.rstrip(".")) else f"{summary}\n{details}".strip()
        origin = shortened(" ".join(f"{self.source.title or 'API'}: {operation}".split()), 2000)
        return f"{shortened(words, MAX_DESCRIPTION)}\n({origin})".strip()

    def _answer(self, operation: Operation) -> tuple[str, Node | None]:
        """What to accept, and the schema of a success. A fault here costs the schema, not the tool."""
        responses = mapping(operation.node.get("responses"))
        successes = [node for status, node in responses.items() if status.startswith("2")] or [responses.get("default")]
        produces = media_types(self.source, operation, "produces") or [JSON]
        offered: list[str] = []
        schemas: list[Node | None] = []
        try:
            for response in map(self.source.follow, successes):
                content = (
                    dict.fromkeys(produces, response) if "schema" in response else mapping(response.get("content"))
                )
                offered += content
                key = next((key for key in content if format_of(key) == "json" or key == "*/*"), None)
                node = mapping(content.get(key or "")).get("schema")
                schemas.append(self._outputs.bundle(self._answers.convert(node))[0] if node else None)
        except Unsupported:
            schemas = []
        offered = [
            each for each in offered if each.isascii() and each.isprintable() and "/" in each and len(each) < 200
        ]
        preferred = [each for each in offered if format_of(each) == "json"][:1] or list(dict.fromkeys(offered))[:5]
        accept = JSON if JSON in offered or not offered else ", ".join(preferred)
        return accept, schemas[0] if schemas and all(each == schemas[0] for each in schemas) else None
