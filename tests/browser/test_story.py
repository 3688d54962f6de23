"""From one command to a governed refund, as two people would do it."""

import re
from decimal import Decimal
from itertools import pairwise

import pytest
import urllib3
from playwright.sync_api import expect

from tests.stack import eventually, reins_up

PATIENCE = 30_000  # milliseconds
# Every text that the growing answer shows, however briefly.
WATCH_DRAFT = """() => {
  window.drafts = [];
  const note = () => drafts.push(document.querySelector(".draft")?.textContent ?? "");
  new MutationObserver(note).observe(document.getElementById("turns"), { subtree: true, childList: true });
}"""
KEEP_SOCKETS = """window.sockets = [];
window.WebSocket = class extends WebSocket { constructor(url) { super(url); sockets.push(this); } };"""


@pytest.fixture(scope="module")
def reins(tmp_path_factory):
    expect.set_options(timeout=PATIENCE)
    with reins_up(tmp_path_factory.mktemp("story")) as running:
        yield running


def sign_in(visit, reins, role):
    email = f"{role}@shop.example"
    return visit(reins.url, email, re.search(rf"^ +{email} +(\S+)", reins.output, re.MULTILINE)[1])


def refunds(reins):
    port = (reins.home / "demo-shop.port").read_text().strip()
    return urllib3.request("GET", f"http://127.0.0.1:{port}/refunds").json()["refunds"]


def test_a_refund_is_asked_for_approved_made_once_and_traced(visit, reins):
    operator = sign_in(visit, reins, "operator")
    operator.get_by_role("link", name="Approvals").click()
    expect(operator.get_by_text("Nothing is waiting")).to_be_visible()

    builder = sign_in(visit, reins, "builder")
    builder.get_by_role("link", name="Chat with support").click()
    expect(builder.get_by_text("not a real model")).to_be_visible()
    builder.get_by_label("Message").fill("Refund 25 dollars on order A-1042")
    builder.get_by_role("button", name="Send").click()
    expect(builder.get_by_text("Waiting for an operator")).to_be_visible()
    builder.evaluate(WATCH_DRAFT)
    trace = builder.context.new_page()
    trace.goto(builder.get_by_role("link", name="Trace").get_attribute("href"))
    expect(trace.get_by_text("This is your own request")).to_be_visible()

    card = operator.locator(".approval")  # it arrives with no reload
    expect(card.locator("pre")).to_have_text(
        '{ "order_id": "A-1042", "amount": 25, "customer": "builder@shop.example" }'
    )
    expect(card).to_contain_text("Bao Lin")
    assert refunds(reins) == []
    card.get_by_role("button", name="Approve").click()
    expect(operator.locator(".receipt")).to_contain_text(re.compile(r"Sent once\..*R-1"))

    answer = builder.locator(".answer")
    expect(answer.locator("strong")).to_have_text("R-1")
    drafts = [text for text in dict.fromkeys(builder.evaluate("drafts")) if text.startswith("Done")]
    assert len(drafts) > 1
    assert all(later.startswith(earlier) for earlier, later in pairwise(drafts))
    assert refunds(reins) == [{"refund_id": "R-1", "order_id": "A-1042", "amount": 25}]

    expect(trace.locator(".step-title b")).to_have_text(
        [
            *("Started by Bao Lin", "Model default@1", "lookup_order@1", "Model default@1"),
            *("Approval of refund_order", "refund_order@1", "Model default@1", "Succeeded"),
        ]
    )
    expect(trace.locator(".step-approval")).to_contain_text("Approved by Olivia Park")
    costs = [Decimal(text.removeprefix("$")) for text in trace.locator(".step-model .step-cost").all_inner_texts()]
    assert min(costs) > 0
    assert abs(sum(costs) - Decimal(trace.locator("#cost").inner_text().removeprefix("$"))) < Decimal("0.00001")
    assert "ada.moreno@example.com" not in trace.content()


def test_a_queue_that_lost_its_connection_catches_up_and_keeps_what_was_typed(visit, reins):
    before = refunds(reins)
    operator, user = sign_in(visit, reins, "operator"), sign_in(visit, reins, "user")
    operator.add_init_script(KEEP_SOCKETS)
    operator.goto("/approvals")
    user.get_by_role("link", name="Chat with support").click()
    user.get_by_role("button", name="I want a refund for A-1044").click()
    cards = operator.locator("#queue .approval")
    cards.get_by_label("Reason").fill("It has not shipped yet.")

    operator.evaluate("sockets.forEach((each) => each.close(4000))")
    user.get_by_label("Message").fill("Refund $5 on A-1045")
    user.get_by_label("Message").press("Enter")
    expect(cards).to_have_count(2)
    user.get_by_role("button", name="Stop").last.click()
    expect(cards.last.get_by_text("No longer waiting")).to_be_visible()

    cards.first.get_by_role("button", name="Reject").click()
    expect(operator.locator(".receipt")).to_contain_text("The call was never sent.")
    expect(user.locator(".answer")).to_contain_text("It has not shipped yet.")
    assert refunds(reins) == before


def test_calls_are_edited_and_approved_one_after_another_by_keyboard(visit, reins):
    operator, builder = sign_in(visit, reins, "operator"), sign_in(visit, reins, "builder")
    operator.goto("/approvals")
    builder.get_by_role("link", name="Chat with support").click()
    for count, amount in enumerate((5, 7), 1):
        builder.get_by_label("Message").fill(f"Refund ${amount} on A-1043")
        builder.get_by_label("Message").press("Enter")
        expect(builder.get_by_text("Waiting for an operator")).to_have_count(count)
    cards = operator.locator("#queue .approval")
    expect(cards.last).to_contain_text("Another call has the same order_id")

    operator.keyboard.press("j")
    operator.keyboard.press("a")
    expect(operator.locator(".receipt")).to_contain_text("Sent once")
    expect(cards).to_be_focused()
    expect(cards).to_contain_text("already sent")

    operator.keyboard.press("e")
    operator.get_by_label("Amount in dollars").fill("6")
    operator.get_by_role("button", name="Save and review").click()
    operator.set_viewport_size({"width": 375, "height": 740})
    expect(cards.first).to_contain_text("Edited by")
    assert operator.evaluate("document.documentElement.scrollWidth") <= 375
    operator.get_by_role("button", name="Approve").click()
    expect(builder.locator(".answer").last).to_contain_text("not as you asked")
    assert [each["amount"] for each in refunds(reins) if each["order_id"] == "A-1043"] == [5, 6]


@pytest.mark.parametrize("name", ["support", "after-sales"])
def test_the_demos_agents_pass_the_default_gate(reins, name):
    headers = {"Authorization": "Bearer " + re.search(r"reins_[\w-]{40,}", reins.output)[0]}

    def api(method, path):
        return urllib3.request(method, f"{reins.url}/api/v1{path}", headers=headers, timeout=30).json()

    version = api("GET", f"/agents?name={name}")["results"][0]["deployments"]["dev"]
    path = f"/evaluations/{api('POST', f'/versions/{version}/evaluate')['id']}"
    eventually(lambda: api("GET", path)["status"] != "running")
    faults = {case["name"]: case["result"]["faults"] for case in api("GET", f"{path}/cases")["results"]}
    assert (api("GET", path)["status"], {case: found for case, found in faults.items() if found}) == ("passed", {})
