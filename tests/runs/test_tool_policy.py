"""What is checked before every call, and who must agree to it."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reins.core.db.scope import briefly
from reins.core.schemas import Schema
from reins.core.specs import parse
from tenants.audit.models import Entry
from tests.desk import LOOK_UP, ORDER, REFUND, agent_document, lookup_document, refund_document
from tests.servers import HANG_UP, Answer, call, say
from tests.stack import eventually
from tools.registry import checks
from tools.registry.policy import ToolPolicy
from tools.registry.tiers import LEVELS

TIERS = {
    "tiers": [
        {
            "when": "amount < 50",
            "confirm": "requester",
            "daily_cap": {"per_user": 60, "per_tool": 100, "sum": "amount"},
        },
        {"when": "amount <= 300", "confirm": "operator"},
    ],
    "confirm": "two_operators",
}
UNIQUE = {"unique_by": ["order_id"], "confirm": "requester"}


def echo(request):
    """A model that asks for the refund `ORDER AMOUNT` that it is sent, or looks up `ORDER`."""
    last = request.json["messages"][-1]
    if last["role"] == "tool":
        return say(".")
    order, _, amount = last["content"].rpartition(" ")
    if not order:
        return call(("lookup_order", {"order_id": amount}))
    return call(("refund_order", {"order_id": order, "amount": float(amount)}))


ECHO = [echo] * 40


def with_customer(document, template):
    schema = document["input"]
    properties, required = schema["properties"] | {"customer": {"type": "string"}}, [*schema["required"], "customer"]
    return {"bind": {"customer": template}, "input": schema | {"properties": properties, "required": required}}


def level(run):
    return run["approvals"][-1]["confirm"]


def at_once(desk, messages):
    def drive(run):
        with briefly():
            return desk.drive(run)

    runs = [desk.submit(message) for message in messages]
    with ThreadPoolExecutor(len(runs)) as pool:
        return list(pool.map(drive, runs))


def test_a_scope_is_needed_when_asking_and_again_after_approval(open_desk, shop):
    desk = open_desk(*ECHO, refund={"scopes": ["refunds"]})
    assert (desk.run("A-1 5")["approvals"], "lacks the scope refunds" in desk.told) == ([], True)
    group = shop.owner.post("/groups", {"name": "Support"}, expect=201)
    shop.builder.post("/scope-grants", {"scope": "refunds", "group_id": group["id"]}, expect=403)
    shop.owner.post("/scope-grants", {"scope": "refunds", "group_id": group["id"]}, expect=201)
    assert desk.run("A-1 5")["approvals"] == []
    grant = shop.owner.post("/scope-grants", {"scope": "refunds", "member_id": str(shop.builder.member.pk)}, expect=201)
    made, stopped = desk.run("A-1 5"), desk.run("A-2 5")
    desk.decide(made)
    desk.decide(stopped)
    desk.drive(made)
    shop.owner.call("DELETE", f"/scope-grants/{grant['id']}", expect=204)
    desk.drive(stopped)
    assert ([each.json["order_id"] for each in desk.writes], "lacks the scope" in desk.told) == (["A-1"], True)


def test_end_users_have_only_the_scopes_that_were_given_for_them(open_desk, shop):
    desk = open_desk(*ECHO, lookup={"scopes": ["orders"]})
    page = shop.owner.browser
    grant = {"scope": "orders", "holder": shop.owner.member.pk}
    assert "Nobody yet" in page.get("/scopes").text
    page.post("/scopes", grant)
    desk.run("A-1", by=shop.owner, end_user="c-7")
    assert desk.service.requests == []
    assert "for their end users" in page.post("/scopes", grant | {"for_end_users": "on"}, follow=True).text
    desk.run("A-1", by=shop.owner, end_user="c-7")
    assert len(desk.service.requests) == 1


def test_a_removed_member_loses_their_scopes(shop):
    shop.owner.post("/scope-grants", {"scope": "orders", "member_id": str(shop.user.member.pk)}, expect=201)
    shop.owner.call("DELETE", f"/members/{shop.user.member.pk}", expect=204)
    assert shop.owner.get("/scope-grants")["results"] == []


def test_a_bound_argument_is_the_platforms_alone(open_desk, shop):
    chosen = call(("lookup_order", {"order_id": "A-1", "customer": "c-8"}))
    turns = LOOK_UP, say("."), chosen, say("."), LOOK_UP, say(".")
    desk = open_desk(*turns, lookup=with_customer(lookup_document(), "c-{{ end_user }}"))
    desk.run(by=shop.owner, end_user="7")
    assert "customer" not in str(desk.model.requests[0].json["tools"])
    desk.run(by=shop.owner, end_user="7")
    assert "The platform fills this in" in desk.told
    assert "tool.refused" in desk.types(desk.run())
    assert "no value" in desk.told
    assert [each.query for each in desk.service.requests] == [{"customer": "c-7"}]


def test_rules_and_classification_refuse_before_anyone_is_asked(open_desk):
    rules = [{"check": "amount <= 100 or run.metadata.vip | default(false)", "message": "At most $100."}]
    desk = open_desk(*ECHO, refund={"rules": rules}, lookup={"classification": "internal"})
    assert (desk.run("A-1 101")["approvals"], desk.told) == ([], "Not called: At most $100.")
    assert desk.run("A-1 101", metadata={"vip": True})["status"] == "WAITING_USER"
    desk.run("ann@example.com")
    assert (desk.service.requests, "order_id: This holds an email address" in desk.told) == ([], True)


def test_a_card_number_goes_only_to_a_restricted_tool(open_desk):
    card = {"order_id": "4111 1111 1111 1111"}
    turns = call(("lookup_order", card)), call(("refund_order", REFUND | card))
    desk = open_desk(*turns, say("."), lookup={"classification": "restricted"})
    assert (desk.run()["approvals"], len(desk.service.requests), "a card number" in desk.told) == ([], 1, True)


def test_a_tool_node_that_breaks_a_rule_is_held(open_desk):
    flow = {"start": "pay", "nodes": {"pay": {"type": "tool", "tool": "refund_order", "arguments": REFUND}}}
    desk = open_desk(refund={"rules": [{"check": "amount < 5", "message": "Too much."}]}, agent={"flow": flow})
    run = desk.run()
    assert (run["status"], run["approvals"], "Too much." in run["error"]) == ("WAITING_USER", [], True)


def test_a_policy_that_cannot_work_is_refused_when_it_is_saved(shop):
    cap = {"confirm": "requester", "daily_cap": {"per_user": 1, "sum": "order_id"}}
    for place, changes in {
        "rules[0].check": {"rules": [{"check": "amuont < 5", "message": "No."}]},
        "tiers[0].when": {"tiers": [{"when": "amount <", "confirm": "operator"}]},
        "tiers[0].confirm": {"effect": "dangerous", "tiers": [{"confirm": "operator"}]},
        "tiers[0].daily_cap.sum": {"tiers": [cap]},
        "bind.customer": {"bind": {"customer": "{{ user }}"}},
        "bind.order_id": {"bind": {"order_id": "{{ amount }}"}},
        "unique_by[0]": {"unique_by": ["order"]},
    }.items():
        assert place in str(shop.builder.apply(refund_document(**changes), expect=400))


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("date", "2030-02-28", "2030-02-30"),
        ("time", "14:30:00Z", "25:00:00Z"),
        ("email", "ann@example.com", "ann"),
        ("phone", "+1 (202) 555-0143", "+1 202 555"),
        ("phone", "+8613812345678", "call +8613812345678"),
    ],
)
def test_formats_are_checked(name, good, bad):
    schema = Schema({"type": "string", "format": name})
    assert (schema.problems(good), len(schema.problems(bad))) == ([], 1)


@given(st.none() | st.text(max_size=2) | st.floats(-1e3, 1e3), st.sampled_from([None, *LEVELS]), st.booleans())
def test_a_floor_or_a_full_cap_never_lowers_the_level(amount, floor, full):
    policy = parse(TIERS | {"input": refund_document()["input"]}, ToolPolicy)
    plain = checks.level(policy, {"amount": amount}, {}, None).confirm
    found = checks.level(policy, {"amount": amount}, {}, floor, [0] if full else []).confirm
    assert LEVELS.index(found) >= max(LEVELS.index(plain), LEVELS.index(floor or plain), full)


def test_the_amount_decides_who_confirms_until_the_days_cap_is_reached(open_desk, shop):
    desk = open_desk(*ECHO, refund=TIERS)
    assert [level(desk.run(f"A-1 {amount}")) for amount in (50, 301)] == ["operator", "two_operators"]
    first, over = desk.run("A-1 40"), desk.run("A-1 40")
    assert (level(first), level(over), over["approvals"][0]["over_daily_cap"]) == ("requester", "operator", True)
    assert level(desk.run("A-1 40", by=shop.owner)) == "requester"
    assert level(desk.run("A-1 40", by=shop.owner, end_user="c-1")) == "operator"  # the tool's own cap
    desk.decide(first, "reject", by=shop.builder)
    assert level(desk.run("A-1 40")) == "requester"


def test_racing_runs_cannot_exceed_a_cap(open_desk):
    desk = open_desk(*ECHO, refund={"tiers": [{"confirm": "requester", "daily_cap": {"per_tool": 2}}]})
    assert sorted(map(level, at_once(desk, ["A-1 5"] * 6))) == ["operator"] * 4 + ["requester"] * 2


def test_of_racing_twins_all_but_one_go_to_an_operator(open_desk):
    desk = open_desk(*ECHO, refund=UNIQUE)
    assert sorted(map(level, at_once(desk, ["A-1 5", "a-1 6"] * 3))) == ["operator"] * 5 + ["requester"]


def test_an_approval_from_before_a_twin_does_not_let_both_through(open_desk, shop):
    desk = open_desk(*ECHO, refund=UNIQUE)
    first = desk.run("A-1 5")
    desk.decide(first, by=shop.builder)
    second = desk.run("A-1 5")
    assert [each["run_id"] for each in second["approvals"][0]["same_as"]] == [first["id"]]
    desk.decide(second)
    desk.drive(second)
    first = desk.drive(first)
    assert (first["status"], level(first), len(desk.writes)) == ("WAITING_USER", "operator", 1)
    assert "already sent" in shop.operator.browser.get("/approvals").text
    desk.decide(first, index=1)
    assert (desk.drive(first)["status"], len(desk.writes)) == ("SUCCEEDED", 2)


def test_only_a_write_that_may_have_happened_is_a_twin(open_desk, shop):
    answers = {"done": {}, "unknown": HANG_UP, "refused": Answer(400)}
    desk = open_desk(*ECHO, refund=UNIQUE, service=lambda request: answers[request.json["order_id"]])
    for order in (*answers, "rejected", "cancelled"):
        run = desk.run(f"{order} 5")
        if order == "cancelled":
            shop.builder.post(f"/runs/{run['id']}/cancel")
        else:
            desk.decide(run, "reject" if order == "rejected" else "approve", by=shop.builder)
        if desk.drive(run)["status"] == "WAITING_USER":
            shop.operator.post(f"/runs/{run['id']}/resume", {"action": "skip"})
            desk.drive(run)
        assert level(desk.run(f"{order} 5")) == ("operator" if order in ("done", "unknown") else "requester"), order


def test_a_status_query_can_confirm_a_write_but_never_deny_it(open_desk, shop):
    def service(request):
        return HANG_UP if request.method == "POST" else {"id": "R-1"} if "A-1" in request.path else Answer(404)

    desk = open_desk(*ECHO, service=service)
    url = desk.service.url
    saved = shop.builder.apply(
        refund_document(url, status_query={"url": url + "/refunds/{order_id}", "when": "status == 200"})
    )
    shop.operator.post(f"/tool-versions/{saved['refund_order']['version_id']}/approve")
    agent = shop.builder.apply(agent_document())["support"]
    shop.builder.post(f"/versions/{agent['version_id']}/deploy", {"environment": "dev"})
    found, missing = desk.run("A-1 5"), desk.run("A-2 5")
    desk.decide(found)
    assert (desk.drive(found)["status"], "has confirmed" in desk.told) == ("SUCCEEDED", True)
    desk.decide(missing)
    missing = desk.drive(desk.drive(missing))
    assert (missing["status"], "proves nothing" in missing["error"]) == ("WAITING_USER", True)
    assert [each.method for each in desk.service.requests] == ["POST", "GET"] * 2
    with shop.scope():
        assert Entry.objects.get(action="write.executed").details["by_status_query"] is True


def test_a_limited_call_waits_as_a_parked_run(open_desk):
    twice = call(*[("lookup_order", {"order_id": "A-1"})] * 2)
    desk = open_desk(twice, say("."), lookup={"rate_limit": {"calls": 1, "per_s": 1}})
    run = desk.run()
    assert "tool.limited" in desk.types(run)
    assert (eventually(lambda: desk.drive(run)["status"] == "SUCCEEDED"), len(desk.service.requests)) == (True, 2)


def test_an_agent_past_its_quota_gives_up_when_the_wait_is_too_long(open_desk, shop):
    desk = open_desk(*ECHO, lookup={"rate_limit": {"calls": 5, "per_agent": 1, "per_s": 3600}})
    other = shop.builder.apply(agent_document(name="other"))["other"]
    shop.builder.post(f"/versions/{other['version_id']}/deploy", {"environment": "dev"})
    desk.run("A-1")
    assert (desk.run("A-2")["status"], "rate limit is used up" in desk.told) == ("SUCCEEDED", True)
    desk.run("A-3", agent="other")
    assert [each.path for each in desk.service.requests] == ["/orders/A-1", "/orders/A-3"]


def test_a_failing_tool_is_left_alone_until_a_probe_succeeds(open_desk):
    answers = iter([Answer(500)] * 2)
    policy = {"retries": 0, "breaker": {"failures": 2, "open_s": 2}}
    desk = open_desk(*ECHO, lookup=policy, service=lambda request: next(answers, ORDER))
    waiting = desk.submit("A-3")
    desk.run("A-1")
    desk.run("A-2")
    desk.drive(waiting)
    row = desk.row(waiting)
    assert (len(desk.service.requests), row.lease_until, desk.events(waiting)[-1].data["limit"]) == (2, None, "breaker")
    time.sleep(max(row.wake_at.timestamp() - time.time(), 0))
    assert (desk.drive(waiting)["status"], len(desk.service.requests)) == ("SUCCEEDED", 3)
