from uuid import UUID, uuid4

from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs.console import calls
from runs.engine.driver import drive
from tests.desk import ASK_REFUND, LOOK_UP, ORDER, lookup_document, refund_document
from tests.servers import Answer, Service, call, say


def tried(cast, run):
    drive(cast.tenant.pk, UUID(run["id"]))
    return cast.builder.get(f"/runs/{run['id']}")


def test_a_try_is_a_run_that_sends_its_arguments_as_given_and_waits_for_approval(shop):
    odd = 'a "b" }} 名'
    properties = {
        "amount": {"type": "number"},
        "note": {"type": "string"},
        odd: {"type": "array"},
        "pin": {"secret": True},
    }
    with Service(lambda request: ORDER) as service:
        document = refund_document(service.url, input={"type": "object", "properties": properties})
        tool = shop.builder.apply(document)["refund_order"]
        path = f"/tool-versions/{tool['version_id']}"
        arguments = {"amount": 2.5, odd: ["{{ 7 * 7 }}", None], "pin": "4711"}
        assert "not approved" in shop.builder.post(f"{path}/try", {"arguments": arguments}, expect=409)["detail"]
        shop.operator.post(f"{path}/approve")
        shop.viewer.post(f"{path}/try", {"arguments": arguments}, expect=403)
        shop.builder.post(f"{path}/try", {"environment": "prod"}, expect=400)
        refusal = shop.builder.post(f"{path}/try", {"arguments": {"amount": "x"}}, expect=400)
        assert refusal["errors"][0]["field"] == "arguments.amount"
        run = tried(shop, shop.builder.post(f"{path}/try", {"arguments": arguments}, expect=202))
        assert (run["status"], service.requests) == ("WAITING_USER", [])
        [approval] = run["approvals"]
        shop.operator.post(f"/runs/{run['id']}/approve", {"approval_id": approval["id"], "hash": approval["hash"]})
        assert (tried(shop, run)["output"], service.requests[0].json) == (ORDER, arguments)

        page, form = (
            f"/tools/versions/{tool['version_id']}/try",
            {"environment": "dev", "once": uuid4(), "arguments.note": "Hi"},
        )
        first, second = (shop.builder.browser.post(page, form) for _ in range(2))
        assert first.url == second.url
        assert "try:refund_order" in shop.builder.browser.get(first.url).text
        assert shop.owner.get("/agents")["results"] == []


def test_calls_are_listed_masked_filtered_and_paged(shop, rival, open_desk, monkeypatch):
    phone = call(("lookup_order", {"order_id": "ann@example.com"}), ("lookup_order", {}))
    desk = open_desk(LOOK_UP, say("Fine"), phone, say("Fine"), ASK_REFUND)
    runs = [desk.run() for _ in range(3)]

    def listed(query="", by=shop.viewer):
        found, path = [], f"/tool-calls?{query}"
        while path:
            page = by.get(path)
            found, path = found + page["results"], page["next"] and page["next"].partition("/api/v1")[2]
        return found

    everything = listed()
    assert [each["status"] for each in everything] == ["pending", "invalid", "succeeded", "succeeded"]
    assert "ann@example.com" not in str(everything)
    oldest = everything[-1]
    assert (oldest["agent"], oldest["run_id"], oldest["arguments"]) == (
        "support",
        runs[0]["id"],
        {"order_id": "A-1042"},
    )
    assert ("shipped" in oldest["summary"], oldest["duration_ms"] >= 0) == (True, True)
    assert "Awaiting approval" in shop.viewer.browser.get("/tools/calls?tool=refund_order").text
    assert listed("tool=lookup_order", rival.owner) == listed(by=shop.user) == listed("agent=other") == []
    shop.viewer.get("/tool-calls?status=odd", expect=400)
    for page, windows in ((1, (60,)), (50, (1,))):
        monkeypatch.setattr(calls, "PAGE", page)
        monkeypatch.setattr(calls, "WINDOWS", windows)
        assert listed() == listed(f"user={shop.builder.email}") == everything
        assert listed("tool=lookup_order") == everything[1:]
        assert listed("tool=lookup_order@1&status=succeeded") == everything[2:]


def test_a_trial_saves_new_pins_and_shows_errors_beside_the_old_version(shop, open_desk):
    desk = open_desk(
        *[LOOK_UP, say("Done")] * 3, service=lambda request: Answer(404) if "/v2" in request.path else ORDER
    )
    desk.run()
    with CaptureQueriesContext(connection) as few:
        shop.viewer.get("/tool-versions")
    tool = shop.builder.apply(lookup_document(f"{desk.service.url}/v2"))["lookup_order"]
    path = f"/tool-versions/{tool['version_id']}"
    shop.operator.post(f"{path}/approve")
    shop.operator.post(f"{path}/trials", {"agents": ["support"]}, expect=403)
    shop.builder.post(f"{path}/trials", {"agents": ["other"]}, expect=400)
    assert 'value="support"' in shop.builder.browser.get(f"/tools/versions/{tool['version_id']}/trial").text
    trial = shop.builder.post(f"{path}/trials", {"agents": ["support"], "environment": "test"}, expect=201)
    desk.run(environment="test")
    desk.run(environment="dev")
    figures = shop.viewer.get(f"/tool-trials/{trial['id']}")["figures"]
    assert {name: (each["calls"], each["errors"]) for name, each in figures.items()} == {
        "lookup_order@2": (1, 1),
        "lookup_order@1": (2, 0),
    }
    assert "support@2" in shop.viewer.browser.get(f"/tools/trials/{trial['id']}").text
    versions = shop.viewer.get(f"/tools/{tool['id']}/versions")["results"]
    assert [(each["agents"], each["last_7_days"]["success_rate"]) for each in versions] == [
        (["support"], 0),
        (["support"], 1),
    ]
    with CaptureQueriesContext(connection) as more:
        shop.viewer.get("/tool-versions")
    assert len(more) <= len(few)
    assert "100% success in 7 days" in shop.viewer.browser.get(f"/tools/{tool['id']}").text
