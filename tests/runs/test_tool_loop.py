import json

import pytest

from runs.engine import store
from tests.desk import LOOK_UP, ORDER
from tests.servers import HANG_UP, Answer, call, say


def test_a_run_looks_up_answers_and_is_costed(open_desk):
    desk = open_desk(LOOK_UP, say("It has shipped."))
    run = desk.run("Where is A-1042?")
    assert (run["status"], run["output"], run["error"]) == ("SUCCEEDED", {"message": "It has shipped."}, None)
    assert run["cost_usd"] == 0.00036  # twice 100 tokens at $1 and 20 at $4 a million
    assert run["agent_version_id"] == desk.applied["support"]["version_id"]
    assert [request.path for request in desk.service.requests] == ["/orders/A-1042"]
    assert json.loads(desk.told) == ORDER
    assert desk.types(run) == [
        "run.started",
        *("model.requested", "model.called"),
        *("tool.requested", "tool.started", "tool.completed"),
        *("model.requested", "model.called"),
        "run.succeeded",
    ]
    row = desk.row(run)
    assert (row.reserved_usd, row.lease_until, row.wake_at, row.tokens) == (0, None, None, 240)


@pytest.mark.parametrize(
    ("turn", "told"),
    [
        (call(("refund_order", {"order_id": "A-1", "amount": 900})), "amount"),
        (call(("refund_order", {"order_id": "A-1"})), "amount"),
        (call(("refund_order", {"order_id": "A-1", "amount": 1, "approved": True})), "approved"),
        (call(("refund_order", '{"order_id": "A-1", "amo')), "invalid"),
        (call(("refund_order", "[]")), "JSON object"),
        (call(("lookup_order", {"order_id": ".."})), "order_id"),
        (call(("lookup_order", {"order_id": "x/../../admin"})), "order_id"),
        (call(("lookup_order", {"order_id": ""})), "order_id"),
        (call(("lookup_order", {"order_id": "A-1"}), finish="length"), "cut off"),
        (call(("delete_everything", {})), "no such tool"),
    ],
)
def test_a_bad_call_goes_back_to_the_model_and_is_never_sent(open_desk, turn, told):
    desk = open_desk(turn, say("Sorry."))
    run = desk.run()
    assert (run["status"], run["approvals"], desk.service.requests) == ("SUCCEEDED", [], [])
    assert told in desk.told


def test_arguments_stay_inside_their_place_in_the_url(open_desk):
    schema = {"type": "object", "properties": {"order_id": {}, "tag": {}}, "required": ["order_id"]}
    desk = open_desk(
        call(("lookup_order", {"order_id": "a/b?c#d 订", "tag": ["x&y=1", True]})), say("."), lookup={"input": schema}
    )
    desk.run()
    assert desk.service.requests[0].target == "/orders/a%2Fb%3Fc%23d%20%E8%AE%A2?tag=x%26y%3D1&tag=true"


def test_a_model_that_never_stops_calling_meets_the_turn_limit(open_desk):
    desk = open_desk(LOOK_UP, agent={"max_turns": 3})
    run = desk.run()
    assert (run["status"], len(desk.model.requests)) == ("FAILED", 3)
    assert "max_turns" in run["error"]


def test_the_budget_stops_a_run_before_the_call_that_could_exceed_it(open_desk):
    costly = call(("lookup_order", {"order_id": "A-1"}), output_tokens=1000)
    desk = open_desk(costly, agent={"budget": {"run_usd": 0.012}})
    run = desk.run()
    assert (run["status"], run["cost_usd"], len(desk.model.requests)) == ("BUDGET_EXHAUSTED", 0.0082, 2)
    assert "budget.run_usd" in run["error"]


def test_a_token_cap_stops_a_model_that_has_no_price(open_desk):
    desk = open_desk(LOOK_UP, model={"price": None}, agent={"budget": {"run_tokens": 2600}, "max_turns": 50})
    run = desk.run()
    assert run["status"] == "BUDGET_EXHAUSTED"
    assert 0 < run["tokens"] <= 2600


@pytest.mark.usefixtures("instant_retries")
def test_an_unreachable_model_fails_the_run_with_where_and_why(open_desk):
    desk = open_desk(model={"base_url": "http://127.0.0.1:9/v1"})
    run = desk.run()
    assert (run["status"], run["error_class"], run["cost_usd"]) == ("FAILED", "model", 0)
    assert "127.0.0.1:9" in run["error"]
    assert desk.types(run).count("model.failed") == 4


def test_a_passing_fault_parks_the_run_until_its_retry_is_due(open_desk):
    desk = open_desk(Answer(429, {"error": {"message": "slow down"}}, {"Retry-After": "30"}), say("Hi."))
    run = desk.drive(desk.run())
    row = desk.row(run)
    assert (run["status"], len(desk.model.requests), row.lease_until) == ("RUNNING", 1, None)
    assert (row.wake_at - row.created_at).total_seconds() >= 30


@pytest.mark.usefixtures("instant_retries")
def test_a_read_is_retried_and_a_lasting_fault_is_told_to_the_model(open_desk):
    answers = iter([Answer(503), ORDER])
    desk = open_desk(LOOK_UP, LOOK_UP, say("."), service=lambda request: next(answers, Answer(500)))
    assert desk.run()["status"] == "SUCCEEDED"
    assert len(desk.service.requests) == 2 + 4
    assert "HTTP 500" in desk.told


def test_a_refused_address_fails_the_run_and_names_the_fix(open_desk, settings):
    desk = open_desk(LOOK_UP, say("."))
    settings.EGRESS_ALLOW = [desk.model.host]
    run = desk.run()
    assert (run["status"], desk.service.requests) == ("FAILED", [])
    assert "REINS_EGRESS_ALLOW" in run["error"]
    assert desk.service.host in run["error"]


def test_text_that_cannot_be_stored_is_replaced_and_the_run_goes_on(open_desk):
    desk = open_desk(LOOK_UP, say("a\x00b\ud800"), service=lambda request: Answer(200, b'{"x": "\\u0000\\ud83d\xff"}'))
    run = desk.run("nul \x00 and half \udc00", metadata={"k\x00": "\x00"})
    assert (run["status"], run["output"]) == ("SUCCEEDED", {"message": "a\ufffdb\ufffd"})
    assert run["cost_usd"] > 0


def test_a_flow_passes_checked_output_from_node_to_node(open_desk):
    schema = {"type": "object", "properties": {"order": {"type": "string"}}, "required": ["order"]}
    nodes = {
        "classify": {"type": "llm", "output": schema, "next": "answer"},
        "answer": {"type": "llm", "message": "About {{ classify.order }}", "next": "done"},
        "done": {"type": "end", "output": {"message": "{{ answer.message }}", "found": "{{ classify }}"}},
    }
    turns = say("not JSON"), say('```json\n{"order": "{{ 7*7 }}"}\n```'), say("Shipped.")
    desk = open_desk(*turns, agent={"flow": {"start": "classify", "nodes": nodes}})
    assert desk.run()["output"] == {"message": "Shipped.", "found": {"order": "{{ 7*7 }}"}}
    assert desk.told == "About {{ 7*7 }}"


def test_a_step_is_one_round_trip(open_desk, monkeypatch, django_assert_num_queries):
    desk = open_desk(LOOK_UP, LOOK_UP, say("."), LOOK_UP, LOOK_UP, say("."))
    desk.run()
    run = desk.submit()
    statements, query = [], store.query
    monkeypatch.setattr(store, "query", lambda sql, *params: statements.append(sql) or query(sql, *params))
    monkeypatch.setattr(desk, "get", lambda *_: None)
    with django_assert_num_queries(0):
        desk.drive(run)
    names = [sql.split()[1].partition("(")[0] for sql in statements if "reins_renew" not in sql]
    # One commit before each of the five calls, and one to end.
    assert names == ["reins_claim"] + ["reins_steps"] * 6


def test_a_model_that_hangs_up_is_charged_at_its_reservation(open_desk):
    desk = open_desk(HANG_UP)
    run = desk.run()
    requested, failed = desk.events(run)[1:]
    assert failed.data["usage"]["estimated"]
    assert run["cost_usd"] == float(requested.data["reserved_usd"]) > 0
    assert desk.row(run).reserved_usd == 0
