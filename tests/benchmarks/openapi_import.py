"""Imports the public API descriptions, judges generated requests, and times the import.

Run it with `pytest -s tests/benchmarks/openapi_import.py`. Every call goes to a loopback server.
"""

import json
import re
import time
from collections import Counter
from copy import deepcopy

import pytest

from reins.core.documents import dump_yaml, load_json, load_yaml
from reins.core.errors import Invalid
from tests.servers import Service
from tests.tools.imported import CORPUS, Judge, Tools, example, upload

pytestmark = pytest.mark.skipif(not CORPUS.exists(), reason="The public API descriptions are not in ../shared.")
FILES = sorted(path.name for path in CORPUS.glob("*.*") if path.name != "manifest.json")


def read(name):
    data = (CORPUS / name).read_bytes()
    return load_json(data) if name.endswith(".json") else load_yaml(data)[0]


def as_openapi_3(swagger):
    """openapi-core does not read Swagger 2. This covers what the public documents use."""
    document = json.loads(json.dumps(swagger).replace("#/definitions/", "#/components/schemas/"))
    for item in document["paths"].values():
        for owner in [item, *(each for each in item.values() if isinstance(each, dict))]:
            declared, fields = owner.pop("parameters", []), {}
            for each in declared:
                if "$ref" in each:
                    each = deepcopy(document["parameters"][each["$ref"].rpartition("/")[2]])
                own = {key: each.pop(key) for key in ("name", "in", "required") if key in each}
                if own["in"] == "body":
                    content = {"application/json": {"schema": each["schema"]}}
                    owner["requestBody"] = {"required": own.get("required", False), "content": content}
                elif own["in"] == "formData":
                    fields[own["name"]] = {"type": "string", "format": "binary"} if each["type"] == "file" else each
                    owner["requestBody"] = {"content": {"multipart/form-data": {"schema": {"properties": fields}}}}
                else:
                    explode = each.pop("collectionFormat", "") == "multi"
                    owner.setdefault("parameters", []).append(own | {"schema": each, "explode": explode})
    del document["swagger"]
    return document | {"openapi": "3.0.3", "components": {"schemas": document.get("definitions", {})}}


@pytest.mark.parametrize("name", FILES)
def test_requests(shop, name):
    document, verdicts = read(name), Counter()
    with Service(lambda request: {}) as service:
        started = time.perf_counter()
        tools = Tools(shop, service, (CORPUS / name).read_bytes(), base_url=f"{service.url}/.")
        seconds = time.perf_counter() - started
        judge = Judge(as_openapi_3(document) if "swagger" in document else document, service)
        for each in tools.report["tools"]:
            tool, schema, path = each["name"], each["input"], each["operation"].partition(" ")[2]
            for depth in (0, 3):
                try:
                    errors = list(judge.read(tools.call(tool, example(schema, schema, depth)), path).errors)
                    verdict = "invalid" if errors else "valid"
                except Invalid as refusal:
                    verdict, errors = "not generated", [refusal]
                verdicts[verdict] += 1
                for error in errors[:1]:
                    print(f"  {verdict}: {tool}: {str(error)[:110]} ... {str(error.__cause__)[-170:]}")
    sizes = sorted(len(json.dumps(schema)) for schema in tools.inputs.values())
    print(f"\n{name}: {len(sizes)} imported in {seconds:.1f} s, {len(tools.skipped)} skipped; {dict(verdicts)}")
    print(f"  input bytes: median {sizes[len(sizes) // 2]}, largest {sizes[-1]}; skipped: {tools.skipped}")
    acting = [
        each["name"] for each in tools.report["tools"] if each["effect"] != "read" and "GET " in each["operation"]
    ]
    print(f"  GETs that count as writes: {acting}")
    assert len(tools.skipped) <= 0.1 * len(sizes)


@pytest.mark.parametrize("write", [json.dumps, lambda document: dump_yaml([document])], ids=["json", "yaml"])
def test_a_large_preview(shop, write):
    """Copies of the largest description, each with schemas of its own."""
    original = read("xero-accounting.yaml")
    document = deepcopy(original)
    for number in range(4):
        copy = json.loads(re.sub(r'(#/components/schemas/|"operationId": ")', rf"\1v{number}", json.dumps(original)))
        document["paths"] |= {f"/v{number}{path}": item for path, item in copy["paths"].items()}
        document["components"]["schemas"] |= {f"v{number}{k}": v for k, v in copy["components"]["schemas"].items()}
    data, builder = write(document).encode(), shop.builder
    started, used = time.perf_counter(), time.process_time()
    report = upload(builder, data, base_url="http://127.0.0.1:9", dry_run=True)
    seconds, cpu = time.perf_counter() - started, time.process_time() - used
    print(f"\n{len(data) / 1e6:.1f} MB, {len(report['tools'])} tools: {seconds:.1f} s, {cpu:.1f} s of CPU")
    assert not report["skipped"]
