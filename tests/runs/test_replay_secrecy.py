"""A replay shows no more of its source than the source's own record does."""

from uuid import UUID

from agents.models import AgentVersion
from runs.engine.script import Script
from runs.rehearsals.actions import rehearse
from tests.runs.test_citations import SEARCH, STAFF, seen_by
from tests.runs.test_rehearsals import draft, finish, replay
from tests.servers import say
from tests.tools.knowledge.library import Library


def test_a_replay_keeps_a_restricted_document_from_those_who_may_not_read_it(shop, open_desk):
    library = Library(shop)
    library.add({"staff-notes.md": STAFF}, people=[shop.builder.email])
    library.publish()
    # The invented citation is taken out, so the reply is not the very text that the run veils.
    desk = open_desk(SEARCH, say("It is ninety [S9] zlotys [S1]."), agent={"knowledge": ["policies"]})
    run = desk.run()

    exact = replay(desk, run, by=shop.owner)
    assert exact["verdict"]["outcome"] == "same"
    assert "zlotys" in desk.get(exact)["output"]["message"]
    assert "zlotys" not in seen_by(shop.owner, desk, exact)

    changed = draft(desk, prompt="Be curt.", knowledge=["policies"])
    own = replay(desk, run, by=shop.owner, version_id=changed, from_seq=desk.row(run).seq)
    assert desk.types(own).count("model.called") == 2
    assert "zlotys" not in seen_by(shop.owner, desk, own)


def test_a_replay_of_a_later_turn_has_its_history_until_the_document_is_revoked(shop, open_desk):
    library = Library(shop)
    library.add({"staff-notes.md": STAFF}, people=[shop.builder.email])
    library.publish()
    turns = SEARCH, say("It is ninety zlotys [S1]."), *[say("As I said, ninety zlotys.")] * 4
    desk = open_desk(*turns, agent={"knowledge": ["policies"]})
    later = desk.run("Pardon?", conversation_id=desk.run()["conversation_id"])
    exact = replay(desk, later, by=shop.owner)
    assert exact["verdict"]["outcome"] == "same"
    assert "zlotys" not in seen_by(shop.owner, desk, exact)

    def is_told(**changes):
        version, calls = draft(desk, prompt="Be curt.", **changes), len(desk.model.requests)
        with shop.scope():
            version, script = AgentVersion.objects.get(pk=version), Script(source=UUID(later["id"]))
            rehearse(version, "dev", {"message": "Pardon?"}, script, purpose="shadow", actor=shop.system)
        finish(desk)
        return b"zlotys" in desk.model.requests[calls].body

    assert (is_told(knowledge=["policies"]), is_told()) == (True, False)
    shop.builder.post(f"{library.document('staff-notes.md')}/revoke")
    assert not is_told(knowledge=["policies"])


def test_erasure_leaves_which_documents_were_used_and_which_runs_were_rehearsed(shop, open_desk):
    library = Library(shop)
    library.add({"staff-notes.md": STAFF})
    library.publish()
    desk = open_desk(SEARCH, say("It is ninety zlotys [S1]."), agent={"knowledge": ["policies"]})
    run = desk.run(metadata={"ticket": "T-1"})
    again = replay(desk, run)
    shop.owner.post("/erasures", {"member": str(shop.builder.member.pk), "reason": "Left"})
    assert [(bool(row.erased_at), row.metadata) for row in map(desk.row, (run, again))] == [
        (True, {}),
        (True, {"rehearsal": "replay"}),
    ]
    [cited] = [each.data["cited"] for each in desk.events(run) if each.type == "answer.cited"]
    assert [sorted(each) for each in cited] == [["document_id", "source"]]
