from decimal import Decimal

from reins.core import valkey
from reins.core.db.scope import rows
from tests.desk import LOOK_UP
from tests.runs.test_routes import data
from tests.servers import Answer, call, say


def saved(desk, run):
    return {kind: Decimal(usd) for kind, usd in data(desk, run, "model.called")[-1].get("saved_usd", {}).items()}


def converse(desk, count):
    runs = [desk.run("Question 0 " + "x" * 150)]
    for number in range(1, count):
        runs.append(desk.run(f"Question {number} " + "x" * 150, conversation_id=runs[0]["conversation_id"]))
    return runs


def is_summary(request):
    return request.json["messages"][0]["content"].startswith("Sum up")


def test_the_window_records_what_it_left_out(open_desk):
    desk = open_desk(say("Fine"), agent={"history_tokens": 70})
    runs = converse(desk, 3)
    assert [set(saved(desk, run)) for run in runs] == [set(), set(), {"history"}]
    assert b"Question 0" not in desk.model.requests[-1].body


def test_a_summary_is_costed_once_and_reused(open_desk):
    answer = lambda request: say("They asked about tea." if is_summary(request) else "Fine")  # noqa: E731
    desk = open_desk(answer, agent={"history_tokens": 200, "summarize_history": True})
    runs = converse(desk, 6)
    [request] = filter(is_summary, desk.model.requests)
    assert b"Question 0" in request.body
    assert [Decimal(str(run["cost_usd"])) / Decimal("0.00018") for run in runs] == [1, 1, 1, 1, 2, 1]
    assert {run["output"]["message"] for run in runs} == {"Fine"}
    last = desk.model.requests[-1].body
    assert [words in last for words in (b"about tea", b"Question 2", b"Question 3")] == [True, False, True]
    assert set(saved(desk, runs[-1])) == {"summary"}
    assert not any("about tea" in str(event.data) for event in desk.events(runs[4]))


def test_a_run_goes_on_without_a_summary_that_failed(open_desk):
    answer = lambda request: Answer(503) if is_summary(request) else say("Fine")  # noqa: E731
    desk = open_desk(answer, agent={"history_tokens": 10, "summarize_history": True})
    assert (converse(desk, 2)[-1]["status"], len(desk.model.requests)) == ("SUCCEEDED", 3)


def test_a_cached_prefix_records_its_discount(open_desk):
    usage = {"prompt_tokens": 2000, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": 1000}}
    answer = {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}], "usage": usage}
    desk = open_desk(answer, model={"price": {"input": 1, "output": 4, "cached_input": "0.1"}})
    assert saved(desk, desk.run()) == {"prefix": Decimal("0.0009")}


def test_an_answer_is_reused_only_for_the_same_person_and_prompt(shop, open_desk):
    desk = open_desk(*(say(f"Answer {n}") for n in range(4)), model={"temperature": 0}, agent={"cache_s": 60})
    runs = [desk.run(), desk.run(), desk.run("Other"), desk.run(by=shop.owner)]
    assert [run["output"]["message"] for run in runs] == ["Answer 0", "Answer 0", "Answer 1", "Answer 2"]
    assert (Decimal(runs[1]["cost_usd"]), saved(desk, runs[1])) == (0, {"cache": Decimal("0.00018")})
    keys = valkey.client().keys(valkey.name(shop.tenant.pk, "answer", "*"))
    assert [(b"Answer" in valkey.client().get(key), 0 < valkey.client().ttl(key) <= 60) for key in keys] == [
        (False, True)
    ] * 3


def test_a_loop_is_stopped_only_while_its_result_stays_the_same(open_desk):
    desk = open_desk(LOOK_UP)
    run = desk.run()
    assert (run["status"], "A loop was stopped" in run["error"], len(desk.service.requests)) == ("FAILED", True, 3)
    assert saved(desk, run) == {"loop": 4 * Decimal("0.00018")}

    progress = iter(range(9))
    polling = open_desk(*[LOOK_UP] * 5, say("Done"), service=lambda request: {"done": next(progress)})
    assert polling.run()["status"] == "SUCCEEDED"


def test_fifty_turns_with_kilobyte_results_store_under_200_kb(shop, open_desk):
    turns = [call(("lookup_order", {"order_id": f"A-{number}"})) for number in range(49)]
    desk = open_desk(*turns, say("Done"), service=lambda request: {"text": "word " * 200}, agent={"max_turns": 50})
    run = desk.run()
    with shop.scope():
        sql = "SELECT sum(pg_column_size(each.*)) FROM {} each WHERE run_id = %s"
        sizes = [rows(sql.format(table), [run["id"]])[0][0] for table in ("runs_event", "runs_original")]
    print("SIZE", sizes)
    assert (run["status"], sum(sizes) < 200_000) == ("SUCCEEDED", True)
