import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.desk import ASK_REFUND, LOOK_UP, ORDER
from tests.servers import say
from tests.stack import eventually


def throw(cast, kind, name=""):
    return cast.operator.post("/switches", {"kind": kind, "name": name, "reason": "Incident 7"}, expect=201)


def lift(cast, switch):
    cast.operator.call("DELETE", f"/switches/{switch['id']}", expect=204)


def test_an_approved_call_does_not_start_once_its_tool_or_version_is_off(shop, open_desk):
    desk = open_desk(*[ASK_REFUND, say("Done")] * 3)
    for kind, name in (("tool", "refund_order"), ("tool_version", "refund_order@1")):
        run = desk.run()
        desk.decide(run)
        switch = throw(shop, kind, name)
        desk.drive(run)
        assert (desk.writes, "is disabled: Incident 7" in desk.told) == ([], True)
        lift(shop, switch)
    run = desk.run()
    desk.decide(run)
    desk.drive(run)
    assert len(desk.writes) == 1


def test_an_agent_or_tenant_switch_refuses_new_runs_and_the_stopped_ones_continue_later(shop, open_desk):
    desk = open_desk(*[ASK_REFUND, say("Done")] * 3)
    for done, (kind, name) in enumerate((("agent", "support"), ("agent_version", "support@1"), ("tenant", ""))):
        run = desk.run()
        desk.decide(run)
        switch = throw(shop, kind, name)
        assert "Incident 7" in desk.submit(expect=409)["detail"]
        assert (desk.drive(run)["status"], len(desk.writes)) == ("FAILED", done)
        assert ("Every agent is switched off" in shop.builder.browser.get("/agents").text) == (kind == "tenant")
        lift(shop, switch)
        shop.operator.post(f"/runs/{run['id']}/resume", {"action": "retry"})
        assert (desk.drive(run)["status"], len(desk.writes)) == ("SUCCEEDED", done + 1)


def test_only_an_operator_switches_a_model_off_and_it_is_then_not_called(shop, rival, open_desk):
    desk = open_desk(say("Hello"))
    form = {"kind": "model", "name": "default", "reason": "Leaks <b>"}
    shop.builder.post("/switches", form, expect=403)
    rival.operator.post("/switches", form, expect=404)
    shop.operator.post("/switches", form | {"kind": "tool_version"}, expect=400)
    assert "Leaks &lt;b&gt;" in shop.operator.browser.post("/switches", form, follow=True).text
    assert desk.run()["status"] != "SUCCEEDED"
    assert desk.model.requests == []
    [switch] = shop.viewer.get("/switches")["results"]
    assert shop.builder.browser.post(f"/switches/{switch['id']}/lift").status_code == 403
    shop.operator.browser.post(f"/switches/{switch['id']}/lift")
    assert desk.run()["status"] == "SUCCEEDED"


def seconds_to_abort(cast, desk, kind, name):
    """From the switch's answer until the driver has given up a call that would never return."""
    seen = len(desk.service.requests)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(desk.drive, desk.submit())
        eventually(lambda: len(desk.service.requests) > seen, 20)
        switch = throw(cast, kind, name)
        began = time.monotonic()
        run = running.result(30)
    seconds = time.monotonic() - began
    lift(cast, switch)
    return run, seconds


def test_a_hanging_call_is_aborted_and_not_sent_again(shop, open_desk):
    released = threading.Event()
    desk = open_desk(LOOK_UP, say("Sorry"), service=lambda _: released.wait(60) and ORDER, lookup={"timeout_s": 600})
    try:
        run, _seconds = seconds_to_abort(shop, desk, "tenant", "")
    finally:
        released.set()
    assert (run["status"], len(desk.service.requests)) == ("FAILED", 1)
