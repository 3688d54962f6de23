import json
from urllib.parse import parse_qsl

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reins.core.errors import Invalid
from reins.core.schemas import Schema
from tests.servers import Service
from tests.tools.imported import CORPUS, Judge, Tools, api, as_file, upload
from tools.imports.drafts import Drafter
from tools.imports.effects import is_plain_read
from tools.imports.naming import tool_names
from tools.imports.servers import base_of
from tools.imports.source import Operation, Source, Unsupported

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
TEXTS = {"type": "array", "items": TEXT}
NOWHERE = "http://127.0.0.1:9"


def ref(name, kind="schemas"):
    return {"$ref": f"#/components/{kind}/{name}"}


def record(*required, **properties):
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def parameter(name, location, schema=TEXT, **rest):
    return {"name": name, "in": location, "schema": schema, "required": location == "path", **rest}


def posting(name, schema, media_type="application/json", required=True, **rest):
    body = {"required": required, "content": {media_type: {"schema": schema}}}
    return {"post": {"operationId": name, "requestBody": body, **rest}}


@pytest.fixture
def service():
    with Service(lambda request: {"note": None}) as running:
        yield running


def refused(tools, name, arguments):
    with pytest.raises(Invalid) as caught:
        tools[name].checked(arguments)
    return [problem.field for problem in caught.value.problems]


def test_referenced_and_composed_arguments_all_reach_the_request(shop, service):
    components = {
        "parameters": {"id": parameter("id", "path")},
        "requestBodies": {"user": posting("", {"allOf": [ref("Named"), record(id=NUMBER)]})["post"]["requestBody"]},
        "schemas": {"Named": record("name", "made", name=TEXT, made=TEXT | {"readOnly": True})},
    }
    own = [parameter("id", "query"), parameter("filter[名]", "query"), parameter("X-Id", "header")]
    put = {
        "operationId": "put",
        "parameters": [*own, parameter("s", "cookie")],
        "requestBody": ref("user", "requestBodies"),
    }
    item = api({"/": {"parameters": [ref("id", "parameters")], "put": put}})["paths"]["/"]
    tools = Tools(shop, service, api({"/users/{id}": {"$ref": "#/x-item"}}, components=components, **{"x-item": item}))
    arguments = {
        "id": "a/b?c",
        "query_id": "q&",
        "filter": "é",
        "X-Id": "h",
        "s": "a; b=c",
        "name": "Ann",
        "body_id": 7,
    }
    assert list(tools.inputs["put"]["properties"]) == list(arguments)
    request = tools.call("put", arguments)
    assert (request.path, request.query) == ("/users/a%2Fb%3Fc", {"id": "q&", "filter[名]": "é"})
    assert (request.headers["X-Id"], request.headers["Cookie"]) == ("h", "s=a%3B%20b%3Dc")
    assert request.json == {"name": "Ann", "id": 7}
    assert refused(tools, "put", arguments | {"X-Id": "a\r\nHost: b"}) == ["X-Id"]
    assert refused(tools, "put", arguments | {"id": ".."}) == ["id"]
    assert refused(tools, "put", arguments | {"made": "now"}) == ["made"]


def test_styles_are_read_back_by_an_independent_validator(shop, service):
    colour = record(R=NUMBER, G=NUMBER)
    declared = [
        parameter("a", "path", TEXTS),
        parameter("b", "path", TEXTS, style="label", explode=True),
        parameter("c", "path", colour, style="matrix"),
        parameter("many", "query", TEXTS),
        parameter("commas", "query", TEXTS, explode=False),
        parameter("pipes", "query", TEXTS, style="pipeDelimited", explode=False),
        parameter("spaces", "query", TEXTS, style="spaceDelimited", explode=False),
        parameter("deep", "query", colour, style="deepObject", explode=True),
        {"name": "where", "in": "query", "content": {"application/json": {"schema": colour}}},
        parameter("X-List", "header", TEXTS),
    ]
    document = api({"/{a}/{b}/{c}": {"delete": {"operationId": "drop", "parameters": declared}}})
    arguments = {each["name"]: ["x", "y"] if each.get("schema") == TEXTS else {"R": 1, "G": 2} for each in declared}
    request = Tools(shop, service, document).call("drop", arguments)
    assert (request.path, request.body, request.headers["Content-Type"]) == ("/x,y/.x.y/;c=R,1,G,2", b"", None)
    read = Judge(document, service).read(request)
    assert [error.name for error in read.errors] == ["b", "c"]  # it wants their style in the path's template
    assert "&spaces=x%20y&" in request.target  # and it splits at `%20` only after decoding
    found = read.parameters.path | read.parameters.query | read.parameters.header
    assert all(found[name] == arguments[name] for name in arguments.keys() - {"b", "c", "spaces"})


def test_bodies_are_sent_as_declared_or_the_operation_is_skipped(shop, service):
    file = TEXT | {"format": "binary"}
    document = api(
        {
            "/form": posting("form", record(a=TEXT, b=TEXTS), "application/x-www-form-urlencoded"),
            "/parts": posting("parts", record(a=TEXT, file=file), "multipart/form-data"),
            "/patch": posting("patch", TEXTS, "application/json-patch+json"),
            "/text": posting("text", TEXT, "text/plain"),
            "/maybe": posting("maybe", record("a", a=TEXT, b=TEXT), required=False),
            "/ping": {"post": {"operationId": "ping"}},
            "/xml": posting("xml", record(a=TEXT), "application/xml"),
            "/picture": posting("picture", file, "image/png"),
        }
    )
    tools, judge = Tools(shop, service, document), Judge(document, service)
    for name, arguments, expected in [
        ("form", {"a": "1 & é", "b": ["x", "y"]}, {"a": "1 & é", "b": ["x", "y"]}),
        ("parts", {"a": "é", "file": "one\ntwo"}, {"a": "é", "file": "one\ntwo"}),
        ("text", {"body": "héllo"}, "héllo"),
        ("maybe", {"a": "1"}, {"a": "1"}),
        ("maybe", {}, None),
        ("ping", {}, None),
    ]:
        read = judge.read(tools.call(name, arguments))
        assert (list(read.errors), read.body) == ([], expected)
    assert service.requests[-1].headers["Content-Length"] == "0"
    request = tools.call("patch", {"body": ["x"]})
    assert (request.json, request.headers["Content-Type"]) == (["x"], "application/json-patch+json")
    assert refused(tools, "maybe", {"b": "1"})
    assert "application/xml" in tools.skipped["POST /xml"]
    assert "image/png" in tools.skipped["POST /picture"]


def test_swagger_collections_forms_and_a_missing_host(shop, service):
    def listed(name, location, **rest):
        return {"name": name, "in": location, **TEXTS, **rest}

    declared = [listed("csv", "query"), listed("tsv", "query", collectionFormat="tsv")]
    declared += [listed("multi", "formData", collectionFormat="multi"), listed("plain", "formData")]
    document = api({"/a": {"post": {"operationId": "a", "parameters": declared}}}, "2.0", basePath="/")
    assert upload(shop.builder, document, expect=400)["errors"][0]["field"] == "base_url"
    tools = Tools(shop, service, document, base_url=f"{service.url}/")
    request = tools.call("a", {each["name"]: ["x", "y"] for each in declared})
    assert request.target == "/a?csv=x,y&tsv=x%09y"
    assert parse_qsl(request.body.decode()) == [("multi", "x"), ("multi", "y"), ("plain", "x,y")]


def test_recursive_and_polymorphic_schemas_are_finite_and_still_validate(shop, service):
    kinds = {"propertyName": "kind", "mapping": {"cat": ref("Cat")["$ref"], "dog": "Dog"}}
    schemas = {
        "Post": record(
            "title", title=TEXT, comments={"type": "array", "items": {"allOf": [ref("Post"), record(by=TEXT)]}}
        ),
        "Pet": record("kind", kind=TEXT) | {"discriminator": kinds},
        "Cat": {"allOf": [ref("Pet"), record("lives", lives=NUMBER)]},
        "Dog": {"allOf": [ref("Pet"), record(bark=TEXT)]},
        "Loop": {"anyOf": [ref("Back"), NUMBER]},
        "Back": {"anyOf": [ref("Loop"), TEXT]},
    }
    paths = {f"/{name}": posting(name, ref(name)) for name in ("Post", "Pet", "Loop")}
    tools = Tools(shop, service, api(paths, components={"schemas": schemas}))
    post = {"title": "a", "comments": [{"title": "b", "comments": [{"title": "c", "by": "d"}]}]}
    assert tools.call("Post", post).json == post
    post["comments"][0]["comments"][0]["title"] = 3
    assert refused(tools, "Post", post) == ["comments[0].comments[0].title"]
    assert tools.call("Pet", {"body": {"kind": "cat", "lives": 9}}).json == {"kind": "cat", "lives": 9}
    assert refused(tools, "Pet", {"body": {"kind": "cat"}}) == ["body"]
    assert tools.call("Pet", {"body": {"kind": "dog"}}).json == {"kind": "dog"}
    assert tools.call("Loop", {"body": "a"}).json == "a"


SLOPPY = """
openapi: 3.0.0
paths:
  /a:
    patch:
      operationId: a
      requestBody:
        content:
          application/json:
            schema:
              properties:
                note: {type: string, nullable: true, enum: [a, 1]}
                price: {type: number, minimum: 0, exclusiveMinimum: true, default: free, example: cheap}
                day: {type: string, format: date, example: 2024-02-29, default: 2024-01-01}
                code: {type: String, pattern: "[a-", maxLength: many}
      responses:
        200:
          content:
            application/json:
              schema: {required: [id], properties: {note: {type: string}, pin: {type: string, writeOnly: true}}}
"""


def test_faults_in_a_schema_are_mended_and_defaults_are_not_sent(shop, service):
    tools = Tools(shop, service, SLOPPY)
    assert tools.inputs["a"]["properties"] == {
        "note": {"type": ["string", "null"], "enum": ["a", "1", None]},
        "price": {"type": "number", "exclusiveMinimum": 0},
        "day": {"type": "string", "format": "date", "description": "(Default: 2024-01-01)", "examples": ["2024-02-29"]},
        "code": TEXT,
    }
    assert tools.call("a", {"note": None}).json == {"note": None}
    output = tools["a"].spec.output
    assert list(output["properties"]) == ["note"]
    assert not Schema(output).problems(json.loads(tools.answer.text))


def test_arguments_cannot_set_the_credential_or_the_platforms_headers(shop, service):
    declared = [parameter(name, "header") for name in ("Authorization", "host", "Idempotency-Key", "X-Fine")]
    declared += [parameter("key", "query"), parameter("extra", "query", {"type": "object"})]
    schemes = {"securitySchemes": {"k": {"type": "apiKey", "in": "query", "name": "key"}}}
    paths = {"/a": {"post": {"operationId": "a", "parameters": declared}}, "/b": {"get": {"security": []}}}
    secret = {"name": "shop_key", "environments": ["dev"], "value": "s3cret-value-123", "hosts": [service.host]}
    shop.owner.post("/secrets", secret)
    tools = Tools(shop, service, api(paths, components=schemes, security=[{"k": []}]), secret="shop_key")
    assert list(tools.inputs["a"]["properties"]) == ["extra", "X-Fine"]
    request = tools.call("a", {"extra": {"key": "mine", "page": 2}})
    assert (request.target, request.headers["Idempotency-Key"]) == ("/a?page=2&key=s3cret-value-123", "the-key")
    assert tools.call("get_b", {}).target == "/b"
    http = {"method": "GET", "url": NOWHERE, "parameters": {"a": {"in": "header", "name": "authorization"}}}
    written = {"kind": "Tool", "name": "own", "description": "Mine.", "http": http, "input": record(a=TEXT)}
    assert shop.builder.apply(written, expect=400)["errors"][0]["field"] == "http.parameters.a"


def test_importing_again_keeps_edits_and_never_takes_another_tools_name(shop):
    document = api({"/a": {"get": {"operationId": "a"}}, "/b": {"get": {"operationId": "b"}}})

    def results(document=document, **fields):
        report = upload(shop.builder, document, **{"base_url": NOWHERE} | fields)
        return {each["name"]: each["result"] for each in report["tools"]}

    upload(shop.operator, document, base_url=NOWHERE, expect=403)
    assert results(dry_run=True) == {"a": "created", "b": "created"}
    assert shop.builder.get("/tools")["results"] == []
    assert results(operations="GET /a") == {"a": "created"}
    saved = shop.builder.get("/tool-versions")["results"][0]["document"]
    shop.builder.apply({"kind": "Tool", "name": "a", **saved, "effect": "dangerous", "timeout_s": 3})
    assert results(dry_run=True) == results() == {"a": "unchanged", "b": "created"}
    assert results(base_url=f"{NOWHERE}/v2", operations="b") == {"b": "updated"}
    other = api({"/other": {"get": {"operationId": "a"}}})
    assert "already named a" in upload(shop.builder, other, base_url=NOWHERE)["skipped"][0]["reason"]
    assert results(other, prefix="crm") == {"crm_a": "created"}
    assert results(other, replace=True) == {"a": "updated"}
    for field in ("operations", "project", "base_url", "secret", "prefix"):
        answer = upload(shop.builder, document, **{"base_url": NOWHERE, field: "no such"}, expect=400)
        assert answer["errors"][0]["field"] == field


def test_bad_documents_name_the_cause_and_references_are_never_fetched(shop, service, monkeypatch):
    for data, cause in [
        ("openapi: 3.0.0\npaths:\n\t/a: {}", "Line 3, column 1"),
        ('{"openapi": "3.0.0",\n "paths": }', "Line 2, column 11"),
        ("name: something else", "no `openapi`"),
        ("swagger: '1.2'", "version 1.2"),
        (api({}), "no operations"),
        (api({f"/{number}": {"get": {}} for number in range(5001)}), "at most 5,000"),
    ]:
        [error] = upload(shop.builder, data, base_url=NOWHERE, expect=400)["errors"]
        assert (error["field"], cause in error["message"]) == ("file", True)
    paths = {
        "/remote": posting("remote", {"$ref": f"{service.url}/a.json"}),
        "/file": {"$ref": "other.yaml"},
        "/missing": posting("missing", ref("Gone")),
        "/circle": {"$ref": "#/paths/~1circle"},
        "/odd": {"get": {"parameters": [{"name": "a"}]}},
        "/fine": {"get": {"responses": {"200": {"$ref": f"{service.url}/b.json"}}}},
    }
    tools = Tools(shop, service, api(paths))
    assert (list(tools.inputs), service.requests) == (["get_fine"], [])
    causes = ["never fetched", "never fetched", "not in the document", "circle", "needs a `name`"]
    assert all(cause in reason for cause, reason in zip(causes, tools.skipped.values(), strict=True))
    monkeypatch.setattr("tools.imports.source.MAX_STEPS", 10)
    assert "expand" in upload(shop.builder, api(paths), base_url=NOWHERE, expect=400)["detail"]


def test_a_vast_schema_is_cut_to_size():
    schemas = {f"S{n}": record(a=ref(f"S{n + 1}"), b=ref(f"S{n + 1}")) for n in range(3000)} | {"S3000": TEXT}
    source = Source(json.dumps(api({"/a": posting("a", ref("S0"))}, components={"schemas": schemas})).encode())
    draft = Drafter(source, base_url=NOWHERE, secret="").draft(source.operations()[0], "a")
    assert len(json.dumps(draft.document)) < 100_000
    assert "very large" in draft.notes[0]
    assert Schema(draft.document["input"]).problems({"a": {"b": {"a": 1}}})[0].field == "a.b.a"


@pytest.mark.parametrize(
    ("described", "given", "expected"),
    [
        ({"swagger": "2.0", "host": "a.example", "basePath": "/"}, "", "https://a.example"),
        ({"swagger": "2.0", "basePath": "/v1/"}, "http://b.example/", "http://b.example/v1"),
        ({"swagger": "2.0", "basePath": "/v1"}, "http://b.example/v1", "http://b.example/v1"),
        ({"servers": [{"url": "https://a.example/v1"}]}, "http://b.example/.", "http://b.example"),
        ({"servers": [{"url": "/v1"}]}, "http://b.example", "http://b.example/v1"),
        (
            {"servers": [{"url": "https://{r}.example", "variables": {"r": {"default": "eu"}}}]},
            "",
            "https://eu.example",
        ),
    ],
)
def test_a_base_url_with_a_path_replaces_the_documents(described, given, expected):
    source = Source(json.dumps(described if "swagger" in described else described | {"openapi": "3.1.0"}).encode())
    assert base_of(source, Operation("GET", "/a", {}, {}), given) == expected


@pytest.mark.parametrize(
    ("path", "node", "reads"),
    [
        ("/orders", {"operationId": "getDeletedOrders", "summary": "Lists deleted orders"}, True),
        ("/refunds/{id}", {"operationId": "getRefund", "description": "To delete it, use DELETE."}, True),
        ("/users", {"summary": "获取更新记录"}, True),
        ("/orders/{id}/cancel", {"operationId": "get_orders_cancel"}, False),
        ("/a", {"operationId": "users.delete"}, False),
        ("/a", {"operationId": "logOutUser"}, False),
        ("/a", {"summary": "Sends the invoice"}, False),
        ("/a", {"description": "Returns the code and deletes it."}, False),
        ("/a", {"summary": "删除用户"}, False),
    ],
)
def test_a_get_that_says_it_acts_is_a_write(path, node, reads):
    assert is_plain_read(Operation("GET", path, node, {})) is reads


@given(
    st.dictionaries(
        st.text(max_size=80), st.sampled_from(["", "orders.create", "orders_create", "代码计算器", "x" * 70])
    )
)
def test_names_are_fit_unique_and_independent_of_order(ids):
    operations = [Operation("GET", f"/{path}#a", {"operationId": name}, {}) for path, name in ids.items()]
    names = tool_names(operations, "")
    assert len(set(names)) == len(names)
    assert not Schema({"items": {"pattern": "^[A-Za-z0-9_][A-Za-z0-9_-]{0,63}$"}}).problems(names)
    assert tool_names(operations[::-1], "") == names[::-1]


WORDS = """type properties items required enum allOf oneOf anyOf not $ref default nullable pattern format discriminator
mapping propertyName additionalProperties minimum schema content name in query path body formData object array string
application/json multipart/form-data encoding style explode url variables #/x-any #/paths""".split()  # noqa: SIM905
JUNK = st.recursive(
    st.sampled_from([*WORDS, None, True, False, 1, -1.5]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=4),
    max_leaves=12,
)


@settings(max_examples=150)
@given(JUNK, JUNK, st.sampled_from(["2.0", "3.1.0"]))
def test_any_malformed_operation_is_mended_or_explained(schema, other, version):
    declared = [{"name": "a", "in": "query", "schema": schema}, *([other] if isinstance(other, dict) else [])]
    responses = {"200": {"schema": schema}, "201": other}
    paths = {"/a": posting("a", record(a=schema, b=other), parameters=declared, responses=responses, security=other)}
    source = Source(json.dumps(api(paths, version, servers=other, **{"x-any": schema})).encode())
    try:
        outcome = Drafter(source, base_url=NOWHERE, secret="key").draft(source.operations()[0], "a").document["input"]
        outcome = Schema(outcome).document["type"]
    except Unsupported as error:
        outcome = str(error)
    assert outcome == "object" or outcome.endswith(".")


def test_the_portal_previews_then_imports_what_is_picked(shop):
    browser = shop.builder.browser
    document = api({"/a": {"get": {"summary": "<b>Bold</b>"}, "post": {}, "trace": {}}})
    assert shop.viewer.browser.get("/tools/import").status_code == 403
    assert "Line 1" in browser.post("/tools/import", {"file": as_file("{")}).text
    preview = browser.post("/tools/import", {"file": as_file(document)}).url
    assert "names no host" in browser.get(preview).text
    preview += f"&base_url={NOWHERE}"
    page = browser.get(preview).text
    assert all(words in page for words in ("get_a", "post_a", "TRACE /a", "&lt;b&gt;Bold"))
    assert shop.owner.browser.get(preview).url == "/tools/import"
    assert "Tick at least one" in browser.post(preview).text
    assert "1 new" in browser.post(preview, {"operations": ["POST /a"]}, follow=True).text
    assert [tool["name"] for tool in shop.builder.get("/tools")["results"]] == ["post_a"]


@pytest.mark.skipif(not CORPUS.exists(), reason="The public API descriptions are not in ../shared.")
def test_nearly_all_public_operations_import(shop):
    imported = total = 0
    for entry in json.loads((CORPUS / "manifest.json").read_text()):
        report = upload(shop.builder, (CORPUS / entry["file"]).read_bytes(), base_url=NOWHERE, dry_run=True)
        assert len(report["tools"]) + len(report["skipped"]) == entry["operations"]
        imported, total = imported + len(report["tools"]), total + entry["operations"]
    assert imported >= 0.95 * total
