import json

from agents.actions import activate
from agents.models import AgentVersion
from tenants.models import Project, Tenant
from tenants.secrets.actions import set_secret
from tests.desk import ASK_REFUND, LOOK_UP, ORDER, agent_document, lookup_document, refund_document
from tests.runs.test_console import tried
from tests.servers import Service, say


def test_visibility_is_checked_at_validate_deploy_and_before_each_call(shop, open_desk):
    desk = open_desk(*[LOOK_UP, say("Done")] * 2)
    path = f"/tools/{desk.applied['lookup_order']['id']}/visibility"
    version = f"/versions/{desk.applied['support']['version_id']}"
    shop.viewer.post(path, {"visibility": "private"}, expect=403)
    shop.builder.post(path, {"visibility": "project"}, expect=400)
    shop.builder.post(path, {"visibility": "private", "agents": ["nobody"]}, expect=400)
    run = desk.submit()
    shop.builder.post(path, {"visibility": "private"})
    desk.drive(run)
    assert (desk.service.requests, "not visible to support" in desk.told) == ([], True)
    assert not shop.builder.post(f"{version}/validate")["valid"]
    shop.builder.post(f"{version}/deploy", {"environment": "test"}, expect=409)
    assert shop.builder.browser.post(path, {"visibility": "private", "agents": "support"}).status_code == 302
    desk.run()
    assert len(desk.service.requests) == 1

    with shop.scope():
        Project.objects.create(name="care")
    shop.owner.apply(lookup_document(desk.service.url, project="care"))
    shop.builder.post(path, {"visibility": "project"})
    assert not shop.builder.post(f"{version}/validate")["valid"]
    shop.owner.apply(agent_document(project="care"))
    assert shop.builder.post(f"{version}/validate")["valid"]


def test_a_subscriber_gets_a_bare_copy_which_the_publisher_can_stop(shop, rival):
    name = f"orders_{shop.tenant.slug}"
    with Service(lambda request: ORDER) as service:
        private = {"approvers": ["hush@shop.example"], "owner": "hush", "environments": {"dev": {"secret": "hush2"}}}
        tool = shop.builder.apply(lookup_document(service.url, name=name, auth={"secret": "hush"}, **private))[name]
        path, catalogue = f"/tools/{tool['id']}", f"/tool-catalogue?q={name}"
        shop.builder.post(f"{path}/visibility", {"visibility": "public"}, expect=403)
        shop.owner.post(f"{path}/visibility", {"visibility": "public"})
        assert rival.builder.get(catalogue)["results"] == []
        rival.builder.post("/tool-catalogue/subscribe", {"version_id": tool["version_id"]}, expect=404)
        shop.operator.post(f"/tool-versions/{tool['version_id']}/approve")
        [offer] = rival.builder.get(catalogue)["results"]
        assert "hush" not in json.dumps(offer)
        assert name in rival.builder.browser.get("/tools/catalogue", {"q": name}).text

        wanted = {"version_id": offer["version_id"], "secret": "ours"}
        rival.viewer.post("/tool-catalogue/subscribe", wanted, expect=403)
        copy = rival.builder.post("/tool-catalogue/subscribe", wanted, expect=201)
        assert rival.builder.post("/tool-catalogue/subscribe", wanted, expect=201)["result"] == "unchanged"
        assert "subscription" in rival.owner.apply(lookup_document(name=name), expect=400)["detail"]
        set_secret("ours", "rival-token", environments=["test"], hosts=[service.host], actor=rival.system)

        def submit(expect=202):
            body = {"arguments": {"order_id": "A-1"}, "environment": "test"}
            return rival.builder.post(f"/tool-versions/{copy['version_id']}/try", body, expect=expect)

        submit(expect=409)
        rival.operator.post(f"/tool-versions/{copy['version_id']}/approve")

        def set_active(active):
            Tenant.objects.filter(pk=shop.tenant.pk).update(is_active=active)

        for stop, go in (
            (
                lambda: shop.operator.post(f"{path}/disable", {"reason": "hush"}),
                lambda: shop.operator.post(f"{path}/enable"),
            ),
            (lambda: set_active(False), lambda: set_active(True)),
            (lambda: shop.owner.post(f"{path}/visibility", {"visibility": "tenant"}), lambda: None),
        ):
            assert tried(rival, submit())["output"] == ORDER
            waiting = submit()
            stop()
            assert "withdrawn or disabled by its publisher" in str(tried(rival, waiting)["error"])
            go()
        assert [request.headers["authorization"] for request in service.requests] == ["Bearer rival-token"] * 3


def test_a_write_beyond_test_needs_a_grant_from_someone_else_until_it_is_revoked(shop, open_desk):
    desk = open_desk(*[ASK_REFUND, say("Done")] * 2)
    version = f"/versions/{desk.applied['support']['version_id']}"

    def errors(environment):
        return [
            each["message"] for each in shop.owner.post(f"{version}/validate", {"environment": environment})["errors"]
        ]

    assert (errors("test"), errors("prod")) == ([], ["support needs a grant to write with refund_order@1 in prod."])
    shop.operator.post(f"{version}/request-grants", expect=403)
    [grant] = shop.owner.post(f"{version}/request-grants", {"reason": "Launch"})["requested"]
    for person in (shop.owner, shop.builder):
        person.post(f"/write-grants/{grant['id']}/approve", expect=403)
    assert "Launch" in shop.operator.browser.get("/tools/grants").text
    shop.operator.browser.post(f"/tools/grants/{grant['id']}/approve")
    with shop.scope():
        activate(AgentVersion.objects.get(), "prod", shop.system)
    for revoked in (False, True):
        run = desk.run(environment="prod", by=shop.owner)
        desk.decide(run)
        if revoked:
            shop.operator.post(f"/write-grants/{grant['id']}/reject", {"reason": "Too many"})
        desk.drive(run)
        assert (len(desk.writes), "needs a grant" in desk.told) == (1, revoked)
    shop.operator.post(f"/write-grants/{grant['id']}/approve", expect=409)


def test_a_dangerous_tool_is_off_until_an_owner_enables_it_and_then_needs_two_operators(shop):
    with Service(lambda request: ORDER) as service:
        tool = shop.builder.apply(refund_document(service.url, effect="dangerous"))["refund_order"]
        version, body = f"/tool-versions/{tool['version_id']}", {"arguments": {"order_id": "A-1", "amount": 1}}
        shop.operator.post(f"{version}/approve")
        assert "until an owner" in shop.builder.post(f"{version}/try", body, expect=409)["detail"]
        shop.operator.post(f"/tools/{tool['id']}/dangerous", {"enabled": True}, expect=403)
        shop.owner.browser.post(f"/tools/{tool['id']}/dangerous", {"enabled": "yes"})
        run = tried(shop, shop.builder.post(f"{version}/try", body, expect=202))
        decision = {"approval_id": run["approvals"][0]["id"], "hash": run["approvals"][0]["hash"]}
        for sent, person in enumerate((shop.operator, shop.owner)):
            person.post(f"/runs/{run['id']}/approve", decision)
            tried(shop, run)
            assert len(service.requests) == sent
