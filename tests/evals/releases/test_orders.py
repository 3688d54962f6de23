import pytest
from django.core import mail
from django.db import IntegrityError, ProgrammingError

from agents.actions import activate, point
from agents.models import AgentVersion, Deployment
from evals.releases.models import Release
from reins.core.errors import Denied
from tests.desk import refund_document
from tests.evals.releases.line import DATASET, Line, answer


def test_a_first_release_needs_a_passed_evaluation_and_a_second_person_and_grants_its_writes(shop, rival, open_desk):
    line = Line(open_desk(answer))
    line.set_gate([{"shadow": True}])
    assert "Nothing has been released" in shop.viewer.browser.get("/releases").text
    assert "no passed evaluation" in line.request(line.first, expect=409)
    assert line.evaluate(line.first) == "passed"
    line.request(line.first, by=shop.operator, expect=403)
    requester = shop.person("both", "builder", "operator")
    release = line.request(line.first, by=requester)
    assert "under way" in line.request(line.first, expect=409)
    assert shop.operator.get(release)["grants"] == ["refund_order@1"]
    assert shop.operator.get("/write-grants")["results"] == []
    page = shop.operator.browser.get(release).text
    assert "Approving lets support write with refund_order@1" in page
    assert "You help customers" not in page
    assert "You help customers" in shop.builder.browser.get(release).text
    for person in (requester, shop.owner, shop.builder):  # the owner wrote it
        person.post(f"{release}/approve", expect=403)
    rival.operator.post(f"{release}/approve", expect=404)
    line.desk.submit(environment="prod", expect=409)

    assert shop.operator.post(f"{release}/approve")["status"] == "live"
    shop.operator.post(f"{release}/approve", expect=409)
    assert "No version came before" in shop.operator.post(f"{release}/rollback", expect=409)["detail"]
    assert line.state(line.first) == "ACTIVE"
    run = line.run("Refund")
    line.desk.decide(run)
    assert line.desk.drive(run, shop.owner)["status"] == "SUCCEEDED"
    [receipt] = line.audit("write.executed")
    assert f"/releases/{receipt.details['release']['id']}" == release


def test_approval_checks_again_that_the_evaluation_and_the_gate_still_hold(shop, open_line):
    line = open_line([])
    rude = line.save("Be rude.")
    assert line.evaluate(rude) == "failed"
    line.request(rude, expect=409)
    kind = line.save("Be kind.")
    line.evaluate(kind)
    release = line.request(kind)
    line.set_gate([{"percent": 5}])
    assert "gate has changed" in shop.operator.post(f"{release}/approve", expect=409)["detail"]
    line.set_gate([])
    shop.builder.apply(DATASET | {"cases": [{"input": {"message": "Hi"}, "expect": {"contains": ["one"]}}]})
    assert "no passed evaluation" in shop.operator.post(f"{release}/approve", expect=409)["detail"]
    shop.operator.post(f"{release}/reject", expect=400)
    assert shop.operator.post(f"{release}/reject", {"reason": "Outdated"})["status"] == "rejected"

    line.evaluate(kind)
    release = line.request(kind)
    assert "0 added, 1 changed, 0 removed" in shop.operator.browser.get(release).text
    shop.viewer.post(f"{release}/withdraw", expect=403)
    assert shop.builder.post(f"{release}/withdraw")["status"] == "withdrawn"
    shop.operator.post(f"{release}/approve", expect=409)
    assert line.served() == line.first


def test_rollbacks_are_orders_that_go_further_back_and_move_conversations_off_the_version(shop, open_line):
    line = open_line([])
    old = line.run()["conversation_id"]
    second = line.save("Second.")
    line.release(second)
    third = line.save("Third.")
    release = line.release(third)
    assert (line.served(), line.served(conversation_id=old)) == (third, line.first)
    new, waiting = line.run()["conversation_id"], line.run("Refund")

    shop.builder.post(f"{release}/rollback", expect=403)
    order = shop.operator.post(f"{release}/rollback", {"reason": "Complaints"})
    assert (order["kind"], order["version_id"], order["rollback_target"]) == ("rollback", second, "support@1")
    assert (line.state(second), line.state(third)) == ("ACTIVE", "DEPRECATED")
    assert line.served(conversation_id=new) == second
    line.desk.decide(waiting)
    finished = line.desk.drive(waiting, shop.owner)
    assert (finished["status"], finished["agent_version_id"]) == ("SUCCEEDED", third)
    assert "Complaints" in shop.viewer.browser.get(f"/releases/{order['id']}").text

    waiting = line.run("Refund")
    assert shop.operator.post(f"/releases/{order['id']}/rollback", {"stop_runs": True})["version_id"] == line.first
    assert line.desk.get(waiting, shop.owner)["status"] == "CANCELLED"
    shop.operator.post(f"/versions/{line.first}/retire", expect=409)
    assert shop.operator.post(f"/versions/{third}/retire")["state"] == "RETIRED"
    for environment in ("dev", "prod"):
        assert "retired" in line.request(third, environment=environment, expect=409)


def test_an_override_needs_an_owner_a_reason_and_a_second_person_and_is_loud(shop, open_line):
    line = open_line([{"shadow": True}])
    old = line.run()["conversation_id"]
    repair = line.save("Repaired.")
    path, body = f"/versions/{repair}/override", {"environment": "prod", "reason": "It leaks prices"}
    for person in (shop.builder, shop.operator):
        person.post(path, body, expect=403)
    shop.owner.post(path, body | {"reason": " "}, expect=400)
    assert shop.owner.browser.get(f"/agents{path}").status_code == 200
    release = f"/releases/{shop.owner.post(path, body, expect=202)['release_id']}"
    shop.owner.post(f"{release}/approve", expect=403)
    assert line.served() == line.first
    shop.operator.post(f"{release}/approve")
    assert line.served(conversation_id=old) == repair
    [entry] = line.audit("release.overridden")
    assert entry.details["reason"] == "It leaks prices"
    assert "without passing its gate" in mail.outbox[-1].subject
    assert "Emergency override" in shop.viewer.browser.get("/releases").text


def test_nothing_changes_prod_without_an_order(shop, open_line):
    line = open_line([])
    tool = shop.owner.apply(refund_document(description="Another."))["refund_order"]["version_id"]
    shop.operator.post(f"/tool-versions/{tool}/approve")
    draft = line.save("Unreleased.")
    shop.owner.browser.post(f"/agents/versions/{draft}/deploy", {"environment": "prod"})
    with shop.scope():
        version = AgentVersion.objects.get(pk=draft)
    prod = Deployment.objects.filter(environment="prod")
    attempts = [
        (Denied, lambda: activate(version, "prod", shop.owner.actor)),
        (IntegrityError, lambda: point(version, "staging", shop.system)),
        (IntegrityError, lambda: prod.update(version=version)),
        (IntegrityError, lambda: prod.update(canary=version)),
        (IntegrityError, lambda: prod.update(environment="test")),
        (IntegrityError, lambda: prod.delete()),
        (IntegrityError, lambda: Deployment.objects.filter(environment="dev").update(environment="staging")),
        (IntegrityError, lambda: Release.objects.update(approver=None)),
        (ProgrammingError, lambda: Release.objects.update(version=version)),
        (ProgrammingError, lambda: AgentVersion.objects.filter(pk=draft).delete()),
    ]
    for refusal, attempt in attempts:
        with pytest.raises(refusal), shop.scope():
            attempt()
    assert line.served() == line.first

    with shop.scope():
        activate(version, "prod", shop.system)
    [installed] = shop.viewer.get("/releases?status=live")["results"]
    assert (installed["kind"], installed["approver"], line.served()) == ("installed", None, draft)
