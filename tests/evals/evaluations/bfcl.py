"""The Berkeley Function Calling Leaderboard's cases (Apache-2.0), as tools and expected calls."""

import json
import re
from itertools import product
from pathlib import Path

DATA = Path(__file__).resolve().parents[3].parent / "shared" / "data" / "bfcl"
TYPES = {"dict": "object", "float": "number", "tuple": "array"}
OMITTED = ""


def lines(name):
    return [json.loads(line) for line in (DATA / name).read_text().splitlines()]


def answers():
    return {row["id"]: row["ground_truth"] for path in sorted(DATA.glob("*.answers.jsonl")) for row in lines(path.name)}


def tool_name(name):
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64]


def schema(node):
    """Without defaults, which Reins would fill in before the call is scored."""
    made = {key: node[key] for key in ("description", "enum", "required") if key in node}
    if node.get("type", "any") != "any":
        made["type"] = TYPES.get(node["type"], node["type"])
    if "properties" in node:
        made["properties"] = {name: schema(each) for name, each in node["properties"].items()}
    if "items" in node:
        made["items"] = schema(node["items"])
    return made


def forms(value):
    """Every value that an accepted one stands for. Within an object, each field lists its alternatives."""
    if isinstance(value, dict):
        choices = product(*([form for each in options for form in forms(each)] for options in value.values()))
        return [{name: each for name, each in zip(value, row, strict=True) if each != OMITTED} for row in choices]
    if isinstance(value, list):
        return [list(row) for row in product(*map(forms, value))]
    return [value]


def expected_calls(truth):
    return [
        {
            "name": tool_name(name),
            "one_of": {
                argument: [None if each == OMITTED else form for each in accepted for form in forms(each)]
                for argument, accepted in arguments.items()
            },
        }
        for call in truth
        for name, arguments in call.items()
    ]
