"""Evaluates a seeded sample of the Berkeley Function Calling Leaderboard on a real model, through the real engine.

Run with `MODEL_URL=http://127.0.0.1:PORT/v1 pytest -s tests/benchmarks/bfcl.py`. `MODEL` names the model, and `CASES`
sets the sample's size. Three in four cases ask for one call among several tools, and the rest for no call.
"""

import os
import random
import time

import pytest

from evals.evaluations import junit
from evals.evaluations.statistics import wilson
from tests.desk import model_document
from tests.evals.evaluations import bfcl
from tests.stack import eventually

CASES = int(os.environ.get("CASES", "8"))


def documents(row, truth):
    name = row["id"]
    tools = [
        {
            "kind": "Tool",
            "name": bfcl.tool_name(function["name"]),
            "description": function["description"],
            "effect": "read",
            "http": {"method": "POST", "url": "https://tools.example/never-called"},
            "input": bfcl.schema(function["parameters"]),
        }
        for function in row["function"]
    ]
    # Only the first reply is scored, so a budget's fixed reply stands in for the second.
    budget = {"run_tokens": 10_000, "near": {"percent": 1, "then": "reply", "reply": "Done."}}
    agent = {"model": "default", "prompt": "Call a tool if one fits the request.", "budget": budget}
    case = {
        "input": {"message": row["question"][0][-1]["content"]},
        "expect": {"tools": bfcl.expected_calls(truth)},
        "tool_results": [{"tool": tool["name"], "result": {"ok": True}} for tool in tools],
    }
    gate = {"agent": name, "datasets": [f"{name}-cases"], "reads": "recorded"}
    return tools, [
        {"kind": "Agent", "name": name, "tools": [tool["name"] for tool in tools], **agent},
        {"kind": "Dataset", "name": f"{name}-cases", "cases": [case]},
        {"kind": "Gate", "name": f"{name}-gate", **gate},
    ]


@pytest.mark.skipif(not (bfcl.DATA.exists() and os.environ.get("MODEL_URL")), reason="needs the data and MODEL_URL")
def test_sample(shop, worker):
    chance, answers, results = random.Random(1), bfcl.answers(), []
    rows = chance.sample(bfcl.lines("multiple.jsonl"), CASES - CASES // 4)
    rows += chance.sample(bfcl.lines("irrelevance.jsonl"), CASES // 4)
    settings = {"timeout_s": 600, "temperature": 0, "max_output_tokens": 96, "price": {"input": 0, "output": 0}}
    shop.owner.apply(model_document(os.environ["MODEL_URL"], model=os.environ.get("MODEL", "local"), **settings))
    for row in rows:
        tools, rest = documents(row, answers.get(row["id"], []))
        applied = shop.owner.apply(*tools, *rest)
        for tool in tools:
            shop.operator.call("POST", f"/tool-versions/{applied[tool['name']]['version_id']}/approve")
        path = (
            "/evaluations/"
            + shop.owner.post(f"/versions/{applied[row['id']]['version_id']}/evaluate", expect=202)["id"]
        )
        eventually(lambda path=path: time.sleep(2) or shop.owner.get(path)["status"] != "running", 900)
        results.append(result := shop.owner.get(f"{path}/cases")["results"][0]["result"])
        why = "" if result["outcome"] == "passed" else junit.why(result)
        print(row["id"], result["outcome"], result["measures"].get("p95_latency_s"), result["calls"], why, flush=True)
    for metric in ("task_success", "tool_choice", "argument_validity"):
        if values := [each["measures"][metric] for each in results if metric in each["measures"]]:
            found = wilson(sum(values), len(values))
            print(f"{metric}: {sum(values):.0f} of {len(values)} ({found.low:.0%} to {found.high:.0%})")
    assert not [each["error"] for each in results if each["error"]]
