"""Editing, claiming, deadlines and notices."""

import email
import email.policy
import socket
from datetime import timedelta

import pytest
from aiosmtpd.controller import Controller
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from runs.approvals import jobs, notices
from runs.models import NoticePreference
from tenants.audit.models import Entry
from tests.desk import ASK_REFUND, LOOK_UP, REFUND, refund_document
from tests.runs.test_tool_policy import ECHO, TIERS, with_customer
from tests.servers import say

SOON = 1e-6  # minutes


def act(person, run, verb, expect=200, **body):
    return person.post(f"/approvals/{run['approvals'][-1]['id']}/{verb}", body or None, expect=expect)


def edit(person, run, arguments, expect=200):
    return act(person, run, "edit", expect, hash=run["approvals"][-1]["hash"], arguments=arguments)


def test_an_edit_is_checked_again_and_gets_its_own_hash_and_tier(open_desk, shop):
    rules = {"rules": [{"check": "amount != 13", "message": "Unlucky."}]}
    desk = open_desk(*ECHO, refund=TIERS | rules | with_customer(refund_document(), "{{ user }}"))
    run = desk.run("A-1 100")
    shown = desk.get(run, shop.operator)["approvals"][0]["arguments"]
    for change, cause in [({"amount": 501}, "500"), ({"amount": 13}, "Unlucky"), ({"customer": "x"}, "platform")]:
        assert cause in edit(shop.operator, run, shown | change, 400)["detail"]
    edit(shop.builder, run, shown | {"amount": 400}, 403)
    assert edit(shop.operator, run, shown | {"amount": 400})["status"] == "edited"
    desk.decide(run, expect=409)
    run = desk.drive(run)
    old, new = run["approvals"]
    assert (new["hash"] != old["hash"], new["confirm"], new["edited_by"]) == (True, "two_operators", "operator")

    desk.decide(run, index=1)
    edit(shop.owner, run, {"order_id": "A-1", "amount": 20})
    assert (desk.drive(run)["approvals"][2]["confirm"], desk.writes) == ("operator", [])
    desk.decide(run, index=2, by=shop.owner)
    desk.drive(run)
    assert [each.json for each in desk.writes] == [{"order_id": "A-1", "amount": 20, "customer": shop.builder.email}]
    assert ('{"amount":20}' in desk.told, shop.builder.email in desk.told) == (True, False)
    with shop.scope():
        receipt = Entry.objects.get(action="write.executed").details
    assert (receipt["edit"]["by"], receipt["edit"]["requested"]["amount"]) == ("owner", 100)
    assert (receipt["arguments"]["amount"], receipt["approvers"]) == (20, ["owner"])


def test_a_requester_cannot_edit_what_they_confirm(open_desk, shop):
    desk = open_desk(ASK_REFUND, refund={"confirm": "requester"})
    edit(shop.builder, desk.run(), REFUND | {"amount": 400}, 409)


def test_a_flow_reads_the_arguments_that_were_edited_on_the_page(open_desk, shop):
    nodes = {
        "pay": {"type": "tool", "tool": "refund_order", "arguments": REFUND, "next": "done"},
        "done": {"type": "end", "output": {"paid": "{{ sent.pay.amount }}", "status": "{{ pay.status }}"}},
    }
    desk = open_desk(agent={"flow": {"start": "pay", "nodes": nodes}})
    run = desk.run()
    [approval], page = run["approvals"], shop.operator.browser
    address = f"/approvals/{approval['id']}/edit"
    form = {"hash": approval["hash"], "arguments.order_id": "A-1042"}
    assert 'value="25"' in page.get(address).text
    assert "500" in page.post(address, form | {"arguments.amount": 900}).context["form"].errors["arguments.amount"][0]
    assert "were not sent" in page.post(address, form | {"arguments.amount": 20}, follow=True).text
    desk.decide(desk.drive(run), index=1)
    assert desk.drive(run)["output"] == {"paid": 20, "status": "shipped"}


def test_a_claimed_call_is_left_to_whoever_has_it(open_desk, shop):
    desk = open_desk(ASK_REFUND, say("."))
    run = desk.run()
    assert act(shop.operator, run, "claim")["claimed_by"] == "operator"
    act(shop.owner, run, "claim", 409)
    desk.decide(run, by=shop.owner, expect=409)
    assert "operator has claimed" in shop.owner.browser.get("/approvals").text
    assert "Nothing is waiting" in shop.owner.browser.get("/approvals?mine=1").text
    assert act(shop.operator, run, "release")["claimed_by"] is None
    act(shop.operator, run, "reassign", 400, to=shop.viewer.email)
    act(shop.approver, run, "claim", 404)
    act(shop.operator, run, "reassign", to=shop.approver.email)
    act(shop.approver, run, "reassign", 400, to=shop.person("other", "approver").email)
    desk.decide(run, expect=409)
    desk.decide(run, by=shop.approver)


def test_a_deadline_escalates_and_lifts_a_claim(open_desk, shop):
    deadline = {"escalate_after_minutes": SOON, "escalate_to": [shop.approver.email]}
    desk = open_desk(ASK_REFUND, refund={"deadline": deadline})
    run = desk.run()
    act(shop.operator, run, "claim")
    desk.decide(run, by=shop.approver, expect=404)
    jobs.enforce_deadlines()
    assert "Escalated" in shop.approver.browser.get("/approvals").text
    desk.decide(run, by=shop.approver)


def test_a_call_that_nobody_decides_in_time_is_never_made(open_desk, shop):
    desk = open_desk(ASK_REFUND, say("."), refund={"deadline": {"reject_after_minutes": SOON}})
    run = desk.run()
    desk.decide(run, expect=409)
    jobs.enforce_deadlines()
    run = desk.drive(run)
    assert (run["status"], run["approvals"][0]["status"], desk.writes) == ("SUCCEEDED", "expired", [])
    assert "Nobody decided" in desk.told
    assert "before the deadline" in shop.operator.browser.get("/approvals?status=expired").text


def test_a_question_shows_its_form_in_the_api(open_desk, shop):
    form = {"type": "object", "properties": {"days": {"type": "integer"}}, "required": ["days"]}
    nodes = {"ask": {"type": "approval", "message": "How long?", "form": form}}
    desk = open_desk(agent={"flow": {"start": "ask", "nodes": nodes}})
    run = desk.run()
    card = act(shop.operator, run, "claim")
    assert (card["tool"], card["message"], card["form"]) == (None, "How long?", form)
    edit(shop.operator, run, {"message": "Other"}, 409)
    desk.decide(run, values={"days": 3})
    assert desk.drive(run)["output"] == {"days": 3}


def test_the_card_shows_the_conversation_in_a_fixed_number_of_queries(open_desk, shop):
    desk = open_desk(*[LOOK_UP, say("It has shipped."), ASK_REFUND] * 3, refund={"unique_by": ["order_id"]})
    counts = []
    for _ in range(3):
        earlier = desk.run("Where is it? I am ann@example.com")
        desk.run("Then refund it", conversation_id=earlier["conversation_id"])
        with CaptureQueriesContext(connection) as queries:
            page = shop.operator.browser.get("/approvals").text
        counts.append(len(queries))
    assert all(each in page for each in ("Where is it? I am a***@example.com", "It has shipped.", "lookup_order"))
    assert counts[1] == counts[2]


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


@pytest.fixture
def mailbox(settings):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = Controller(Mailbox(), hostname="127.0.0.1", port=port)
    server.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_USE_TLS = "127.0.0.1", port, False
    yield server.handler
    server.stop()


def test_people_are_mailed_once_and_as_they_prefer(open_desk, shop, mailbox):
    def mailed():
        mailbox.clear()
        notices.mail_waiting(shop.system)
        return sorted(each["To"] for each in mailbox)

    desk = open_desk(*ECHO)
    shop.operator.call("PUT", "/approvals/notices", {"mode": "digest"}, expect=200)
    shop.person("quiet", "operator").browser.post("/approvals/notices", {"mode": "off"})
    link = f"/approvals/{desk.run('ann@example.com 77')['approvals'][0]['id']}"
    assert mailed() == [shop.operator.email, shop.owner.email]
    body = mailbox[0].get_content()
    assert (link in body, "refund_order" in body, "ann@" in body) == (True, True, False)
    assert "next=" in Client().get(link).url
    assert mailed() == []
    for _ in range(2):
        desk.run("A-2 5")
        assert mailed() == [shop.owner.email]
    with shop.scope():
        NoticePreference.objects.update(mailed_at=timezone.now() - timedelta(hours=1))
    assert (mailed(), mailbox[0]["Subject"]) == ([shop.operator.email], "2 calls wait for your approval")


def test_named_approvers_are_mailed_first_and_operators_on_escalation(open_desk, shop, mailbox):
    policy = {"approvers": [shop.approver.email], "deadline": {"escalate_after_minutes": SOON}}
    open_desk(ASK_REFUND, refund=policy).run()
    notices.mail_waiting(shop.system)
    assert [each["To"] for each in mailbox] == [shop.approver.email]
    jobs.enforce_deadlines()
    notices.mail_waiting(shop.system)
    assert (len(mailbox), "ESCALATED" in mailbox[-1].get_content()) == (4, True)
