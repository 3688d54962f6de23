"""Imports a description, calls its tools through the gateway, and asks openapi-core about the requests."""

import io
import json
import uuid
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from hypothesis import find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample
from openapi_core import Config, OpenAPI
from openapi_core.contrib.werkzeug import WerkzeugOpenAPIRequest
from werkzeug.test import EnvironBuilder

from reins.core.http import Abort
from reins.core.schemas import Schema
from tools.registry.gateway import PinnedTool
from tools.registry.models import ToolVersion
from tools.registry.transports.base import Caller

CORPUS = Path(__file__).parents[3] / "shared/data/openapi"
FORMATS = {
    "date": "2024-02-29",
    "date-time": "2024-02-29T12:00:00Z",
    "time": "12:00:00Z",
    "email": "ann@example.com",
    "uuid": "8f14e45f-ceea-467f-a0e6-0b9d3c1a2b3c",
    "uri": "https://example.com/a",
}


def api(paths, version="3.0.3", **rest):
    for item in paths.values():
        for method, operation in item.items():
            if method in ("get", "post", "put", "patch", "delete") and isinstance(operation, dict):
                operation.setdefault("responses", {"200": {"description": "Done."}})
    key = "swagger" if version == "2.0" else "openapi"
    return {key: version, "info": {"title": "Shop", "version": "1"}, "paths": paths, **rest}


def as_file(document):
    data = json.dumps(document) if isinstance(document, dict) else document
    return SimpleUploadedFile("api", data.encode() if isinstance(data, str) else data)


def upload(person, document, *, expect=200, **fields):
    response = person.client.post("/api/v1/tools/import", {"file": as_file(document), **fields})
    assert response.status_code == expect, response.content.decode()[:2000]
    return json.loads(response.content)


class Tools:
    """`tools.call(name, arguments)` returns the request that the service received."""

    def __init__(self, cast, service, document, **fields):
        self.cast, self.service = cast, service
        self.report = upload(cast.builder, document, **{"base_url": service.url} | fields)
        self.inputs = {tool["name"]: tool["input"] for tool in self.report["tools"]}
        self.skipped = {each["operation"]: each["reason"] for each in self.report["skipped"]}

    def __getitem__(self, name):
        with self.cast.scope():
            return PinnedTool(ToolVersion.find(ToolVersion.objects.all(), name))

    def call(self, name, arguments):
        tool, member, anything = self[name], self.cast.builder.member, uuid.uuid4()
        assert urlsplit(tool.spec.http.url).netloc == self.service.host
        who = self.cast.tenant.pk, 0, "dev", timezone.now(), member.pk, "", "agent", anything, anything
        self.answer = tool.call(
            tool.checked(arguments), Caller(*who, "hash", None, "the-key"), timeout=9, abort=Abort()
        )
        return self.service.requests[-1]


def _checkable(node):
    """Without servers and credentials, and what trips openapi-core: it fills in defaults, even wrong ones."""
    if isinstance(node, list):
        return [_checkable(each) for each in node]
    if not isinstance(node, dict):
        return node
    return {
        key: _checkable(value)
        for key, value in node.items()
        if not (key in ("servers", "security") and isinstance(value, list))
        and not (key == "default" and not isinstance(value, dict))
        and not (key == "format" and isinstance(value, str) and value.startswith("^"))
    }


class Judge:
    def __init__(self, document, service):
        self.url = service.url
        self.document = _checkable(document) | {"servers": [{"url": service.url}]}

    def read(self, request, template=None):
        """`template` settles which path is meant, where several match."""
        paths = {key: item for key, item in self.document["paths"].items() if template in (None, key)}
        config = Config(
            spec_validator_cls=None, extra_media_type_deserializers={"application/octet-stream": bytes.decode}
        )
        path, _, query = request.target.partition("?")
        built = EnvironBuilder(path, self.url, query, request.method, headers=list(request.headers.items()))
        built.input_stream = io.BytesIO(request.body)
        validator = OpenAPI.from_dict(self.document | {"paths": paths}, config)
        return validator.unmarshal_request(WerkzeugOpenAPIRequest(built.get_request()))


@cache
def _text(rules):
    schema = json.loads(rules)
    valid = Schema(schema)
    likely = [FORMATS.get(schema.get("format"), "a b&c=é+"), "abc", "x" * schema.get("minLength", 1), "12", "US"]
    for each in ["YWJj"] if "contentEncoding" in schema else [*likely, *schema.get("examples", ())]:
        if not valid.problems(each):
            return each
    try:
        matching = st.from_regex(
            schema.get("pattern", ".+"), alphabet=st.characters(min_codepoint=33, max_codepoint=126)
        )
        quick = settings(max_examples=200, phases=["generate"], derandomize=True, database=None)
        return find(matching, lambda each: not valid.problems(each), settings=quick)
    except NoSuchExample:
        return "abc"


def example(schema, root, depth):
    """A value for the schema, with its optional properties down to `depth`."""
    if "$ref" in schema:
        return example(root["$defs"][schema["$ref"].rpartition("/")[2]], root, depth)
    if "enum" in schema:
        return schema["enum"][0]
    kind = schema.get("type", "object" if "properties" in schema else None)
    kind = kind[0] if isinstance(kind, list) else kind
    parts = [*schema.get("allOf", ()), *schema.get("anyOf", ())[:1], *schema.get("oneOf", ())[:1]]
    inherited = [example(part, root, depth) for part in parts if part.keys() != {"pattern"}]
    if kind == "object":
        properties = schema.get("properties", {})
        names = [*schema.get("required", ()), *(properties if depth > 0 else ())]
        own = {name: example(properties.get(name, {}), root, depth - 1) for name in names}
        return {key: item for each in (own, *inherited) if isinstance(each, dict) for key, item in each.items()}
    if inherited:
        return inherited[0]
    if kind == "array":
        count = min(max(schema.get("minItems", 0), int(depth >= 0)), schema.get("maxItems", 99))
        return [example(schema["items"], root, depth) for _ in range(count)]
    if kind in ("integer", "number"):
        return min(max(1, schema.get("minimum", 1), schema.get("exclusiveMinimum", 0) + 1), schema.get("maximum", 1e99))
    if kind == "boolean":
        return True
    return _text(json.dumps({key: value for key, value in schema.items() if key != "description"}))
