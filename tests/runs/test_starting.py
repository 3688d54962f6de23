from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cast import Caller
from tests.desk import ASK_REFUND, LOOK_UP
from tests.servers import say

KEY = {"Idempotency-Key": "order-7"}


def fields(answer):
    return [error["field"] for error in answer["errors"]]


@pytest.mark.parametrize(
    ("changes", "status", "field"),
    [
        ({"input": {}}, 400, "input.message"),
        ({"input": {"message": 5}}, 400, "input.message"),
        ({"input": "hello"}, 400, "input"),
        ({"environment": "live"}, 400, "environment"),
        ({"environment": "test"}, 409, "environment"),
        ({"agent": "nobody"}, 404, "agent"),
        ({"tenant": "other"}, 400, "tenant"),
        ({"status": "SUCCEEDED"}, 400, "status"),
        ({"conversation_id": "01900000-0000-7000-8000-000000000000"}, 400, "conversation_id"),
        ({"metadata": {"x": "y" * 9000}}, 400, "metadata"),
    ],
)
def test_a_bad_request_names_its_field_and_starts_nothing(open_desk, shop, changes, status, field):
    desk = open_desk()
    assert fields(desk.submit(expect=status, **changes)) == [field]
    assert shop.owner.get("/runs")["results"] == []


def test_a_body_that_is_not_json_gets_problem_details(shop):
    response = shop.builder.call("POST", "/runs", '{"agent": ')
    assert (response.status_code, response["Content-Type"]) == (400, "application/problem+json")


def test_an_input_past_the_limit_is_refused(open_desk):
    assert "1 MB" in open_desk().submit("x" * 1_000_001, expect=413)["detail"]


@pytest.mark.parametrize(("role", "status"), [("viewer", 403), ("operator", 403), ("auditor", 403), ("user", 404)])
def test_only_builders_run_in_dev(open_desk, shop, role, status):
    desk = open_desk()
    desk.submit(by=getattr(shop, role), expect=status)
    assert desk.submit(agent=desk.applied["support"]["id"])["status"] == "QUEUED"


def test_an_idempotency_key_gives_one_run_even_to_twins(open_desk, shop):
    desk = open_desk()
    callers = [Caller(shop.builder.key) for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        ids = set(pool.map(lambda caller: desk.submit(by=caller, headers=KEY)["id"], callers))
    assert len(ids) == 1
    desk.submit("Something else", headers=KEY, expect=409)
    assert desk.submit(by=shop.owner, headers=KEY)["id"] not in ids


def test_a_conversation_carries_its_calls_and_answers_forward(open_desk):
    desk = open_desk(LOOK_UP, say("Shipped."), say("Eighty."))
    first = desk.run("Where is it?")
    desk.run("How much was it?", conversation_id=first["conversation_id"])
    sent = desk.model.requests[-1].json["messages"]
    assert [each["role"] for each in sent] == ["system", "user", "assistant", "tool", "assistant", "user"]


def test_a_call_that_a_cancel_left_open_is_closed_in_the_history(open_desk, shop):
    desk = open_desk(ASK_REFUND, say("."))
    first = desk.run()
    shop.builder.post(f"/runs/{first['id']}/cancel")
    desk.run(conversation_id=first["conversation_id"])
    [result] = [each for each in desk.model.requests[-1].json["messages"] if each["role"] == "tool"]
    assert "interrupted" in result["content"]


def test_a_long_history_is_trimmed_by_whole_exchanges(open_desk):
    desk = open_desk(*[LOOK_UP, say("Shipped.")] * 5, service=lambda request: "x" * 600, agent={"history_tokens": 270})
    conversation = None
    for number in range(5):
        conversation = desk.run(f"Question {number}", conversation_id=conversation)["conversation_id"]
    sent = desk.model.requests[-2].json["messages"]
    calls = [call["id"] for each in sent for call in each.get("tool_calls", [])]
    assert calls == [each["tool_call_id"] for each in sent if each["role"] == "tool"] == ["call_6_0"]
    assert "Question 0" not in str(sent)


def test_a_conversation_belongs_to_one_person_and_one_end_user(open_desk, shop):
    desk = open_desk()
    conversation = desk.submit(by=shop.owner, end_user="ann")["conversation_id"]
    desk.submit(conversation_id=conversation, expect=400)
    desk.submit(by=shop.owner, conversation_id=conversation, expect=400)
    desk.submit(by=shop.owner, conversation_id=conversation, end_user="bob", expect=400)
    desk.submit(by=shop.owner, conversation_id=conversation, end_user="ann")


def test_acting_for_an_end_user_needs_the_right(open_desk):
    open_desk().submit(end_user="ann", expect=403)


def test_runs_are_found_by_metadata_and_end_user_that_are_stored_masked(open_desk, shop):
    desk = open_desk()
    desk.submit()
    run = desk.submit(by=shop.owner, end_user="ann@example.com", metadata={"ticket": "T-77", "number": 42})
    for value in ("t-77", "42", "ann@example.com", run["conversation_id"]):
        [found] = shop.viewer.get(f"/runs?q={value}")["results"]
        assert (found["id"], found["end_user"]) == (run["id"], "a***@example.com")
