import json

from agents.models import AgentVersion
from runs.engine import store
from runs.engine.driver import Driver, drive
from runs.engine.script import Answer, Given, Script
from runs.models import Approval, Run
from runs.rehearsals.actions import rehearse
from runs.rehearsals.models import rehearsed
from tenants.audit.models import Entry
from tenants.budgets.models import Line, Reservation
from tests.desk import ASK_REFUND, LOOK_UP, ORDER, agent_document
from tests.runs.test_flows import code, end, flow, look_up, refund
from tests.servers import say

PHONE = "+1 415 555 2671"


def finish(desk):
    """Do the workers' job for every run of the tenant that is due."""
    for _ in range(10):
        with desk.cast.scope():
            due = list(Run.objects.exclude(wake_at=None).values_list("pk", flat=True))
        if not due:
            return
        for pk in due:
            drive(desk.cast.tenant.pk, pk)


def replay(desk, run, *, by=None, **body):
    by = by or desk.cast.builder
    started = by.post(f"/runs/{run['id']}/replay", body, expect=202)
    finish(desk)
    return by.get(f"/rehearsals/{started['id']}")


def drill(desk, node, fault, **body):
    body = {"input": {"message": "Hi"}, "node": node, "fault": fault} | body
    started = desk.cast.builder.post(f"/versions/{desk.applied['support']['version_id']}/drill", body, expect=202)
    finish(desk)
    return desk.cast.builder.get(f"/rehearsals/{started['id']}")["verdict"]["outcome"]


def draft(desk, **changes):
    return desk.cast.builder.apply(agent_document(**changes))["support"]["version_id"]


def traces_left(desk):
    with desk.cast.scope():
        counts = [Approval.objects.count(), Entry.objects.filter(action__startswith="write.").count()]
        counts += [Line.objects.count(), Reservation.objects.count()]
    return [len(desk.model.requests), len(desk.service.requests), *counts]


def refunded(desk):
    run = desk.run()
    desk.decide(run)
    return desk.drive(run)


def test_a_replay_repeats_a_run_for_free_and_touches_nothing(open_desk, shop, monkeypatch):
    desk = open_desk(LOOK_UP, ASK_REFUND, say("Refunded."), refund={"unique_by": ["order_id"]})
    run = refunded(desk)
    before = traces_left(desk)
    shop.viewer.post(f"/runs/{run['id']}/replay", {}, expect=403)
    found = replay(desk, run)
    assert found["verdict"]["outcome"] == "same"
    again = desk.get(found)
    assert (again["output"], again["cost_usd"], again["tokens"]) == (run["output"], 0, 0)
    assert traces_left(desk) == before
    calls = [each["rehearsed"] for each in found["steps"] if each["rehearsed"]["how"]]
    assert [(each["how"], bool(each["fetched_at"])) for each in calls] == [("recorded", True)] * 5
    assert "The same as the original" in shop.builder.browser.get(f"/rehearsals/{found['id']}").text
    with shop.scope():
        assert [str(each.pk) for each in Run.objects.exclude(rehearsed())] == [run["id"]]

    # Every step is taken from a fresh fold, as after a crash.
    step = Driver._step

    def forgetful(driver):
        claim = store.claim(driver.run.tenant_id, driver.run.id, held=driver.run.fence)
        driver._read(claim, claim.decoded())
        return step(driver)

    monkeypatch.setattr(Driver, "_step", forgetful)
    assert (replay(desk, run)["verdict"]["outcome"], traces_left(desk)) == ("same", before)


def test_a_changed_prompt_stops_a_replay_unless_it_starts_later_or_may_go_live(open_desk, shop):
    desk = open_desk(LOOK_UP, ASK_REFUND, say("Refunded."), ASK_REFUND, say("Done, curtly."))
    run = refunded(desk)
    curt = draft(desk, prompt="Be curt.")
    stopped = replay(desk, run, version_id=curt)
    assert (stopped["verdict"]["difference"], stopped["status"], len(desk.model.requests)) == ("prompt", "FAILED", 3)
    assert "Be curt." in shop.builder.browser.get(f"/rehearsals/{stopped['id']}").text

    last_turn = [event.seq for event in desk.events(run) if event.type == "model.requested"][-1]
    late = replay(desk, run, version_id=curt, from_seq=last_turn)
    assert [each["original"]["seq"] for each in late["steps"] if (each["rehearsed"] or {}).get("diverged")] == [
        last_turn
    ]

    live = desk.get(replay(desk, run, version_id=curt, on_divergence="live"))
    assert (live["output"], len(desk.writes), live["approvals"]) == ({"message": "Done, curtly."}, 1, [])
    assert live["cost_usd"] > 0


def test_a_replay_names_each_kind_of_difference(open_desk):
    def nodes(order="A-1", limit=50, said="big", first=None):
        route = {"type": "branch", "cases": [{"when": f"find.total > {limit}", "next": "big"}], "else": "small"}
        return flow(
            find=first or look_up(order, next="route"), route=route, big=end(size=said), small=end(size="small")
        )

    desk = open_desk(agent=nodes())
    run = desk.run()
    changes = {
        "arguments": nodes(order="B-2"),
        "route": nodes(limit=500),
        "output": nodes(said="large"),
        "call": nodes(first=refund(next="route")),
    }
    for difference, change in changes.items():
        assert replay(desk, run, version_id=draft(desk, **change))["verdict"]["difference"] == difference
    assert len(desk.service.requests) == 1


def test_replaying_shows_nothing_of_another_person_unmasked(open_desk, shop):
    def nodes(source):
        copy = code(source, {"said": "{{ input.message }}", "found": "{{ find.phone }}"})
        return flow(find=look_up(next="copy"), copy=copy)

    desk = open_desk(service=lambda request: {"phone": PHONE}, agent=nodes("{'both': said + found}"))
    run = desk.run(f"Call {PHONE}", by=shop.owner)
    exact = replay(desk, run)
    assert exact["verdict"]["outcome"] == "same"
    assert "555 2671" not in json.dumps([exact, desk.get(exact)])
    assert PHONE in desk.get(exact, shop.owner)["output"]["both"]

    spy = draft(desk, **nodes("{'both': '|'.join(list(said + found))}"))
    for by, sees in ((shop.builder, False), (shop.owner, True)):
        output = desk.get(replay(desk, run, by=by, version_id=spy, on_divergence="live"), by)["output"]
        assert ("415 555" in output["both"].replace("|", "")) == sees


def test_a_purged_run_says_that_it_cannot_be_replayed(open_desk, shop, monkeypatch):
    desk = open_desk(say("Hello."))
    run = desk.run(by=shop.owner, end_user="ann")
    assert "Replay this run" in shop.builder.browser.get(f"/runs/{run['id']}/replay").text
    form = {"version": run["agent_version_id"], "from_seq": 0, "on_divergence": "stop"}
    assert shop.builder.browser.post(f"/runs/{run['id']}/replay", form).url.startswith("/rehearsals/")
    finish(desk)
    assert shop.owner.post("/erasures", {"end_user": "ann", "reason": "She asked."})["runs"] == 2
    assert "cannot be replayed" in shop.builder.post(f"/runs/{run['id']}/replay", {}, expect=409)["detail"]
    assert "cannot be replayed" in shop.builder.browser.get(f"/runs/{run['id']}/replay").text


def test_called_agents_are_replayed_and_rehearsed_too(open_desk, shop):
    desk = open_desk(agent=flow(pay=refund()))
    boss = shop.owner.apply(agent_document(name="boss", **flow(hand={"type": "agent", "agent": "support"})))["boss"]
    shop.owner.post(f"/versions/{boss['version_id']}/deploy", {"environment": "dev"})
    run = desk.submit(agent="boss")
    finish(desk)
    desk.decide(run)
    finish(desk)
    before = traces_left(desk)
    found = replay(desk, run)
    assert (found["verdict"]["outcome"], desk.get(found)["output"], traces_left(desk)) == ("same", ORDER, before)


def test_a_script_gives_results_and_answers_and_never_sends_a_write(open_desk, shop):
    receipt = {"type": "object", "properties": {"state": {"enum": ["paid"]}}}
    desk = open_desk(refund={"output": receipt})
    nodes = flow(
        find=look_up(next="pay", on_error="lost"),
        pay=refund(next="yes", rejected="no"),
        yes=end(found="{{ find.status }}", paid="{{ pay.state }}"),
        no=end(paid="no"),
        lost=end(found="nothing"),
    )
    with shop.scope():
        version = AgentVersion.objects.get(pk=draft(desk, **nodes))

    def output(**script):
        run = rehearse(
            version, "test", {"message": "Hi"}, Script(**script), purpose="evaluation", actor=shop.builder.actor
        )
        finish(desk)
        return desk.get({"id": run.pk})["output"]

    given = [Given("lookup_order", {"status": "other"}, {"order_id": "B"}), Given("lookup_order", {"status": "lost"})]
    assert output(results=given) == {"found": "lost", "paid": "paid"}
    assert output(results=given, answers=[Answer("refund_order", approve=False)]) == {"paid": "no"}
    assert (output(), desk.service.requests) == ({"found": "nothing"}, [])
    assert (output(reads="live")["found"], len(desk.service.requests), desk.writes) == ("shipped", 1, [])
    assert shop.operator.get("/approvals")["results"] == []


def test_a_drill_says_whether_the_fallback_worked(open_desk, shop):
    nodes = flow(
        find=look_up(next="ask", on_error="sorry"),
        ask={"type": "llm", "prompt": "Answer.", "next": "pay"},
        pay=refund(next="done"),
        done=end(ok=True),
        sorry=code("{'ok': False}"),
    )
    desk = open_desk(say("Fine."), agent=nodes)
    assert drill(desk, "find", "timeout") == "fell_back"
    assert drill(desk, "find", "failure", always=False) == "retried"
    assert drill(desk, "find", "garbage") == "unnoticed"
    assert drill(desk, "ask", "failure") == "failed"
    assert drill(desk, "pay", "timeout") == "held"
    assert drill(desk, "sorry", "failure") == "not_reached"
    with shop.scope():
        assert not Run.objects.filter(dead_letter=True).exists()
        assert not Run.objects.filter(finished_at=None).exists()
    assert desk.writes == []

    path, body = (
        f"/versions/{desk.applied['support']['version_id']}/drill",
        {"input": {"message": "Hi"}, "fault": "timeout"},
    )
    shop.operator.post(path, body | {"node": "find"}, expect=403)
    assert "find, ask" in shop.builder.post(path, body | {"node": "done"}, expect=400)["detail"]
    assert (
        "dev or test" in shop.builder.post(path, body | {"node": "find", "environment": "prod"}, expect=400)["detail"]
    )
    assert "Fault drill" in shop.builder.browser.get(path).text
    form = {"target": "find", "fault": "timeout", "always": "on", "environment": "dev", "input": "message: Hi"}
    page = shop.builder.browser.post(path, form).url
    finish(desk)
    assert "The fallback worked" in shop.builder.browser.get(page).text
    assert page in shop.builder.browser.get("/rehearsals").text
