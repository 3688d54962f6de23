from dataclasses import replace
from uuid import UUID

from agents.actions import activate
from agents.manifest import manifest_of
from agents.models import AgentVersion
from evals.releases import drift
from evals.releases.tasks import check_for_drift
from tests.evals.releases.line import answer
from tests.servers import event_stream


def subjects(found):
    return [finding["subject"] for finding in found["findings"]]


def test_another_served_model_alerts_or_blocks_until_it_is_accepted(shop, open_line):
    line = open_line([])
    line.run()
    drift.report_compiled()
    check_for_drift()
    [found] = shop.viewer.get("/drift-checks")["results"]
    assert (found["findings"], found["workers"], bool(found["checked_at"])) == ([], 1, True)
    path = f"/drift-checks/{found['id']}"
    chunk = {"model": "m-next", "choices": [{"index": 0, "delta": {"content": "Done."}, "finish_reason": "stop"}]}
    line.desk.model.turns = [lambda request: event_stream(chunk, "[DONE]")]
    line.run()
    shop.builder.post(f"{path}/check", expect=403)
    assert subjects(shop.operator.post(f"{path}/check")) == ["provider"]
    assert line.run()["status"] == "SUCCEEDED"
    assert shop.operator.post(f"{path}/response", {"on_drift": "block"})["is_blocked"]
    assert "drifted" in line.desk.submit(environment="prod", expect=409)["detail"]
    assert "was served by m, and now by m-next" in shop.viewer.browser.get("/releases/drift").text
    assert subjects(shop.operator.post(f"{path}/accept-models")) == []
    line.desk.model.turns = [answer]
    assert line.run()["status"] == "SUCCEEDED"
    assert (len(line.audit("drift.found")), len(line.audit("drift.cleared"))) == (1, 1)


def test_a_worker_that_holds_something_else_is_found(shop, open_line):
    line = open_line([])
    line.run()
    path = f"/drift-checks/{shop.viewer.get('/drift-checks')['results'][0]['id']}/check"
    models = manifest_of(shop.tenant.pk, UUID(line.first)).models
    models["default@2"] = replace(models.pop("default@1"), reference="default@2")
    drift.report_compiled()
    assert subjects(shop.operator.post(path)) == ["worker"]


def test_a_stored_manifest_that_does_not_match_its_hash_is_found(shop, open_desk):
    open_desk(answer)
    with shop.scope():
        good = AgentVersion.objects.get()
        altered = {"document": good.document | {"prompt": "Altered."}, "hash": good.hash, "pinned": good.pinned}
        activate(good.resource.versions.create(number=2, **altered), "prod", shop.system)
    [check] = shop.viewer.get("/drift-checks")["results"]
    assert subjects(shop.operator.post(f"/drift-checks/{check['id']}/check")) == ["manifest"]
