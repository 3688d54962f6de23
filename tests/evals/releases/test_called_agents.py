from agents.actions import activate
from agents.models import AgentVersion
from evals.releases.models import Release
from tenants.acting import acting
from tenants.audit.models import Entry
from tests.desk import agent_document
from tests.runs.test_flows import flow, refund
from tests.runs.test_rehearsals import finish


def test_a_called_agents_receipt_names_its_callers_release(shop, open_desk):
    desk = open_desk(agent=flow(pay=refund()))
    boss = shop.owner.apply(agent_document(name="boss", **flow(hand={"type": "agent", "agent": "support"})))["boss"]
    with acting(shop.system):
        for each in (desk.applied["support"], boss):
            activate(AgentVersion.objects.get(pk=each["version_id"]), "prod", shop.system)
    run = desk.submit(agent="boss", environment="prod", by=shop.owner)
    finish(desk)
    desk.decide(run)
    finish(desk)
    with shop.scope():
        release = Release.objects.get(version=boss["version_id"])
        assert Entry.objects.get(action="write.executed").details["release"]["id"] == str(release.pk)


def test_a_retired_version_does_not_come_back_as_a_called_agent(shop, open_desk):
    desk = open_desk()
    boss = shop.owner.apply(agent_document(name="boss", **flow(hand={"type": "agent", "agent": "support"})))["boss"]
    deploy = f"/versions/{boss['version_id']}/deploy"
    shop.owner.post(deploy, {"environment": "dev"})
    shop.operator.post(f"/versions/{desk.applied['support']['version_id']}/retire")
    assert "support@1 is retired" in shop.owner.post(deploy, {"environment": "test"}, expect=409)["detail"]
