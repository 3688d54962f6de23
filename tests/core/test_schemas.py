import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from reins.core.errors import Invalid, Problem
from reins.core.schemas import Schema

LINE = {"properties": {"amount": {"type": "number"}, "unit": {"default": "kg"}}, "required": ["amount"]}
ORDER = {
    "properties": {
        "items": {"type": "array", "items": {"$ref": "#/$defs/line"}},
        "day": {"format": "date"},
        "tags": {"default": []},
    },
    "additionalProperties": False,
    "$defs": {"line": LINE},
}


def test_problems_name_the_field_and_not_its_value():
    problems = Schema(ORDER).problems({"items": [{"amount": "hunter2"}, {}], "day": "soon", "colour": 1})
    assert {problem.field for problem in problems} == {"items[0].amount", "items[1].amount", "day", "colour"}
    assert Problem("items[1].amount", "This field is required.") in problems
    assert "hunter2" not in str(problems)
    assert Schema(ORDER).problems({"items": [{"amount": 1}], "day": "2025-01-31"}) == []


def test_problems_are_bounded():
    problems = Schema({"items": {"const": "x" * 9000}}).problems([1] * 500)
    assert len(problems) == 20
    assert max(len(problem.message) for problem in problems) <= 300


@pytest.mark.parametrize(
    ("document", "field"),
    [
        ({"properties": {"a": {"type": "text"}}}, "properties.a.type"),
        ({"properties": {"a": {"pattern": "("}}}, "properties.a.pattern"),
        ({"allOf": [{"$ref": "#/$defs/gone"}]}, "allOf[0].$ref"),
        ({"required": "a"}, "required"),
        ("{}", ""),
    ],
)
def test_a_bad_schema_is_refused_at_its_path(document, field):
    with pytest.raises(Invalid) as refusal:
        Schema(document)
    assert refusal.value.problems[0].field == field


def test_references_are_never_fetched(tmp_path):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    (path := tmp_path / "line.json").write_text(json.dumps(LINE))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for address in (path.as_uri(), f"http://127.0.0.1:{server.server_port}/line.json"):
            with pytest.raises(Invalid, match="Only parts of this schema"):
                Schema({"$ref": address})
        server.shutdown()
    assert requests == []


def test_defaults_fill_a_copy():
    schema, instance = Schema(ORDER), {"items": [{"amount": 1}, {"unit": None}]}
    filled = schema.with_defaults(instance)
    assert filled == {"items": [{"amount": 1, "unit": "kg"}, {"unit": None}], "tags": []}
    filled["tags"].append("x")
    assert schema.with_defaults({}) == {"tags": []}
    assert instance == {"items": [{"amount": 1}, {"unit": None}]}
