import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from agents.model_checks import model_obstacles
from agents.models import AgentVersion
from reins.core.limits import Breaker
from tests.desk import ASK_REFUND, agent_document, lookup_document, model_document
from tests.servers import Answer, ModelServer, Service, say
from tests.tools.test_anthropic import message, text
from tools.llm.models import LanguageModel
from tools.registry.switches import switch_off

DOWN = Answer(503, {"error": {"message": "Down"}})
CARD = "4111 1111 1111 1111"


@pytest.fixture
def spare(shop):
    with ModelServer(say('{"ok": true}')) as server:
        shop.owner.apply(model_document(server.url, name="spare", classification="restricted"))
        yield server


def data(desk, run, kind):
    return [event.data for event in desk.events(run) if event.type == kind]


def causes(desk, run):
    return [each["cause"] for each in data(desk, run, "route.fell_back")]


def test_a_failing_model_is_retried_then_left_and_at_last_skipped(shop, open_desk, spare, instant_retries, monkeypatch):
    monkeypatch.setattr("tools.llm.traffic.Breaker", partial(Breaker, threshold=2, pause=600))
    desk = open_desk(DOWN, agent={"fallbacks": ["spare"]})
    first, second, third = (desk.run() for _ in range(3))
    assert {run["status"] for run in (first, second, third)} == {"SUCCEEDED"}
    assert [causes(desk, run) for run in (first, second, third)] == [["retries"], ["breaker"], ["breaker"]]
    assert len(desk.model.requests) == 5
    asked, [answered] = data(desk, first, "model.requested"), data(desk, first, "model.called")
    assert [each["model"] for each in asked] == ["default@1"] * 4 + ["spare@1"]
    assert asked[-1]["route"] == ["default@1", "spare@1"]
    assert asked[-1]["parameters"] == {"max_output_tokens": 1024, "timeout_s": 25}
    assert asked[0]["template"] == asked[-1]["template"] != ""
    assert (answered["price_version"], answered["first_token_ms"] <= answered["duration_ms"]) == ("spare@1", True)

    model = desk.applied["default"]["id"]
    status = shop.owner.get(f"/models/{model}/status")
    assert (status["breaker"], [each["version"] for each in status["agents"]]) == ("open", ["support@1"])
    page = shop.owner.browser.get(f"/models/{model}").text
    assert "2 failures in a row" in page
    assert "support@1" in page


def test_a_refusal_or_a_long_retry_after_moves_on_at_once(open_desk, spare):
    desk = open_desk(Answer(401), Answer(429, headers={"Retry-After": "3000"}), agent={"fallbacks": ["spare"]})
    assert [causes(desk, desk.run()) for _ in range(2)] == [["refused"], ["retries"]]
    assert (len(desk.model.requests), len(spare.requests)) == (2, 2)


def test_a_model_that_is_switched_off_is_never_called(shop, open_desk, spare):
    desk = open_desk(say("Hi"), agent={"fallbacks": ["spare"]})
    for name, status in (("default", "SUCCEEDED"), ("spare", "FAILED")):
        with shop.scope():
            switch_off(LanguageModel.objects.get(name=name), "Leaking", actor=shop.owner.actor)
        run = desk.run()
        assert (run["status"], causes(desk, run)) == (status, ["switched_off"])
    assert ("Leaking" in run["error"], desk.model.requests, len(spare.requests)) == (True, [], 1)


def test_retry_after_is_waited_out_in_full(open_desk):
    desk = open_desk(Answer(429, headers={"Retry-After": "120"}))
    run = desk.run()
    assert (run["status"], desk.row(run).wake_at.timestamp() > time.time() + 100) == ("RUNNING", True)


def test_an_answer_that_misses_its_schema_twice_goes_to_the_next_model(open_desk, spare):
    desk = open_desk(say("No JSON"), agent={"fallbacks": ["spare"], "output": {"type": "object", "required": ["ok"]}})
    run = desk.run()
    assert (run["output"], causes(desk, run), len(desk.model.requests)) == ({"ok": True}, ["schema"], 2)


def test_a_node_has_its_own_silence_limit_and_fallbacks(open_desk, spare, instant_retries):
    node = {"type": "llm", "timeout_s": 0.5, "model": "default", "fallbacks": ["spare"]}
    silent = lambda request: time.sleep(1) or say("Late")  # noqa: E731
    desk = open_desk(silent, Answer(400), agent={"flow": {"start": "a", "nodes": {"a": node}}})
    run = desk.run()
    assert [each["kind"] for each in data(desk, run, "model.failed")][:2] == ["transient", "configuration"]
    assert run["status"] == "SUCCEEDED"


def test_a_call_over_the_rate_parks_and_one_that_would_wait_too_long_fails(open_desk):
    desk = open_desk(say("Hi"), model={"limits": {"requests_per_minute": 1}})
    assert desk.run()["status"] == "SUCCEEDED"
    run = desk.drive(desk.run())
    assert (run["status"], [each["cause"] for each in data(desk, run, "route.waiting")]) == ("RUNNING", ["rate"])
    assert desk.row(run).wake_at.timestamp() > time.time() + 30
    assert (desk.row(run).reserved_usd, len(desk.model.requests)) == (0, 1)

    impatient = open_desk(say("Hi"), model={"limits": {"requests_per_minute": 1, "wait_s": 5}})
    run = impatient.run()
    assert (run["status"], "limits.wait_s" in run["error"], impatient.model.requests) == ("FAILED", True, [])


def test_tokens_that_a_call_did_not_use_return_to_the_allowance(open_desk):
    turns = say("a"), say("b", input_tokens=2900), say("c")
    desk = open_desk(*turns, model={"limits": {"tokens_per_minute": 3000}})
    assert [desk.run()["status"] for _ in turns] == ["SUCCEEDED", "SUCCEEDED", "RUNNING"]


def test_a_call_waits_for_a_free_slot(open_desk):
    entered, leave = threading.Event(), threading.Event()
    desk = open_desk(
        lambda request: entered.set() or (leave.wait(20) and say("Hi")), model={"limits": {"concurrency": 1}}
    )
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(desk.run)
        assert entered.wait(20)
        second = desk.run()
        leave.set()
        assert first.result()["status"] == "SUCCEEDED"
    assert [each["cause"] for each in data(desk, second, "route.waiting")] == ["concurrency"]
    time.sleep(0.8)
    assert desk.drive(second)["status"] == "SUCCEEDED"


def test_values_above_the_classification_are_masked_or_sent_elsewhere(open_desk, spare):
    words = f"Card {CARD}, mail ada@example.com"
    desk = open_desk(say("Noted"))
    assert (desk.run(words)["status"], desk.told) == ("SUCCEEDED", words)
    careful = {"classification": "confidential"}
    desk = open_desk(say("Noted"), model=careful)
    run = desk.run(words)
    assert (CARD in desk.told, "ada@example.com" in desk.told) == (False, True)
    assert data(desk, run, "model.requested")[0]["masked"] == ["card"]

    strict = open_desk(say("Noted"), model=careful | {"above_classification": "refuse"}, agent={"fallbacks": ["spare"]})
    assert causes(strict, strict.run(words)) == ["classification"]
    assert (strict.model.requests, CARD.encode() in spare.requests[0].body) == ([], True)
    assert causes(strict, strict.run("Hello")) == []


def test_thinking_goes_back_unchanged_after_an_approval(open_desk):
    thought = {"type": "thinking", "thinking": f"Cards look like {CARD}.", "signature": "c2ln"}
    use = {"type": "tool_use", "id": "t1", "name": "refund_order", "input": ASK_REFUND.calls[0][1]}
    answers = iter([message(thought, use, stop="tool_use"), message(text("Refunded."))])
    with Service(lambda request: next(answers)) as server:
        desk = open_desk(model={"provider": "anthropic", "base_url": server.url, "classification": "confidential"})
        run = desk.run()
        desk.decide(run)
        assert desk.drive(run)["output"] == {"message": "Refunded."}
    assert server.requests[1].json["messages"][1]["content"] == [thought, use]


def test_validation_names_models_that_do_not_suit_the_agent(shop):
    url = "http://127.0.0.1:9/v1"
    applied = shop.owner.apply(
        model_document(url, classification="confidential"),
        model_document(url, name="vectors", purpose="embedding", classification="restricted"),
        lookup_document(classification="restricted"),
        agent_document(tools=["lookup_order"], fallbacks=["vectors"], cache_s=60),
    )
    with shop.scope():
        problems = list(model_obstacles(AgentVersion.objects.get(pk=applied["support"]["version_id"])))
    assert [problem.field for problem in problems] == ["cache_s", "model", "fallbacks"]
    assert "lookup_order@1 handles restricted data" in problems[1].message
