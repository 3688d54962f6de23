import json
from uuid import UUID, uuid4

from reins.core import valkey
from tenants.models import Group
from tests.desk import model_document
from tests.tools.knowledge.library import Library
from tools.knowledge.access import readable
from tools.knowledge.search import Reader


def agent_on(shop, **more):
    shop.owner.apply(model_document("http://127.0.0.1:9/v1", name="plain"))
    return shop.builder.apply({"kind": "Agent", "name": "clerk", "model": "plain", "prompt": "Help.", **more})["clerk"]


def test_each_reader_finds_only_what_is_open_to_them(shop, rival):
    library, agent = Library(shop), UUID(agent_on(shop)["id"])
    with shop.scope():
        staff = Group.objects.get(is_everyone=True).name
    library.add({"open.txt": "Refund rules"})
    library.add({"staff.txt": "Refund limits"}, groups=staff)
    library.add({"viewer.txt": "Refund audit"}, people=shop.viewer.email)
    library.add({"ada.txt": "Refund of Ada"}, end_users="ada@example.com")
    library.add({"clerk.txt": "Refund script"}, agents="clerk", environments="prod")
    library.send({"x.txt": "Refund"}, groups="Nobody", expect=400)
    library.send({"x.txt": "Refund"}, group=staff, expect=400)
    library.send({"x.txt": "Refund"}, by=shop.viewer, expect=403)
    library.send({"x.txt": "Refund"}, by=rival.owner, expect=404)
    version, viewer = library.publish(), shop.viewer.member.pk

    def names(reader):
        return {each.name.removesuffix(".txt") for each in library.evidence(version, "refund", reader)}

    assert names(Reader(viewer, None, agent, "prod")) == {"open", "staff", "viewer", "clerk"}
    assert names(Reader(viewer, None, agent, "dev")) == {"open", "staff", "viewer"}
    assert names(Reader(shop.owner.member.pk, None, uuid4(), "prod")) == {"open", "staff"}
    assert names(Reader(viewer, "ada@example.com", agent, "dev")) == {"open", "ada"}
    assert names(Reader(viewer, "bob", agent, "dev")) == {"open"}
    assert set(library.found("refund", by=shop.owner, end_user="bob", environment="dev")) == {"open.txt"}
    shop.builder.post(f"{library.path}/search", {"query": "refund", "end_user": "ada@example.com"}, expect=403)

    ids = {name: UUID(each["id"]) for name, each in library.documents().items()}
    assert readable([ids["staff.txt"], ids["viewer.txt"]], shop.user.actor) == {ids["staff.txt"]}
    assert "ada.txt" not in library.documents(by=shop.viewer)
    text = f"{library.document('viewer.txt')}/text"
    assert shop.viewer.get(text)["passages"][0]["text"] == "Refund audit"
    shop.builder.get(text, expect=403)
    shop.operator.get(text, expect=404)


def test_revoking_and_restricting_reach_every_version_and_the_cache(shop):
    library = Library(shop)
    library.add({"a.txt": "Zanzibar refunds"})
    version, document = library.publish(), library.document("a.txt")
    assert [library.search("zanzibar")["cached"] for _ in range(2)] == [False, True]
    [key] = valkey.client().keys(valkey.name(shop.tenant.pk, "search", "*"))
    assert b"zanzibar" not in (key + valkey.client().get(key)).lower()

    assert shop.builder.post(f"{document}/revoke")["state"] == "revoked"
    assert library.found("zanzibar") == library.evidence(version, "zanzibar") == []
    shop.builder.post(f"{document}/restore")
    assert len(library.evidence(version, "zanzibar")) == 1

    shop.viewer.call("PUT", f"{document}/access", {"people": [shop.viewer.email]}, expect=403)
    shop.builder.call("PUT", f"{document}/access", {"people": [shop.viewer.email]}, expect=200)
    library.add({"a.txt": "Zanzibar returns"})
    assert library.found("zanzibar") == library.found("zanzibar", version=2) == []
    assert library.found("zanzibar", by=shop.viewer) == ["a.txt"]


def test_forbidden_documents_neither_crowd_out_a_page_nor_move_a_score(shop):
    library = Library(shop)

    def lines(prefix, count, text):
        return "\n".join(json.dumps({"id": f"{prefix}{number}", "text": text}) for number in range(count))

    library.add({"open.jsonl": lines("open", 10, "One refund among many other plain words")})
    before = library.search("refund")["results"]
    library.add({"closed.jsonl": lines("closed", 400, "Refund refund")}, people=shop.owner.email)
    assert len(before) == 10
    assert library.search("refund")["results"] == before


def test_evidence_brings_its_surroundings_within_the_budget(shop):
    library = Library(shop)
    filler = " ".join(f"Sentence {number} says little." for number in range(90))
    library.add({"a.md": f"# Returns\n{filler}\n\nLlamas go back by post. {filler}\n\nLastly. {filler}\n# Other\nNo."})
    version = library.publish()
    [hit] = library.search("llamas")["results"]
    [wide] = library.evidence(version, "llamas", max_tokens=5000)
    assert wide.headings == ["Returns"]
    assert hit["text"] in wide.text
    assert len(wide.text) > len(hit["text"])
    [narrow] = library.evidence(version, "llamas", max_tokens=50)
    assert 0 < len(narrow.text) <= 150
    assert library.evidence(version, "little penguins swim underwater") == []


def test_an_agent_is_behind_until_it_is_saved_again(shop):
    library = Library(shop)
    agent_on(shop, knowledge=["policies"])
    library.add({"a.txt": "Refund rules"})
    library.publish()

    def standing():
        return [(each["index_version"], each["behind"]) for each in shop.viewer.get(f"{library.path}/agents")["agents"]]

    assert standing() == [(1, True)]
    assert "Behind" in shop.viewer.browser.get(f"/knowledge/{library.id}/versions").text
    agent_on(shop, knowledge=["policies"])
    assert standing() == [(2, False)]
