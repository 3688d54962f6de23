"""What one app's pages show of another's."""

from tests.evals.releases.line import Line, answer
from tests.servers import call, say


def test_a_release_waits_on_the_home_page_of_those_who_may_decide_it(shop, open_desk):
    line = Line(open_desk(answer))
    line.set_gate([])
    version = line.save("Be kind.", memory={})
    assert line.evaluate(version) == "passed"
    release = line.request(version, by=shop.owner)

    assert [release in each.browser.get("/").text for each in (shop.operator, shop.owner, shop.builder)] == [
        True,
        False,
        False,
    ]
    assert "Remembers what people say" in shop.operator.browser.get(release).text
    shop.operator.post(f"{release}/approve")
    assert release not in shop.operator.browser.get("/").text


def test_a_replay_is_marked_in_lists_and_left_out_of_home_and_the_chat(shop, open_desk):
    desk, browser = open_desk(say("Hello.")), shop.builder.browser
    run = desk.run()
    assert f"/runs/{run['id']}/replay" in browser.get(f"/runs/{run['id']}").text
    again = desk.drive(shop.builder.post(f"/runs/{run['id']}/replay", {}, expect=202))

    assert all(text in browser.get(f"/runs/{again['id']}").text for text in ("This is a rehearsal", "Recorded"))
    assert browser.get("/runs").text.count(">Rehearsal<") == 1
    assert browser.get("/").context["today"]["runs"] == 1
    chat = browser.get(f"/agents/{desk.applied['support']['id']}/chat")
    assert [str(each.pk) for each in chat.context["conversations"]] == [run["conversation_id"]]


def test_a_trace_says_that_a_memory_was_recalled_and_kept(shop, open_desk):
    remember = call(("remember", {"kind": "preference", "quotes": ["I am vegan."]}))
    run = open_desk(remember, say("OK"), agent={"memory": {}}).run("I am vegan.")
    rows = shop.builder.browser.get(f"/runs/{run['id']}").context["page"]
    assert {("Recalled what it knows of this person", ""), ("Remembering", "Kept")} <= {
        (row.title, row.state) for row in rows
    }
