import json
import threading

import pytest

from tests.desk import ORDER, agent_document
from tests.servers import Answer, say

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
    ],
)
def test_bad_code_fails_its_node_only(open_desk, source, cause):
    desk = open_desk(agent=flow(bad=code(source, timeout_s=1, on_error="good"), good=code("{'fine': True}")))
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
