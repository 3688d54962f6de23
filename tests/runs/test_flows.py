import json
import threading

import pytest

from reins.core.db.scope import briefly
from runs.actions import find_agent, start_run
from runs.nodes import containers
from tenants.acting import acting
from tests.desk import ORDER, agent_document
from tests.servers import Answer, say
from tests.stack import eventually

pytestmark = pytest.mark.usefixtures("instant_retries")
SECRET_INPUT = {"type": "object", "properties": {"message": {}, "phone": {"type": "string", "secret": True}}}


def flow(**nodes):
    return {"flow": {"start": next(iter(nodes)), "nodes": nodes}}


def look_up(order="A-1", **more):
    return {"type": "tool", "tool": "lookup_order", "arguments": {"order_id": order}} | more


def refund(amount=5, **more):
    return {"type": "tool", "tool": "refund_order", "arguments": {"order_id": "A-1", "amount": amount}} | more


def code(source, given=None, **more):
    return {"type": "code", "code": source, "with": given or {}} | more


def end(**output):
    return {"type": "end", "output": output}


def resume(desk, run, action="retry", **more):
    desk.cast.operator.post(f"/runs/{run['id']}/resume", {"action": action} | more)
    return desk.drive(run)


def approve(desk, run, verb="approve", **more):
    desk.decide(run, verb, index=-1, **more)
    return desk.drive(run)


def test_parallel_branches_overlap_and_join_once(open_desk):
    together = threading.Barrier(3, timeout=10)
    nodes = {name: look_up(name) for name in "abc"} | {
        "skipped": look_up("never", when="false"),
        "longer": code("{'total': total * 2}", {"total": "{{ a.total }}"}, needs=["a"]),
        "join": code(
            "{'sum': x + y}", {"x": "{{ longer.total }}", "y": "{{ b.total }}"}, needs=["longer", "b", "skipped"]
        ),
    }
    desk = open_desk(
        service=lambda request: (together.wait(), ORDER)[1],
        agent=flow(gather={"type": "parallel", "nodes": nodes, "next": "done"}, done=end(sum="{{ join.sum }}")),
    )
    run = desk.run()
    assert (run["output"], len(desk.service.requests)) == ({"sum": 240}, 3)
    assert [event.data["node"] for event in desk.events(run) if event.type == "work.started"] == ["longer", "join"]


def test_a_loop_goes_round_until_its_condition_or_its_bound(open_desk):
    states = iter(["packing", "packing", "shipped"])
    route = {"type": "branch", "cases": [{"when": "poll.status == 'shipped'", "next": "done"}], "else": "poll"}
    desk = open_desk(
        service=lambda request: {"status": next(states, "lost")},
        agent=flow(
            poll=look_up(next="route", max_visits=4, on_error="late"),
            route=route,
            done=end(ok=True),
            late=end(ok=False),
        ),
    )
    assert (desk.run()["output"], len(desk.service.requests)) == ({"ok": True}, 3)
    assert (desk.run()["output"], len(desk.service.requests)) == ({"ok": False}, 7)


def test_for_each_keeps_order_and_its_bound_on_concurrency(open_desk):
    slots, pairs = threading.BoundedSemaphore(2), threading.Barrier(2, timeout=10)

    def service(request):
        assert slots.acquire(blocking=False)
        pairs.wait()
        slots.release()
        return {"id": request.path[-1]}

    each = {"type": "for_each", "items": list("uvwxyz"), "concurrency": 2, "nodes": {"one": look_up("{{ item }}")}}
    desk = open_desk(service=service, agent=flow(each=each))
    assert [result["one"]["id"] for result in desk.run()["output"]["results"]] == list("uvwxyz")


def test_an_approval_node_does_not_replace_the_tools_own(open_desk, shop):
    confirm = {"type": "approval", "approver": "requester", "message": "Refund?", "next": "pay", "rejected": "no"}
    desk = open_desk(
        agent=flow(confirm=confirm, pay=refund(next="yes"), yes=end(paid="{{ sent.pay.amount }}"), no=end())
    )
    run = desk.run()
    assert (run["approvals"][0]["tool"], run["approvals"][0]["arguments"]) == (None, {"message": "Refund?"})
    assert approve(desk, run, by=shop.builder)["status"] == "WAITING_USER"
    assert approve(desk, run)["output"] == {"paid": 5}
    assert (approve(desk, desk.run(), "reject", by=shop.builder)["output"], len(desk.writes)) == ({}, 1)


def test_a_form_asks_a_person_for_what_is_missing(open_desk):
    form = {"type": "object", "properties": {"amount": {"type": "number"}}, "required": ["amount"]}
    desk = open_desk(agent=flow(ask={"type": "approval", "message": "How much?", "form": form}))
    run = desk.run()
    assert desk.decide(run, values={"amount": "lots"}, expect=400)["errors"][0]["field"] == "values.amount"
    assert approve(desk, run, values={"amount": 7})["output"] == {"amount": 7}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("while True: pass", "TimeoutError"),
        ("x = []\nwhile True: x.append('a' * 10**7)", "MemoryError"),
        ("open('/etc/hostname').read()", "Error"),
        ("import socket", "Error"),
        ("1 / 0", "ZeroDivisionError"),
        ("import time\nwhile True: time.sleep(2)", "TimeoutError"),
        ("x = [0]\nfor _ in range(24): x = [x, x]\nx", "larger than 1 MB"),
        ("x = []\nfor _ in range(500): x = [x]\nx", "nested"),
        ("raise ValueError('a\\x00b')", "ValueError"),
    ],
)
def test_bad_code_fails_its_node_only(open_desk, source, cause):
    seconds = 1 if cause == "TimeoutError" else 30
    desk = open_desk(agent=flow(bad=code(source, timeout_s=seconds, on_error="good"), good=code("{'fine': True}")))
    run = desk.run()
    assert run["output"] == {"fine": True}
    assert cause in next(event.data["error"] for event in desk.events(run) if event.type == "node.failed")


def test_a_dead_letter_continues_without_redoing_finished_steps(open_desk):
    answers = iter([{}, *[Answer(503)] * 4])
    desk = open_desk(service=lambda request: next(answers, ORDER), agent=flow(pay=refund(next="look"), look=look_up()))
    run = approve(desk, desk.run())
    assert (run["status"], run["dead_letter"]) == ("FAILED", True)
    assert (resume(desk, run)["output"], len(desk.writes)) == (ORDER, 1)


def test_a_continued_run_asks_again_for_the_approvals_that_its_failure_withdrew(open_desk):
    answers = iter([Answer(503)] * 4)
    both = {"type": "parallel", "nodes": {"pay": refund(), "look": look_up()}}
    desk = open_desk(service=lambda request: next(answers, ORDER), agent=flow(both=both))
    run = desk.run()
    assert (run["status"], run["approvals"][0]["status"]) == ("FAILED", "cancelled")
    resume(desk, run)
    assert (approve(desk, run)["status"], len(desk.writes)) == ("SUCCEEDED", 1)


@pytest.mark.parametrize(
    ("action", "output", "writes"),
    [("retry", {"paid": True}, 2), ("skip", {"paid": False}, 1), ("mark_done", {"paid": True}, 1)],
)
def test_a_failed_write_is_held_for_a_person(open_desk, action, output, writes):
    answers = iter([Answer(422, "Ledger closed")])
    agent = flow(pay=refund(next="yes", rejected="no"), yes=end(paid=True), no=end(paid=False))
    desk = open_desk(service=lambda request: next(answers, {}), agent=agent)
    run = approve(desk, desk.run())
    assert run["status"] == "WAITING_USER"
    assert "Ledger closed" in run["error"]
    assert (resume(desk, run, action)["output"], len(desk.writes)) == (output, writes)


def test_a_compensation_runs_only_once_a_person_confirms(open_desk):
    undo = {"tool": "refund_order", "arguments": {"order_id": "{{ pay.id }}", "amount": "{{ -sent.pay.amount }}"}}
    agent = flow(pay=refund(next="boom", compensate=undo), boom=code("1 / 0"))
    desk = open_desk(service=lambda request: {"id": "R-1"}, agent=agent)
    run = approve(desk, desk.run())
    assert (run["status"], len(desk.writes)) == ("WAITING_USER", 1)
    assert approve(desk, run)["status"] == "FAILED"
    assert desk.writes[1].json == {"order_id": "R-1", "amount": -5}


def test_a_run_that_is_out_of_budget_continues_after_a_raise(open_desk):
    desk = open_desk(say("Hi."), agent={"budget": {"run_usd": 0.001}})
    run = desk.run()
    assert run["status"] == resume(desk, run)["status"] == "BUDGET_EXHAUSTED"
    assert resume(desk, run, budget_usd=1)["status"] == "SUCCEEDED"


def test_a_secret_reaches_the_tool_that_declares_it_and_no_prompt(open_desk):
    nodes = flow(
        derive=code("{'code': secret['phone'][::-1]}", reads_secret=["phone"], next="look"),
        look=look_up("{{ secret.phone }}-{{ derive.code }}", reads_secret=["phone"], next="answer"),
        answer={"type": "llm", "message": "{{ look }} {{ input }}"},
    )
    echo = lambda request: {"path": request.path, "pretty": "+86 138-1234-5678"}  # noqa: E731
    desk = open_desk(say("."), service=echo, agent=nodes | {"input": SECRET_INPUT})
    run = desk.run(input={"message": "Hi", "phone": "13812345678"})
    assert (run["status"], desk.service.requests[0].path) == ("SUCCEEDED", "/orders/13812345678-87654321831")
    assert not any(digit in desk.told for digit in ("1234", "4321"))
    assert "87654321831" not in json.dumps([event.data for event in desk.events(run)])


def failing_once(mark, status=503, times=4):
    answers = iter([Answer(status)] * times)
    return lambda request: next(answers, ORDER) if mark in request.path else {"id": "R-1"}


def group(**nodes):
    return {"type": "parallel", "nodes": nodes}


def undo(order):
    return {"tool": "refund_order", "arguments": {"order_id": order, "amount": -5}}


def test_a_retry_does_not_bypass_the_condition_that_failed(open_desk):
    desk = open_desk(agent=flow(look=look_up(next="pay"), pay=refund(when="look.eligible", next="done"), done=end()))
    run = resume(desk, desk.run())
    assert (run["status"], run["approvals"], "look.eligible" in run["error"]) == ("WAITING_USER", [], True)


def test_a_retry_after_max_visits_grants_one_more(open_desk):
    desk = open_desk(agent=flow(poll=look_up(next="poll", max_visits=2, on_error="hold")))
    run = resume(desk, desk.run())
    assert (run["status"], len(desk.service.requests)) == ("WAITING_USER", 3)


def test_a_failure_deep_inside_ends_the_run_without_waiting_for_an_approval_beside_it(open_desk):
    desk = open_desk(service=failing_once("A-1"), agent=flow(outer=group(inner=group(pay=refund(), look=look_up()))))
    run = desk.run()
    assert (run["status"], run["dead_letter"], run["approvals"][0]["status"]) == ("FAILED", True, "cancelled")
    assert approve(desk, resume(desk, run))["status"] == "SUCCEEDED"


@pytest.mark.parametrize("answer", [{"id": "R-1"}, Answer(500)])
def test_a_write_in_flight_when_its_sibling_fails_is_settled_and_can_be_undone(open_desk, answer):
    def service(request):
        if request.json["amount"] < 0:
            return {}
        if request.json["amount"] == 1:
            return Answer(422)
        with briefly():
            eventually(lambda: "node.failed" in desk.types(run))
        return answer

    desk = open_desk(
        service=service, agent=flow(both=group(pay=refund(compensate=undo("A-1")), bad=refund(1, on_error="fail")))
    )
    run = desk.run()
    desk.decide(run, index=0)
    run = approve(desk, run)
    if isinstance(answer, Answer):
        assert (run["status"], "Outcome unknown" in run["error"]) == ("WAITING_USER", True)
        resume(desk, run, "mark_done")
    assert (approve(desk, run)["status"], desk.writes[-1].json["amount"]) == ("FAILED", -5)


def test_each_turn_of_a_loop_is_undone_with_its_own_values(open_desk):
    numbers = iter(range(9))
    agent = flow(look=look_up(next="pay", max_visits=2), pay=refund(next="look", compensate=undo("{{ look.id }}")))
    desk = open_desk(service=lambda request: {"id": f"N{next(numbers)}"}, agent=agent)
    run = desk.run()
    for _ in range(4):
        run = approve(desk, run)
    assert (run["status"], run["dead_letter"]) == ("FAILED", False)
    assert [write.json["order_id"] for write in desk.writes[2:]] == ["N2", "N0"]


def test_an_undo_is_not_caught_by_the_container_around_the_held_node(open_desk):
    inner = group(boom=code("1 / 0", on_error="hold")) | {"on_error": "done", "next": "done"}
    desk = open_desk(agent=flow(pay=refund(next="inner", compensate=undo("A-1")), inner=inner, done=end()))
    run = approve(desk, desk.run())
    desk.cast.operator.post(f"/runs/{run['id']}/resume", {"action": "mark_done"}, expect=409)
    assert (approve(desk, resume(desk, run, "compensate"))["status"], len(desk.writes)) == ("FAILED", 2)


def test_a_rejection_with_no_edge_offers_to_undo_earlier_writes(open_desk):
    ask = {"type": "approval", "message": "Ship?"}
    desk = open_desk(agent=flow(pay=refund(next="ask", compensate=undo("A-1")), ask=ask))
    run = approve(desk, approve(desk, approve(desk, desk.run()), "reject"))
    assert (run["status"], run["error_class"], len(desk.writes)) == ("FAILED", "policy", 2)


def test_a_thousand_items_are_each_visited_a_fixed_number_of_times(open_desk, monkeypatch):
    passes, run_dag = [], containers._run_dag
    monkeypatch.setattr(containers, "_run_dag", lambda *args: passes.append(1) or run_dag(*args))
    nodes = {"one": code("item", {"item": "{{ item }}"}, when="item < 20 or item.fails", on_error="skip")}
    each = {"type": "for_each", "items": list(range(1000)), "nodes": nodes, "next": "done"}
    desk = open_desk(agent=flow(each=each, done=end(last="{{ each.results[19].one }}", n="{{ each.results|length }}")))
    assert desk.run()["output"] == {"last": {"result": 19}, "n": 1000}
    assert len(passes) < 1200


def test_what_a_template_builds_is_bounded_and_storable(open_desk):
    big = code("{'text': 'a b ' * 200_000}", next="route")
    route = {"type": "branch", "cases": [{"when": "input.message == 'huge'", "next": "huge"}], "else": "nul"}
    huge, nul = end(**dict.fromkeys("abcdef", "{{ big.text }}")), end(text='{{ "a\\u0000b" }}')
    desk = open_desk(agent=flow(big=big, route=route, huge=huge, nul=nul))
    assert desk.run()["output"] == {"text": "a\ufffdb"}
    run = desk.run("huge")
    assert (run["status"], "at most 4 MB" in run["error"]) == ("FAILED", True)
    assert max(len(json.dumps(event.data)) for event in desk.events(run)) < 1000


def test_an_echoed_secret_is_withheld_from_code_that_does_not_declare_it(open_desk):
    nodes = flow(
        look=look_up("{{ secret.phone }}", reads_secret=["phone"], next="mirror"),
        mirror=code("path[::-1]", {"path": "{{ look.path }}"}),
    )
    desk = open_desk(service=lambda request: {"path": request.path}, agent=nodes | {"input": SECRET_INPUT})
    assert desk.run(input={"phone": "13812345678"})["output"] == {"result": "********/sredro/"}


def test_a_called_agent_gets_a_secret_only_in_a_secret_field(open_desk, shop):
    desk = open_desk(say("."), service=lambda request: {"path": request.path})
    look = look_up("{{ secret.phone }}", reads_secret=["phone"], next="ask")
    helper = flow(look=look, ask={"type": "llm"})
    given = {"message": "{{ look.path }}", "phone": "{{ secret.phone }}"}
    caller = flow(look=look, ask={"type": "agent", "agent": "helper", "with": given, "reads_secret": ["phone"]})
    applied = shop.builder.apply(
        agent_document(name="helper", input=SECRET_INPUT, **helper), agent_document(input=SECRET_INPUT, **caller)
    )
    shop.builder.post(f"/versions/{applied['support']['version_id']}/deploy", {"environment": "dev"})
    desk.run(input={"phone": "opensesame"})
    desk.drive(shop.builder.get("/runs")["results"][0])
    assert [request.path for request in desk.service.requests] == ["/orders/opensesame"] * 2
    assert desk.told == "/orders/********"


def test_a_new_message_interrupts_a_run_but_not_its_approval_or_unknown_outcome(open_desk, shop):
    desk = open_desk(service=lambda request: Answer(500), agent=flow(pay=refund()))
    unknown = approve(desk, desk.run())
    same = {"conversation_id": unknown["conversation_id"]}
    asking, working, elsewhere = desk.run(**same), desk.submit(**same), desk.submit()
    actor, agent = shop.builder.actor, desk.row(unknown).agent_id
    with acting(actor):
        start_run(find_agent(str(agent), actor), "dev", {"message": "No, wait"}, **same, interrupt=True, actor=actor)
    states = [desk.get(run)["status"] for run in (unknown, asking, working, elsewhere)]
    assert states == ["WAITING_USER", "WAITING_USER", "CANCELLED", "QUEUED"]


def with_helper(open_desk, shop, *turns, helper):
    desk = open_desk(*turns)
    caller = flow(ask={"type": "agent", "agent": "helper", "with": {"message": "Go"}})
    applied = shop.builder.apply(agent_document(name="helper", **helper), agent_document(**caller))
    shop.builder.post(f"/versions/{applied['support']['version_id']}/deploy", {"environment": "dev"})
    run = desk.run()
    [child] = [each for each in shop.builder.get("/runs")["results"] if each["parent_id"] == run["id"]]
    return desk, run, child


def test_a_called_agent_runs_for_the_same_person_and_its_cost_is_the_callers(open_desk, shop):
    desk, run, child = with_helper(open_desk, shop, say("Done."), helper={})
    assert (run["status"], desk.row(run).lease_until, child["requester"]) == ("WAITING_TOOL", None, "builder")
    desk.drive(child)
    run = desk.drive(run)
    assert (run["output"], run["cost_usd"], desk.row(run).reserved_usd) == ({"message": "Done."}, 0.00018, 0)


def test_a_called_agents_approval_shows_on_its_caller_and_a_cancel_reaches_it(open_desk, shop):
    desk, run, child = with_helper(open_desk, shop, helper=flow(pay=refund()))
    desk.drive(child)
    assert desk.get(run)["approvals"][0]["tool"] == "refund_order"
    shop.builder.post(f"/runs/{run['id']}/cancel")
    assert desk.get(child)["status"] == "CANCELLED"
    for each in (run, child, run):
        desk.drive(each)
    assert (desk.types(run)[-1], desk.writes) == ("run.cancelled", [])
