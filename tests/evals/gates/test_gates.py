from pathlib import Path

import pytest

from agents.models import AgentVersion
from evals.datasets.builtin import WITHHELD
from evals.gates.resolving import changes_since, resolve
from tests.desk import agent_document
from tests.evals.datasets.pages import case, dataset, submit

EXAMPLES = Path(__file__).parents[4] / "shared" / "examples"
PROMPT = "You help the customers of a shop, and keep its margins to yourself."


def gate(**changes):
    return {"kind": "Gate", "name": "main", "agent": "support"} | changes


@pytest.mark.skipif(not EXAMPLES.exists(), reason="The example files are not beside the checkout.")
def test_the_example_applies_and_a_builder_may_only_repeat_it(shop):
    support, governance = ((EXAMPLES / f"{name}.yaml").read_text() for name in ("support", "governance"))
    version = shop.owner.apply(support)["support"]["version_id"]
    shop.owner.apply(governance)
    assert {each["result"] for each in shop.builder.apply(governance).values()} == {"unchanged"}
    shop.builder.apply(governance.replace("min: 0.9", "min: 0.1"), expect=403)
    suites = shop.operator.get(f"/versions/{version}/gate")["suites"]
    assert [(each["name"], each["size"]) for each in suites] == [("support-regression", 2), ("builtin", 13)]


def test_the_hash_follows_what_decides_the_verdict_and_a_weakened_dataset_shows(open_desk, shop):
    desk = open_desk()

    def now():
        with shop.scope():
            return resolve(AgentVersion.objects.get(pk=desk.applied["support"]["version_id"]))

    default = now()
    made = shop.operator.post("/gates", gate(rollout=[]), expect=201)
    assert now().hash == default.hash
    hashes = {default.hash}
    shop.builder.apply(dataset(case("easy"), case("hard", contains=["x"]), case("harder")))
    for change in ({"reads": "recorded"}, {"judge": "default"}, {"thresholds": {"tool_choice": {"min": 1}}}):
        shop.operator.apply(gate(**change))
        hashes.add(now().hash)
    shop.operator.apply(gate(datasets=["orders"]))
    full = now()
    shop.builder.apply(dataset(case("new"), case("hard"), case("easy")))
    weak = now()
    assert len(hashes | {full.hash, weak.hash}) == 6
    with shop.scope():
        found = changes_since(*([each.version_id for each in one.suites] for one in (full, weak)))["orders"]
    assert [[each.title for each in cases] for cases in (found.added, found.removed)] == [["new"], ["harder"]]
    assert [(each.before.expect.contains, each.after.expect.contains) for each in found.changed] == [(["x"], [])]

    shop.builder.apply(dataset())
    assert (weak.obstacles, now().obstacles) == ([], ["The dataset orders has no cases."])
    shop.operator.apply(gate(datasets=["orders@1"]))
    assert now().hash == full.hash
    shop.builder.apply(dataset(name="builtin"), expect=400)
    shop.builder.call("DELETE", f"/gates/{made['id']}", expect=403)
    shop.operator.call("DELETE", f"/gates/{made['id']}", expect=204)
    assert now().hash == default.hash


def test_a_gate_that_cannot_work_is_refused_by_field(open_desk, shop):
    open_desk()
    shop.operator.apply(gate())
    late, early = ({"percent": 5, "not_before": f"{year}-01-01T00:00:00Z"} for year in (2031, 2030))
    for field, change in [
        ("agent", {"agent": "nobody"}),
        ("name", {"name": "second"}),
        ("judge", {"judge": "nothing"}),
        ("datasets[0]", {"datasets": ["missing"]}),
        ("datasets[1]", {"datasets": ["builtin", "builtin"]}),
        ("thresholds", {"thresholds": {}}),
        ("thresholds", {"judge": "default", "thresholds": {"task_success": {"min": 1}}}),
        ("thresholds.sucess", {"thresholds": {"sucess": {"min": 1}}}),
        ("thresholds.tool_choice", {"thresholds": {"tool_choice": {}}}),
        ("thresholds.tool_choice.min", {"thresholds": {"tool_choice": {"min": 90}}}),
        ("rollout[0]", {"rollout": [{}]}),
        ("rollout[0]", {"rollout": [{"shadow": True, "percent": 5}]}),
        ("rollout[1]", {"rollout": [{"percent": 5}, {"shadow": True}]}),
        ("rollout[1].percent", {"rollout": [{"percent": 50}, {"percent": 5}]}),
        ("rollout[0].groups", {"rollout": [{"groups": ["ghosts"]}]}),
        ("rollout[1].not_before", {"rollout": [late, early]}),
        ("knowledge_rollout[0].not_before", {"knowledge_rollout": [{"percent": 5, "not_before": "2030-01-01 09:00"}]}),
    ]:
        assert [each["field"] for each in shop.operator.apply(gate(**change), expect=400)["errors"]] == [field]


def test_an_operator_edits_the_gate_on_its_page_without_learning_the_prompt(open_desk, shop):
    desk = open_desk()
    version = shop.builder.apply(agent_document(prompt=PROMPT), dataset(case("Hi")))["support"]["version_id"]
    page, browser = f"/agents/{desk.applied['support']['id']}/gate", shop.operator.browser
    assert PROMPT in shop.builder.browser.get(page).text
    for text in (browser.get(page).text, str(shop.operator.get(f"/versions/{version}/gate"))):
        assert WITHHELD in text
        assert "margins" not in text

    assert shop.builder.browser.get(f"{page}/edit").status_code == 403
    assert "rollout-2-percent" in submit(browser, f"{page}/edit", {"more": "rollout"}).text
    assert "share from 0 to 1" in submit(browser, f"{page}/edit", {"thresholds-0-min": "90"}).text
    assert shop.operator.get("/gates")["results"] == []
    submit(browser, f"{page}/edit", {"datasets": ["builtin", "orders"], "pinned": "on", "rollout-0-traffic": ""})
    (saved,) = shop.operator.get("/gates")["results"]
    assert (saved["document"]["datasets"], saved["document"]["rollout"]) == (["builtin", "orders@1"], [{"percent": 10}])
    assert "pinned to version 1" in browser.get(page).text
    assert "builtin, orders@1" in browser.get("/gates").text
