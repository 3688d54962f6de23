import json

import pytest

from tenants.audit.models import Entry
from tests.desk import ASK_REFUND, REFUND, agent_document, model_document, refund_document
from tests.servers import ModelServer, Service, call, say


def test_a_write_waits_and_then_runs_once_with_the_stored_arguments(open_desk):
    desk = open_desk(ASK_REFUND, say("Refunded."))
    run = desk.drive(desk.run())
    [approval] = run["approvals"]
    assert (run["status"], desk.writes) == ("WAITING_USER", [])
    assert (approval["tool"], approval["arguments"], approval["status"]) == ("refund_order", REFUND, "pending")
    assert (desk.row(run).lease_until, desk.row(run).wake_at) == (None, None)

    assert desk.decide(run)["approvals"][0]["status"] == "approved"
    run = desk.drive(desk.drive(run))
    assert (run["status"], [write.json for write in desk.writes]) == ("SUCCEEDED", [REFUND])
    assert desk.types(run)[4:8] == ["approval.requested", "approval.granted", "tool.started", "tool.completed"]


def test_an_executed_write_leaves_a_receipt(open_desk, shop):
    desk = open_desk(call(("lookup_order", {"order_id": "A-1042"})), ASK_REFUND, say("Refunded."))
    run = desk.run("Refund me, and call 13812345678")
    desk.decide(run)
    desk.drive(run)
    with shop.scope():
        receipt = Entry.objects.get(action="write.executed")
    assert (receipt.actor_id, str(receipt.subject_id)) == (shop.builder.member.pk, run["id"])
    details = receipt.details
    assert (details["approvers"], details["arguments"], details["result"]["status"]) == (["operator"], REFUND, 200)
    assert details["message"] == "Refund me, and call 138****5678"
    assert [each["tool"] for each in details["evidence"]] == ["lookup_order@1"]


def test_a_decision_needs_the_exact_hash_and_counts_once(open_desk):
    desk = open_desk(ASK_REFUND, say("."))
    run = desk.run()
    desk.decide(run, hash="0" * 64, expect=409)
    desk.decide(run)
    desk.decide(run, expect=409)
    desk.decide(run, "reject", expect=409)


def test_the_hash_follows_the_arguments(open_desk):
    desk = open_desk(call(("refund_order", REFUND), ("refund_order", REFUND | {"amount": 26})))
    first, second = desk.run()["approvals"]
    assert first["hash"] != second["hash"]


def test_a_rejected_call_never_runs_and_the_model_hears_why(open_desk):
    desk = open_desk(ASK_REFUND, say("Sorry."))
    run = desk.run()
    desk.decide(run, "reject", reason="Past the return window")
    assert (desk.drive(run)["status"], desk.writes) == ("SUCCEEDED", [])
    assert "Past the return window" in desk.told


def test_each_call_of_a_turn_has_its_own_approval_and_runs_once(open_desk):
    other = REFUND | {"amount": 5}
    calls = ("refund_order", REFUND), ("lookup_order", {"order_id": "A-1"}), ("refund_order", other)
    desk = open_desk(call(*calls), say("."))
    run = desk.run()
    assert [each["status"] for each in run["approvals"]] == ["pending", "pending"]
    desk.decide(run, index=1)
    assert desk.drive(run)["status"] == "WAITING_USER"
    desk.decide(run, "reject")
    assert desk.drive(run)["status"] == "SUCCEEDED"
    assert [(each.method, each.json) for each in desk.service.requests] == [("GET", None), ("POST", other)]
    results = desk.model.requests[-1].json["messages"][-3:]
    assert [each["tool_call_id"] for each in results] == ["call_0_0", "call_0_1", "call_0_2"]


@pytest.mark.parametrize(("role", "status"), [("builder", 403), ("viewer", 403), ("auditor", 403), ("approver", 404)])
def test_only_an_operator_decides(open_desk, shop, role, status):
    desk = open_desk(ASK_REFUND)
    run = desk.run()
    desk.decide(run, by=getattr(shop, role), expect=status)
    desk.decide(run)


def test_nobody_decides_their_own_request_and_the_denial_is_audited(open_desk, shop):
    desk = open_desk(ASK_REFUND)
    run = desk.run(by=shop.owner)
    assert "own request" in desk.decide(run, by=shop.owner, expect=403)["detail"]
    with shop.scope():
        assert Entry.objects.get(action="access.denied").actor == shop.owner.member
    desk.decide(run)


def test_someone_who_has_always_been_alone_decides_for_themselves(shop):
    with ModelServer(ASK_REFUND) as model, Service(lambda request: {}) as service:
        documents = model_document(model.url), refund_document(service.url), agent_document(tools=["refund_order"])
        applied = shop.owner.apply(*documents)
        shop.owner.post(f"/tool-versions/{applied['refund_order']['version_id']}/approve")
    with shop.scope():
        assert Entry.objects.get(action="tool.approved").details["self_decided"] is True


def test_a_named_approver_decides_only_what_names_them(open_desk, shop):
    desk = open_desk(ASK_REFUND, refund={"approvers": [shop.approver.email.upper()]})
    run = desk.run()
    desk.decide(run, by=shop.person("other", "approver"), expect=404)
    assert [each["run_id"] for each in shop.approver.get("/approvals?status=pending")["results"]] == [run["id"]]
    desk.decide(run, by=shop.approver)


def test_a_requester_confirmation_is_the_requesters_alone(open_desk, shop):
    desk = open_desk(ASK_REFUND, say("."), refund={"confirm": "requester"})
    run = desk.run()
    desk.decide(run, expect=403)
    desk.decide(run, by=shop.builder)
    assert desk.drive(run)["status"] == "SUCCEEDED"


def test_two_operators_are_two_people(open_desk, shop):
    desk = open_desk(ASK_REFUND, say("."), refund={"confirm": "two_operators"})
    run = desk.run()
    desk.decide(run)
    desk.decide(run, expect=409)
    assert (desk.drive(run)["status"], desk.writes) == ("WAITING_USER", [])
    desk.decide(run, by=shop.person("second", "operator"))
    assert (desk.drive(run)["status"], len(desk.writes)) == ("SUCCEEDED", 1)


def test_only_the_decider_sees_the_arguments_unmasked(open_desk, shop):
    desk = open_desk(call(("refund_order", REFUND | {"order_id": "for ann@example.com"})))
    run = desk.run()
    assert "ann@example.com" in json.dumps(desk.get(run, shop.operator))
    for reader in (shop.viewer, shop.auditor, shop.builder):
        assert "a***@example.com" in json.dumps(desk.get(run, reader))


def test_disabling_a_tool_stops_a_call_that_is_already_approved(open_desk, shop):
    desk = open_desk(ASK_REFUND, say("Sorry."))
    run = desk.run()
    desk.decide(run)
    shop.operator.post(f"/tools/{desk.applied['refund_order']['id']}/disable", {"reason": "Fraud wave"})
    assert (desk.drive(run)["status"], desk.writes) == ("SUCCEEDED", [])
    assert "Fraud wave" in desk.told


def test_disabling_a_tool_takes_effect_in_a_worker_that_has_cached_its_approval(open_desk, shop):
    def disable_meanwhile(request):
        shop.operator.post(f"/tools/{desk.applied['lookup_order']['id']}/disable", {"reason": "Leaks"})
        return call(("lookup_order", {"order_id": "A-1"}))

    desk = open_desk(disable_meanwhile, say("."))
    assert (desk.run()["status"], desk.service.requests) == ("SUCCEEDED", [])


def test_a_waiting_run_keeps_its_version_when_a_new_one_is_deployed(open_desk, shop):
    desk = open_desk(ASK_REFUND, say("."))
    run = desk.run()
    newer = shop.builder.apply(agent_document(prompt="Something else."))["support"]["version_id"]
    shop.builder.post(f"/versions/{newer}/deploy", {"environment": "dev"})
    desk.decide(run)
    assert desk.drive(run)["agent_version_id"] == desk.applied["support"]["version_id"]
    assert desk.model.requests[-1].json["messages"][0]["content"].startswith("You help customers.\n")
    assert desk.run()["agent_version_id"] == newer
