"""A worse version is refused. A good one is approved, shadowed, tried on a canary, released and rolled back."""

import re
from itertools import count

import pytest
import urllib3
from playwright.sync_api import expect

from reins.core.documents import dump_yaml
from tests.desk import model_document
from tests.evals.releases.line import DATASET, answer, gate
from tests.servers import ModelServer
from tests.stack import eventually, reins_up

PATIENCE = 60_000  # milliseconds
STAGES = [{"shadow": True, "min_runs": 2}, {"percent": 50, "min_runs": 2}]
AGENT = {"kind": "Agent", "name": "helper", "model": "local", "prompt": "You help customers."}


@pytest.fixture
def reins(tmp_path):
    expect.set_options(timeout=PATIENCE)
    with reins_up(tmp_path, env={"REINS_EGRESS_ALLOW": "127.0.0.1"}) as running:
        yield running


def sign_in(visit, reins, role):
    email = f"{role}@shop.example"
    page = visit(reins.url, email, re.search(rf"^ +{email} +(\S+)", reins.output, re.MULTILINE)[1])
    page.set_default_timeout(PATIENCE)
    page.on("dialog", lambda dialog: dialog.accept())
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_worse_version_is_refused_and_a_good_one_is_released_in_stages_and_rolled_back(visit, reins):
    key = reins.reins("add_member", "shop", "app@shop.example", "owner", "--api-key").split()[-1]
    customers = map(str, count())

    def api(method, path, **options):
        headers = {"Authorization": f"Bearer {key}", **options.pop("headers", {})}
        response = urllib3.request(method, f"{reins.url}/api/v1{path}", headers=headers, timeout=60, **options)
        assert response.status < 300, response.data
        return response.json()

    def serve():
        body = {"agent": "helper", "environment": "prod", "input": {"message": "Thanks"}, "end_user": next(customers)}
        path = f"/runs/{api('POST', '/runs', json=body)['id']}"
        return eventually(lambda: (run := api("GET", path))["status"] == "SUCCEEDED" and run)["agent_version_id"]

    def evaluate(prompt, verdict):
        if prompt:
            builder.goto(f"{agent}/edit")
            builder.get_by_label("Prompt").fill(prompt)
            press(builder, "Save")
        press(builder, "Evaluate")
        expect(builder.locator("#verdict")).to_contain_text(verdict)
        builder.goto(agent)
        press(builder, "Request release to prod")

    def approve():
        expect(builder.get_by_role("heading", level=1)).to_contain_text("Awaiting approval")
        expect(builder.get_by_role("button", name="Approve", exact=True)).to_have_count(0)
        operator.goto(builder.url)
        press(operator, "Approve")

    with ModelServer(answer) as model:
        documents = [
            model_document(model.url, name="local"),
            AGENT,
            DATASET,
            gate(STAGES, name="helper", agent="helper"),
        ]
        applied = api("POST", "/apply", body=dump_yaml(documents), headers={"Content-Type": "application/yaml"})
        first, agent = applied["applied"][1]["version_id"], f"/agents/{applied['applied'][1]['id']}"
        builder, operator = sign_in(visit, reins, "builder"), sign_in(visit, reins, "operator")
        builder.goto(agent)
        evaluate("", "It passed")
        approve()
        expect(operator.get_by_role("heading", level=1)).to_contain_text("Live")

        evaluate("Be rude.", "It failed")
        expect(builder.get_by_text("helper@2 has no passed evaluation")).to_be_visible()

        evaluate("Be kind.", "It passed")
        approve()
        expect(operator.get_by_role("row", name="Shadow")).to_contain_text("Under way")
        assert {serve(), serve()} == {first}
        expect(operator.get_by_role("row", name="Canary")).to_contain_text("Under way")
        served = []
        eventually(lambda: served.append(serve()) or len(served) - served.count(first) >= 2)
        expect(operator.get_by_role("heading", level=1)).to_contain_text("Live")
        assert first not in {serve(), serve(), serve()}

        press(operator, "Roll back to helper@1")
        expect(operator.get_by_role("heading", level=1)).to_contain_text("Rolled back")
        assert serve() == first
        operator.get_by_role("link", name="Releases", exact=True).first.click()
        expect(operator.get_by_role("row", name="Rollback")).to_contain_text("Live")
        operator.get_by_role("link", name="Drift check").click()
        operator.get_by_role("row", name="helper@1").get_by_role("button", name="Check now").click()
        expect(operator.get_by_role("row", name="helper@1")).to_contain_text("Matches")
