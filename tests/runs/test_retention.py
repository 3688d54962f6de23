import json
from datetime import timedelta

import pytest
from django.db import ProgrammingError
from django.utils import timezone

from runs.models import Original, Run
from runs.retention.tasks import enforce_retention
from tenants.audit.models import Entry, Mark
from tests.desk import ASK_REFUND
from tests.servers import say

MESSAGE = "I am Zelda Quill, on 13812345678"


def has_originals(shop, run):
    with shop.scope():
        return Original.objects.filter(run=run["id"]).exists()


def age(shop, days):
    with shop.scope():
        Run.objects.exclude(finished_at=None).update(finished_at=timezone.now() - timedelta(days=days))


def test_revealing_needs_the_permission_and_a_reason_and_is_audited(open_desk, shop):
    run = open_desk(say(".")).run(MESSAGE)
    path, body = f"/runs/{run['id']}/reveal", {"seq": 1, "reason": "Complaint 77"}
    for reader in (shop.owner, shop.builder, shop.viewer):
        reader.post(path, body, expect=403)
    shop.auditor.post(path, body | {"reason": " "}, expect=400)
    assert shop.auditor.post(path, body) == {"input": {"message": MESSAGE}}

    page = f"/runs/{run['id']}/reveal/1"
    assert "13812345678" not in shop.auditor.browser.get(page).text
    assert MESSAGE in shop.auditor.browser.post(page, {"reason": "Complaint 78"}).text
    with shop.scope():
        reasons = [entry.details["reason"] for entry in Entry.objects.filter(action="original.revealed").order_by("id")]
    assert reasons == ["Complaint 77", "Complaint 78"]


def test_retention_purges_the_old_and_ended_but_not_the_held(open_desk, shop):
    desk = open_desk(ASK_REFUND, say("Fine."))
    waiting, old, held = desk.run(), desk.run(MESSAGE), desk.run(by=shop.owner, end_user="ann")
    age(shop, 31)
    recent = desk.run()
    enforce_retention()
    assert has_originals(shop, old)

    shop.auditor.call("PUT", "/retention", {"days": 30}, expect=403)
    hold = shop.owner.post("/holds", {"end_user": "ann", "reason": "Dispute"}, expect=201)
    shop.owner.call("PUT", "/retention", {"days": 30}, expect=200)
    enforce_retention()
    assert [has_originals(shop, run) for run in (waiting, old, held, recent)] == [True, False, True, True]
    assert desk.get(old) | {"finished_at": ""} == old | {"finished_at": ""}
    assert "138****5678" in shop.builder.browser.get(f"/runs/{old['id']}").text
    shop.auditor.post(f"/runs/{old['id']}/reveal", {"seq": 1, "reason": "Late"}, expect=409)
    assert desk.run(conversation_id=old["conversation_id"])["status"] == "SUCCEEDED"

    assert "Dispute" in shop.auditor.browser.get("/data").text
    shop.owner.browser.post(f"/data/holds/{hold['id']}/release")
    enforce_retention()
    assert not has_originals(shop, held)


def test_the_application_cannot_delete_an_original_itself(shop):
    with pytest.raises(ProgrammingError, match="permission denied"), shop.scope():
        Original.objects.all()._raw_delete("default")


def test_erasing_a_person_is_one_action_that_waits_only_for_holds(open_desk, shop):
    desk = open_desk(ASK_REFUND, say("Done, Zelda."), say("Hi, Zelda."), say("Hi, Bob."), ASK_REFUND)
    zelda = {"by": shop.owner, "end_user": "zelda@example.com"}
    refunded = desk.run(MESSAGE, metadata={"name": "Zelda"}, **zelda)
    desk.decide(refunded)
    desk.drive(refunded)
    held, other, waiting = (
        desk.run(MESSAGE, **zelda),
        desk.run(by=shop.owner, end_user="bob"),
        desk.run(MESSAGE, **zelda),
    )
    hold = shop.owner.post("/holds", {"run": held["id"], "reason": "Dispute"}, expect=201)

    body = {"end_user": "zelda@example.com", "reason": "Her request"}
    shop.operator.post("/erasures", body, expect=403)
    shop.owner.post("/erasures", body | {"end_user": "zelad@example.com"}, expect=400)
    assert shop.owner.post("/erasures", body) == {"runs": 3, "waiting": 2, "memories": 0}
    assert desk.drive(waiting)["status"] == "CANCELLED"
    enforce_retention()
    assert [has_originals(shop, run) for run in (refunded, waiting, held, other)] == [False, False, True, True]

    shop.owner.post(f"/holds/{hold['id']}/release")
    enforce_retention()
    for run in (refunded, waiting, held):
        page = shop.owner.browser.get(f"/runs/{run['id']}").text
        assert "Zelda" not in json.dumps([desk.get(run, shop.owner), [event.data for event in desk.events(run)]]) + page
    assert desk.get(refunded)["cost_usd"] > 0
    assert shop.owner.get("/runs?q=zelda@example.com")["results"] == []
    with shop.scope():
        assert not Mark.objects.filter(entry__action="write.executed").exists()
