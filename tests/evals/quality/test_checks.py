import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from agents.models import AgentVersion
from evals.datasets.models import Dataset
from evals.quality import tasks
from evals.quality.models import Assessment
from reins.core.db.scope import briefly, rows
from runs.engine.script import Script
from runs.models import Event, Run
from runs.rehearsals.actions import rehearse
from tests.desk import LOOK_UP
from tests.servers import say

PHONE = "13812345678"
POLITE = {"name": "polite", "forbids": "stupid"}
NODES = {
    "sort": {"type": "code", "code": "{'intent': 'refund', 'topic': 'money', 'pad': 'x ' * 600}", "next": "done"},
    "done": {"type": "end", "output": {"message": "{{ input.message }} {{ input.pin }}"}},
}
ECHO = {
    "flow": {"start": "sort", "nodes": NODES},
    "input": {
        "type": "object",
        "properties": {"message": {}, "pin": {"type": "string", "sensitive": True, "default": "none"}},
    },
}


def checks(*rules, **more):
    return {"kind": "Checks", "name": "quality", "agent": "support", "sample": 1, "rules": list(rules)} | more


def checked(shop):
    with shop.scope():
        return {str(pk) for pk in Assessment.objects.values_list("pk", flat=True)}


def test_operators_set_checks_and_mistakes_are_named(open_desk, shop):
    agent = open_desk().applied["support"]["id"]
    shop.builder.apply(checks(POLITE), expect=403)
    wrong = [{"name": "a"}, {"name": "a", "matches": "(?=x)", "node": "nope", "when": "1 +", "expect": "answer"}]
    errors = shop.operator.apply(checks(*wrong, intent="text"), expect=400)["errors"]
    fields = {f"rules[1].{name}" for name in ("name", "matches", "node", "when", "expect")}
    assert {each["field"] for each in errors} == {"intent", "rules[0]", *fields}
    assert shop.operator.apply(checks(POLITE))["quality"]["result"] == "created"
    assert shop.builder.apply(checks(POLITE))["quality"]["result"] == "unchanged"
    shop.operator.apply(checks(POLITE, name="second"), expect=400)

    page, form = f"/quality/agents/{agent}/checks", {"text": "name: quality\nsample: 0.5", "based_on": 0}
    assert "stupid" in shop.viewer.browser.get(page).text
    assert "polite" in shop.viewer.browser.get("/quality/checks").text
    assert shop.builder.browser.post(page, form).status_code == 403
    assert shop.operator.browser.post(page, form).status_code == 302
    [saved] = shop.viewer.get("/checks")["results"]
    assert saved["document"] == {"agent": "support", "sample": 0.5}
    shop.builder.call("DELETE", f"/checks/{saved['id']}", expect=403)
    shop.operator.call("DELETE", f"/checks/{saved['id']}", expect=204)


def test_rules_see_whole_outputs_but_nothing_that_is_masked(open_desk, shop):
    desk = open_desk(agent=ECHO)
    rules = [
        POLITE,
        {"name": "whole", "node": "sort", "expect": "output.pad|length == 1200 and run.status == 'SUCCEEDED'"},
        {"name": "phone", "node": "*", "forbids": PHONE[3:7]},
        {"name": "pin", "expect": "'quokka' not in text and 'quokka' not in input.pin"},
        {"name": "unmet", "when": "run.tools", "expect": "false"},
        {"name": "faulty", "node": "sort", "expect": "output.missing > 1"},
    ]
    shop.operator.apply(checks(*rules))
    fine = desk.run(input={"message": f"Call {PHONE}", "pin": "quokka"})
    assert fine["output"] == {"message": f"Call {PHONE} quokka"}
    tasks.check_runs()
    shop.operator.apply(checks(*rules, intent="nodes.sort.topic"))
    rude = desk.run(f"Stupid {PHONE}")
    tasks.check_runs()

    passed = shop.viewer.get(f"/assessments/{fine['id']}")
    assert (passed["flagged"], passed["intent"]) == (False, "refund")
    assert [(each["rule"], each["broken"]) for each in passed["findings"]] == [("faulty", False)]
    [waiting] = shop.viewer.get("/assessments?signal=waiting")["results"]
    assert (waiting["run_id"], waiting["intent"], waiting["findings"][0]["rule"]) == (rude["id"], "money", "polite")
    assert PHONE not in str(waiting)
    assert len(shop.viewer.get("/assessments?signal=unjudged")["results"]) == 2
    nodes = shop.viewer.get("/assessments/report?by=node")["results"]
    assert {each["group"]: each["flagged"]["value"] for each in nodes} == {"sort": 0, "done": 0.5}
    said = shop.builder.post(f"/runs/{fine['id']}/feedback", {"helpful": True, "comment": "It knew quokka"})
    assert "quokka" not in said["comment"]


def test_two_schedulers_check_each_sampled_run_once_and_of_rehearsals_only_shadows(open_desk, shop, monkeypatch):
    desk = open_desk(agent=ECHO)
    shop.operator.apply(checks(POLITE))
    real = {desk.run()["id"] for _ in range(6)}
    with shop.scope():
        version = AgentVersion.objects.get()
    for purpose in ("evaluation", "shadow"):
        run = rehearse(version, "dev", {"message": "Hi"}, Script(), purpose=purpose, actor=shop.builder.actor)
        desk.drive({"id": str(run.pk)})
    shop.builder.post(f"/runs/{run.pk}/feedback", {"helpful": True}, expect=409)
    judged, judge = [], tasks.judge
    monkeypatch.setattr(tasks, "judge", lambda *given: judged.append(1) or judge(*given))
    monkeypatch.setattr(tasks, "BATCH", 2)

    def scheduler(_):
        with briefly():
            tasks.check_runs()

    with ThreadPoolExecutor() as pool:
        list(pool.map(scheduler, range(2)))

    assert (checked(shop), len(judged)) == (real | {str(run.pk)}, 7)
    with shop.scope():
        lots = {each.pk: hashlib.md5(str(each.pk).encode()).hexdigest() for each in Run.objects.all()}
        assert {each.pk for each in tasks.sampled(Run.objects.all(), 0.5)} == {pk for pk in lots if lots[pk] < "8"}
        assert not tasks.sampled(Run.objects.all(), 0)


def test_an_unreadable_run_is_passed_over_and_says_so(open_desk, shop, caplog):
    desk = open_desk(agent=ECHO)
    shop.operator.apply(checks(POLITE))
    broken, rude = desk.run(), desk.run("Stupid")
    row = desk.row(broken)
    with shop.scope():
        Event.objects.create(tenant=shop.tenant, run=row, seq=row.seq + 1, type="garbled", at=row.finished_at, data={})
    tasks.check_runs()
    tasks.check_runs()
    assert shop.viewer.get(f"/assessments/{rude['id']}")["flagged"]
    [finding] = shop.viewer.get(f"/assessments/{broken['id']}")["findings"]
    assert (finding["broken"], "could not be read" in finding["error"]) == (False, True)
    assert caplog.text.count("could not be checked") == 1


def test_a_run_whose_ending_commits_late_is_not_missed(open_desk, shop, monkeypatch):
    desk = open_desk(agent=ECHO)
    shop.operator.apply(checks(POLITE))
    monkeypatch.setattr(tasks, "MARGIN", timedelta(0))
    slow, begun, go_on = desk.submit(), threading.Event(), threading.Event()

    def end_slowly():
        with briefly(), shop.scope():
            Run.objects.filter(pk=slow["id"]).update(status="CANCELLED", finished_at=rows("SELECT now()")[0][0])
            begun.set()
            go_on.wait(30)

    with ThreadPoolExecutor() as pool:
        ending = pool.submit(end_slowly)
        assert begun.wait(30)
        quick = desk.run()
        tasks.check_runs()
        before = checked(shop)
        go_on.set()
        ending.result()
    tasks.check_runs()

    assert (before, checked(shop)) == ({quick["id"]}, {quick["id"], slow["id"]})


def test_a_reviewer_sees_why_decides_and_makes_a_case_that_does_not_expect_the_fault(open_desk, shop):
    desk = open_desk(LOOK_UP, say("A <i>stupid</i> question."))
    shop.operator.apply(checks(POLITE))
    run = desk.run(f"Where is it? Call {PHONE}")
    tasks.check_runs()
    browser, path = shop.builder.browser, f"/quality/reviews/{run['id']}"
    assert path in browser.get("/quality/reviews").text
    page = browser.get(path).text
    assert all(each in page for each in ("polite", "Where is it?", "&lt;i&gt;stupid", "lookup_order"))
    assert PHONE not in page
    assert shop.user.browser.get(path).status_code == 404
    assert shop.viewer.browser.post(path, {"good": "yes"}).status_code == 403
    assert "a long note" in browser.post(path, {"good": "no", "note": "a long note" * 200}).text

    assert browser.post(path, {"good": "no", "note": "Rude"}).status_code == 302
    assert "Nothing to review" in browser.get("/quality/reviews").text
    assert browser.post(f"{path}/case").status_code == 302
    shop.builder.post(f"/assessments/{run['id']}/capture", {}, expect=201)

    with shop.scope():
        [case] = Dataset.objects.get().newest.spec.cases
    assert (case.expect.tools, "faulted" in case.tags, case.input["message"][:12]) == (None, True, "Where is it?")


def test_an_author_cannot_clear_a_run_of_their_own_version_on_trial(open_desk, shop):
    desk = open_desk(agent=ECHO)
    with shop.scope():
        version = AgentVersion.objects.get()
    run = rehearse(version, "prod", {"message": "Hi"}, Script(), purpose="shadow", actor=shop.owner.actor)
    desk.drive({"id": str(run.pk)})
    shop.owner.post(f"/runs/{run.pk}/review", {"good": False})
    shop.owner.post(f"/runs/{run.pk}/review", {"good": True}, expect=403)
    assert shop.operator.post(f"/runs/{run.pk}/review", {"good": True})["good"]
