from pathlib import Path

import pytest
from django.db import ProgrammingError

from agents.models import AgentVersion
from tests.desk import agent_document, lookup_document, model_document, refund_document

EXAMPLE = Path(__file__).parents[3] / "shared/examples/support.yaml"
MODEL = model_document("http://127.0.0.1:9/v1")
ALL = MODEL, lookup_document(), refund_document(), agent_document()


def results(applied):
    return {name: each["result"] for name, each in applied.items()}


@pytest.mark.skipif(not EXAMPLE.exists(), reason="the shared examples are absent")
def test_the_example_applies_unchanged(shop):
    assert set(results(shop.owner.apply(EXAMPLE.read_text())).values()) == {"created"}
    assert set(results(shop.builder.apply(EXAMPLE.read_text())).values()) == {"unchanged"}


def test_documents_apply_in_any_order_and_are_reported_in_theirs(shop):
    assert list(shop.owner.apply(*reversed(ALL))) == ["support", "refund_order", "lookup_order", "default"]


def test_a_change_is_a_new_version_with_a_parent(shop):
    first = shop.owner.apply(*ALL)["support"]
    second = shop.builder.apply(agent_document(prompt="Be brief."))["support"]
    assert (second["result"], second["id"], second["version"]) == ("updated", first["id"], 2)
    assert shop.builder.get(f"/versions/{second['version_id']}")["parent_id"] == first["version_id"]
    assert shop.builder.get(f"/versions/{first['version_id']}")["document"]["prompt"] == "You help customers."


def test_spelling_and_defaults_do_not_make_a_version(shop):
    shop.owner.apply(*ALL)
    respelt = dict(reversed(MODEL.items())) | {"price": {"output": "4.00", "input": 1.0}, "provider": "openai"}
    applied = shop.owner.apply(respelt, agent_document(tools=["lookup_order@1", "refund_order"], max_turns=8))
    assert set(results(applied).values()) == {"unchanged"}


def test_a_bare_name_is_pinned_to_the_newest_at_that_moment(shop):
    first = shop.owner.apply(*ALL)["support"]
    second = shop.owner.apply(lookup_document(description="Newer."), agent_document())["support"]
    tools = [shop.owner.get(f"/versions/{each['version_id']}")["document"]["tools"] for each in (first, second)]
    assert tools == [["lookup_order@1", "refund_order@1"], ["lookup_order@2", "refund_order@1"]]


def test_the_database_keeps_versions_immutable(shop):
    shop.owner.apply(*ALL)
    with pytest.raises(ProgrammingError, match="permission denied"), shop.scope():
        AgentVersion.objects.update(document={})


def test_a_dry_run_reports_and_changes_nothing(shop):
    assert set(results(shop.owner.apply(*ALL, query="?dry_run=true")).values()) == {"created"}
    assert shop.owner.get("/models")["results"] == []


def http(url, **more):
    return {"http": {"method": "GET", "url": url, **more}}


@pytest.mark.parametrize(
    ("document", "field", "cause"),
    [
        ({"kind": "Robot", "name": "x"}, "kind", "Agent, "),
        ({"kind": "Agent", "model": "default"}, "name", "required"),
        (agent_document(name="no spaces"), "name", "letters"),
        (agent_document(promt="x"), "promt", "no such field"),
        (agent_document(max_turns=0), "max_turns", ">= 1"),
        (agent_document(budget={"run_usd": -1}), "budget", "run_usd"),
        (agent_document(model="gone"), "model", "no Model gone"),
        (agent_document(tools=["lookup_order@9"]), "tools[0]", "lookup_order@9"),
        (agent_document(tools=["lookup_order", "lookup_order@1"]), "tools", "twice"),
        (agent_document(prompt="Hi {{ customer }}"), "prompt", "customer"),
        (agent_document(project="nowhere"), "project", "nowhere"),
        (agent_document(flow={"start": "a", "nodes": {"a": {"type": "llm", "next": "b"}}}), "flow.nodes.a.next", "`b`"),
        (lookup_document(name="x", effect="sometimes"), "effect", "sometimes"),
        (lookup_document(name="x", input={"type": "objekt"}), "input.type", ""),
        (lookup_document(name="x", **http("http://{order_id}.example.com/")), "http.url", "host"),
        (lookup_document(name="x", **http("http://example.com/{other}")), "http.url", "other"),
        (lookup_document(name="x", **http("file:///etc/passwd")), "http.url", "http"),
        (lookup_document(name="x", **http("http://example.com/?api_key=abcd1234efgh")), "http", "secret"),
        (lookup_document(name="x", **http("http://example.com", headers={"X-Api-Key": "k3yk3yk3y"})), "http", "secret"),
        (lookup_document(name="x", http={"method": "DELETE", "url": "http://example.com"}), "effect", "write"),
        (refund_document(name="x", effect="dangerous", confirm="requester"), "confirm", "two_operators"),
        (lookup_document(), "name", "Document 2"),
    ],
)
def test_a_bad_document_is_named_with_its_field_and_nothing_applies(shop, document, field, cause):
    [error] = shop.owner.apply(*ALL[:3], document, expect=400)["errors"]
    assert (error["document"][:10], error["field"]) == ("document 4", field)
    assert cause in error["message"]
    assert shop.owner.get("/tools")["results"] == []


@pytest.mark.parametrize("text", ["", "kind: [", "- a\n- b", "just words"])
def test_text_that_is_no_document_is_refused(shop, text):
    assert shop.owner.apply(text, expect=400)["detail"]


@pytest.mark.parametrize("role", ["user", "viewer", "operator", "auditor"])
def test_only_builders_edit(shop, role):
    shop.owner.apply(*ALL)
    for document in (agent_document(prompt="Mine."), lookup_document(description="Mine.")):
        getattr(shop, role).apply(document, expect=403)
        shop.builder.apply(document)


def test_only_owners_change_models(shop):
    shop.builder.apply(MODEL, expect=403)
    shop.owner.apply(MODEL)
    shop.builder.apply(MODEL | {"model": "other"}, expect=403)


def test_agents_and_versions_can_be_posted_one_by_one(shop):
    shop.owner.apply(*ALL[:3])
    agent = shop.builder.post("/agents", agent_document(), expect=201)
    shop.builder.post("/agents", agent_document(prompt="Other."), expect=409)
    version = shop.builder.post(f"/agents/{agent['id']}/versions", {"model": "default", "prompt": "Two."}, expect=201)
    listed = shop.builder.get(f"/agents/{agent['id']}/versions")
    assert [each["id"] for each in listed["results"]] == [version["id"], agent["version_id"]]
    assert "prompt" not in shop.viewer.get(f"/versions/{version['id']}")["document"]
