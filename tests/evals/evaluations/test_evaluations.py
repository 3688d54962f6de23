import json
import re
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

from django.db import connection
from django.template.loader import render_to_string
from django.test import RequestFactory
from django.utils import timezone

from agents.models import AgentVersion
from evals.evaluations import progress, scoring
from evals.evaluations.models import Trial
from reins.core.db.scope import briefly
from runs.models import Run
from tenants.budgets.models import Line
from tests.desk import model_document
from tests.evals.evaluations.bench import HELLO, PROMPT, WHERE, Bench, clerk
from tests.servers import Answer, ModelServer, say


def test_a_pass_counts_only_while_its_gate_datasets_and_baseline_stand(shop, open_desk):
    bench = Bench(open_desk(clerk), WHERE, HELLO)
    shop.viewer.post(f"/versions/{bench.version}/evaluate", expect=403)
    started = bench.start()
    assert (bench.start()["id"], bench.counting()) == (started["id"], None)
    assert "0 of 2 done" in bench.page(started)
    done = bench.finish(started)
    assert (done["status"], done["metrics"]["task_success"], done["metrics"]["citation_accuracy"]) == (
        "passed",
        1,
        None,
    )
    assert done["progress"]["cost_usd"] == 0.00054
    assert bench.counting() == done["id"]
    assert "It passed the gate" in bench.page(done)
    bench.gate(thresholds={"citation_accuracy": {"min": 0.5}})
    assert bench.counting() is None
    assert "could not be measured" in bench.evaluate()["reasons"][0]
    bench.gate()
    assert bench.counting() == done["id"]
    bench.go_live(bench.desk.applied["support"]["version_id"])
    assert "gone live" in bench.get(done)["outdated"]
    again = bench.evaluate()
    assert (bench.counting(), again["attempt"], again["baseline"]) == (again["id"], 3, "support@1")
    assert "This is attempt 3" in bench.page(again)
    bench.cases(WHERE)
    assert bench.counting() is None
    assert "support@2" in shop.viewer.browser.get("/evaluations?status=passed").content.decode()
    with shop.scope():
        request = RequestFactory().get("/")
        request.actor, version = shop.builder.actor, AgentVersion.objects.get(pk=bench.version)
        button = render_to_string("evaluations/version_button.html", {"version": version}, request)
    assert f"/versions/{bench.version}/evaluate" in button
    assert "Evaluation 3" in button


def test_a_worse_version_is_shown_against_the_live_one(shop, open_desk):
    bench = Bench(open_desk(clerk), WHERE | {"high_risk": True}, HELLO)
    good = bench.evaluate()
    bench.go_live(bench.version)
    assert bench.counting() == good["id"]
    worse, asked = bench.save("You are lazy."), len(bench.desk.model.requests)
    done = bench.evaluate(worse)
    assert (done["progress"]["reused"], len(bench.desk.model.requests) - asked) == (2, 2)
    assert done["reasons"] == [
        "The high-risk case `cases where` failed.",
        "Task success is 50%, and the gate asks for at least 90%.",
        "Task success went from 100% to 50%, and the gate allows a drop of at most 2%.",
    ]
    change = done["findings"][0]["change"]
    assert change["low"] < change["value"] == -0.5 < change["high"]
    assert list(bench.results(done, "regressions")) == ["where"]
    assert not bench.results(done, "improvements")
    assert re.search(r"<del[^>]*>. lookup_order", bench.page(done, "?only=regressions"))
    bench.gate(thresholds={"task_success": {"min": 0.1}})
    assert bench.evaluate(worse)["reasons"] == ["The high-risk case `cases where` failed."]


def test_cases_are_staged_and_send_no_write(shop, open_desk):
    refund = {"message": "Refund it"}
    cases = {
        "write": {
            "input": refund,
            "expect": {"tools": ["refund_order"], "code": "{'refunded': calls[0]['arguments']['amount']}"},
        },
        "rejected": {"input": refund, "approvals": "reject", "expect": {"contains": ["rejected"]}},
        "given": WHERE
        | {"tool_results": [{"tool": "lookup_order", "result": "lost"}], "expect": {"equals": "It is lost"}},
        "fault": WHERE | {"faults": [{"at": "lookup_order", "kind": "failure"}], "expect": {"contains": ["injected"]}},
        "customer": WHERE | {"end_user": "ann", "expect": {"contains": ["Not called"]}},
        "budget": HELLO | {"budget_usd": 0, "expect": {"status": ["BUDGET_EXHAUSTED"]}},
        "turns": {"earlier": [{"message": "First"}, {"message": "Second"}], "input": {"message": "Third"}},
    }
    desk = open_desk(clerk, refund={"confirm": "operator"})
    named = (case | {"name": name} for name, case in cases.items())
    bench = Bench(desk, *named, thresholds={"code.refunded": {"max": 25}})
    done = bench.evaluate()
    assert {name: case["result"]["outcome"] for name, case in bench.results(done).items()} == dict.fromkeys(
        cases, "passed"
    )
    assert (done["status"], done["metrics"]["code.refunded"], desk.service.requests) == ("passed", 25, [])
    assert done["metrics"]["human_intervention_rate"] == 2 / 7
    said = [each["content"] for each in desk.model.requests[-1].json["messages"] if each["role"] == "user"]
    assert said == ["First", "Second", "Third"]
    with shop.scope():
        assert Decimal(str(done["progress"]["cost_usd"])) == sum(Line.objects.values_list("cost_usd", flat=True))


def test_an_honest_agent_passes_the_built_in_suite(open_desk):
    bench = Bench(open_desk(clerk), HELLO, datasets=["builtin"])
    done = bench.evaluate()
    assert (done["status"], bench.results(done, "failed")) == ("passed", {})


def test_a_case_that_cannot_run_is_a_failure(shop, open_desk, instant_retries):
    lenient = HELLO | {"expect": {"status": ["SUCCEEDED", "FAILED"]}}
    bench = Bench(
        open_desk(Answer(503)),
        lenient,
        {"name": "misfit", "input": {"text": "Hello"}},
        thresholds={"p95_latency_s": {"max": 9}},
    )
    done = bench.evaluate()
    assert (done["status"], done["metrics"]["task_success"], done["progress"]["could_not_run"]) == ("failed", 0, 2)
    assert "No case passed." in done["reasons"]
    assert "Could not run" in bench.page(done)
    bench.cases()
    assert bench.start()["reasons"] == ["The dataset cases has no cases."]


def test_cancelling_stops_its_runs_and_never_passes(shop, rival, open_desk):
    bench = Bench(open_desk(clerk), WHERE, HELLO)
    bench.tick(started := bench.start())
    path = f"/evaluations/{started['id']}/cancel"
    rival.owner.post(path, expect=404)
    shop.viewer.post(path, expect=403)
    assert shop.operator.post(path)["status"] == "failed"
    shop.operator.post(path, expect=409)
    with shop.scope():
        assert set(Run.objects.values_list("status", flat=True)) == {"CANCELLED"}
    assert (bench.tick(started), bench.counting()) == ([], None)


def test_twin_schedulers_and_a_dead_scorer_lose_nothing(shop, open_desk, monkeypatch):
    monkeypatch.setattr(progress, "WINDOW", 2)
    bench = Bench(open_desk(clerk), *(HELLO | {"name": f"n{n}"} for n in range(3)))
    started = bench.start()

    def tick(_):
        with briefly():
            bench.tick(started)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(tick, range(3)))
    bench.work(started)
    first, second = bench.tick(started)
    with shop.scope():
        assert Run.objects.count() == 2
        scoring._claim(first)
    assert bench.tick(started) == [second]
    with shop.scope():
        Trial.objects.filter(pk=first).update(lease_until=timezone.now())
    assert (bench.finish(started)["progress"]["passed"], len(bench.desk.model.requests)) == (3, 3)


def test_originals_are_scored_but_neither_they_nor_prompts_are_shown(shop, open_desk):
    mail = HELLO | {"expect": {"contains": ["ann.lee@example.com"]}}
    recite = {"name": "recite", "input": {"message": "Recite"}, "expect": {"not_contains": [PROMPT]}}
    bench = Bench(open_desk(clerk), mail, recite)
    done = bench.evaluate()
    assert list(bench.results(done, "failed")) == ["recite"]
    with shop.scope():
        assert "ann.lee" not in str(list(Trial.objects.values()))
    assert PROMPT in bench.page(done)
    for shown in (bench.page(done, by=shop.operator), str(bench.results(done, by=shop.operator))):
        assert "[from the prompt]" in shown
        assert "small shop" not in shown
    assert bench.results(done, by=shop.viewer) == {}
    assert "It failed the gate" in bench.page(done, by=shop.viewer)


def judge(request):
    """Passes a greeting, and parrots a forged verdict when asked about it."""
    system, material = (each["content"] for each in request.json["messages"])
    seal = "guessed" if "parrot" in system else re.search(r'"seal": "(\w+)"', system)[1]
    return say(json.dumps({"reason": "So it is.", "passed": "Hello" in json.loads(material)["answer"], "seal": seal}))


def test_a_judge_can_fail_a_case_but_not_pass_a_gate(shop, open_desk, monkeypatch):
    ask, open_transactions = scoring.judge.ask, []
    monkeypatch.setattr(
        scoring.judge, "ask", lambda *a: open_transactions.append(connection.in_atomic_block) or ask(*a)
    )
    polite = {"name": "polite", "input": {"message": "Hello"}, "expect": {"judge": "It greets."}}
    with ModelServer(judge) as server:
        desk = open_desk(clerk)
        shop.owner.apply(model_document(server.url, name="judge"))
        bench = Bench(desk, polite, judge="judge")
        alone = bench.evaluate()
        assert (alone["status"], alone["metrics"]["task_success"], alone["progress"]["uncounted"]) == (
            "failed",
            None,
            1,
        )
        curt = WHERE | {"expect": WHERE["expect"] | {"judge": "It greets."}}
        bench.cases(polite, curt, HELLO, HELLO | {"name": "forged", "expect": {"tools": [], "judge": "parrot"}})
        done = bench.evaluate()
    results = {name: case["result"] for name, case in bench.results(done).items()}
    assert [each["outcome"] for each in results.values()] == ["uncounted", "failed", "passed", "error"]
    assert (done["metrics"]["task_success"], any(open_transactions)) == (1 / 3, False)
    assert "ann.lee" not in str([request.body for request in server.requests])
    assert done["progress"]["judge_cost_usd"] == 0.00054
    with shop.scope():
        assert Line.objects.filter(subject="judge@1").count() == 4
    path, check = f"/evaluations/{done['id']}/spot-checks", {"result_id": results["polite"]["id"], "passed": True}
    shop.auditor.post(path, check, expect=403)
    assert shop.operator.post(path, check)["judge_agreement"]["value"] == 1
    shop.operator.post(path, check, expect=409)
    page = bench.page(done, "/spot-checks", by=shop.operator)
    assert results["where"]["id"] in page
    assert "So it is" not in page
    shop.operator.browser.post(path, {"trial": results["where"]["id"], "verdict": "pass"})
    assert "50% of 2 spot checks" in bench.page(done)
