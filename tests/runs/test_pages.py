import json
import re
import uuid

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from reins.core.documents import load_json
from runs.approvals.cards import exact
from runs.models import Run
from tests.desk import ASK_REFUND, LOOK_UP, ORDER
from tests.runs.test_recovery import Crash, at_commit, finish, raising
from tests.servers import HANG_UP, Answer, call, say

EMAIL = "ada.moreno@example.com"
SCRIPT = "<script>alert(1)</script>"


def page(person, path, status=200):
    response = person.browser.get(path)
    assert response.status_code == status
    return response.text


def chat_path(desk):
    return f"/agents/{desk.applied['support']['id']}/chat"


def send(desk, message=None, *, path=None, by=None, **fields):
    fields = {"once": uuid.uuid4()} | ({"input.message": message} if message else {}) | fields
    return (by or desk.cast.builder).browser.post(path or chat_path(desk), fields)


def runs_of(desk):
    with desk.cast.scope():
        return [{"id": str(pk)} for pk in Run.objects.order_by("created_at").values_list("pk", flat=True)]


def decide(person, approval, **fields):
    fields = {"verdict": "approve", "hash": approval["hash"]} | fields
    return person.browser.post(f"/approvals/{approval['id']}/decide", fields, follow=True)


def titles(html):
    return re.findall(r'class="step-title"><b>(.*?)</b>', html)


@pytest.mark.parametrize(
    ("path", "lesson"),
    [("/", "No agent to talk to yet"), ("/runs", "No runs yet"), ("/approvals", "Nothing is waiting")],
)
def test_empty_pages_teach(shop, path, lesson):
    assert lesson in page(shop.user, path)


def test_home_shows_each_person_what_they_can_decide(shop, open_desk):
    desk = open_desk(ASK_REFUND)
    desk.run(by=shop.owner)
    assert "Call to decide" in page(shop.operator, "/")
    for person in (shop.owner, shop.builder, shop.user):
        assert "Call to decide" not in page(person, "/")
    assert "Chat with support" in page(shop.builder, "/")


def test_a_double_submit_starts_one_run_and_the_conversation_goes_on(open_desk):
    desk, once = open_desk(say("Hi")), uuid.uuid4()
    first, second = send(desk, "Hello", once=once), send(desk, "Hello", once=once)
    assert first.url == second.url
    assert len(runs_of(desk)) == 1
    assert send(desk, "And more", path=first.url, once=once).url == first.url
    assert len(runs_of(desk)) == 2


def test_a_chat_is_unmasked_for_its_owner_alone_and_its_markdown_is_safe(shop, open_desk):
    desk = open_desk(say(f"**Sent** to {EMAIL} {SCRIPT} ![x](http://example.com/x.png)"))
    url = send(desk, f"Write to {EMAIL} {SCRIPT}").url
    [run] = runs_of(desk)
    desk.drive(run)
    html = page(shop.builder, url)
    assert html.count(EMAIL) == 2
    assert "<strong>Sent</strong>" in html
    assert 'src="http://example.com' not in html
    page(shop.owner, url, 404)
    others = [page(shop.owner, path) for path in ("/", "/runs", f"/runs/{run['id']}")]
    assert not any(EMAIL in each for each in others)
    assert not any(SCRIPT in each for each in (html, *others))


def test_a_chat_offers_only_where_the_person_may_run(shop, open_desk):
    desk = open_desk(say("Hi"))
    assert "?environment=dev" in page(shop.builder, chat_path(desk))
    assert "You cannot run this agent here" in page(shop.operator, chat_path(desk))
    assert send(desk, "Hello", by=shop.operator, path=f"{chat_path(desk)}?environment=dev").status_code == 403
    assert "not deployed anywhere" in send(desk, "Hello", path=f"{chat_path(desk)}?environment=moon").text
    page(shop.builder, f"{chat_path(desk)}?conversation=nonsense", 404)
    assert runs_of(desk) == []


def test_a_custom_input_schema_becomes_a_form(shop, open_desk):
    properties = {
        "order": {"type": "string", "pattern": "^A-"},
        "count": {"type": "integer"},
        "size": {"enum": [10, 20]},
        "gift": {"type": "boolean"},
        "tags": {"type": "array"},
    }
    desk = open_desk(say("Hi"), agent={"input": {"type": "object", "properties": properties, "required": ["order"]}})
    fields = {"input.order": "A-1", "input.count": "0", "input.size": "1", "input.gift": "1", "input.tags": '["x"]'}
    for name, wrong in {"input.order": "B-1", "input.tags": "[oops"}.items():
        form = send(desk, **fields | {name: wrong}).context["form"]
        assert (list(form.errors), form[name].value()) == ([name], wrong)
    url = send(desk, **fields).url
    desk.drive(*runs_of(desk))
    assert load_json(desk.told) == {"order": "A-1", "count": 0, "size": 20, "gift": False, "tags": ["x"]}
    assert "<dt>order</dt>" in page(shop.builder, url)


def test_the_requester_confirms_in_the_chat(shop, open_desk):
    desk = open_desk(ASK_REFUND, say("Done"), refund={"confirm": "requester"})
    url = send(desk, "Refund").url
    [approval] = desk.drive(*runs_of(desk))["approvals"]
    assert approval["hash"] in page(shop.builder, url)
    assert "waits for the requester" in page(shop.operator, "/approvals")
    decide(shop.builder, approval, stay="")
    assert desk.drive(*runs_of(desk))["status"] == "SUCCEEDED"
    assert len(desk.writes) == 1


def test_a_failure_is_explained_in_the_chat_and_the_trace(shop, open_desk):
    desk = open_desk(Answer(401, {"error": {"message": "Wrong key."}}))
    url = send(desk, "Hello").url
    run = desk.drive(*runs_of(desk))
    assert "401" in page(shop.builder, url)
    assert "The model failed" in page(shop.builder, f"/runs/{run['id']}")


def test_a_call_is_decided_only_by_another_person_on_the_hash_shown(shop, open_desk):
    desk = open_desk(LOOK_UP, ASK_REFUND, say("Done"))
    run = desk.run(by=shop.owner)
    [approval] = run["approvals"]
    assert "your own request" in page(shop.owner, "/approvals")
    assert decide(shop.owner, approval).status_code == 403
    html = page(shop.operator, "/approvals")
    assert f'name="hash" value="{approval["hash"]}"' in html
    assert "shipped" in html
    assert "Look at the call again" in decide(shop.operator, approval, hash="0" * 64).text
    assert "verdict: This field is required" in decide(shop.operator, approval, verdict="").text
    assert "Not sent yet" in decide(shop.operator, approval).text
    desk.drive(run)
    assert "Sent once." in page(shop.operator, "/approvals?status=approved")
    assert len(desk.writes) == 1


def test_only_the_decider_sees_arguments_unmasked(shop, open_desk):
    open_desk(call(("refund_order", {"order_id": EMAIL, "amount": 1}))).run()
    assert EMAIL in page(shop.operator, "/approvals")
    assert EMAIL not in page(shop.viewer, "/approvals")


@given(st.dictionaries(st.text(), st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"))))
def test_exact_arguments_hide_nothing_and_lose_nothing(arguments):
    shown = exact(arguments)
    assert json.loads(shown) == arguments
    assert shown.replace("\n", "").isprintable()


def test_the_trace_has_a_row_for_each_step(shop, open_desk, instant_retries):
    answers = iter([Answer(503), ORDER])
    invalid = call(("refund_order", {"amount": 1}))
    desk = open_desk(LOOK_UP, invalid, ASK_REFUND, say("Sorry"), service=lambda request: next(answers))
    run = desk.run(metadata={"ticket": "T-77"})
    desk.decide(run, "reject", reason="Too late")
    desk.drive(run)
    html = page(shop.viewer, f"/runs/{run['id']}")
    assert titles(html) == [
        *(
            "Started by builder",
            "Model default@1",
            "lookup_order@1",
            "Model default@1",
            "refund_order@1",
            "Model default@1",
        ),
        *("Approval of refund_order", "refund_order@1", "Model default@1", "Succeeded"),
    ]
    for text in (
        "attempt 2",
        "Invalid, not sent",
        "Rejected by operator",
        "Never sent",
        "T-77",
        "$0.00018",
        "$0.00072",
    ):
        assert text in html
    assert "Originals" not in html
    assert f"/runs/{run['id']}/reveal/1" in page(shop.auditor, f"/runs/{run['id']}")
    page(shop.user, f"/runs/{run['id']}", 404)


def test_a_run_is_paused_resumed_and_cancelled_from_its_trace(shop, open_desk):
    desk = open_desk(ASK_REFUND)
    run = desk.run()
    path = f"/runs/{run['id']}"
    assert f"{path}/pause" not in page(shop.viewer, path)
    assert shop.viewer.browser.post(f"{path}/pause").status_code == 403
    for verb, status in {"pause": "PAUSED", "resume": "WAITING_USER", "cancel": "CANCELLED"}.items():
        assert f"{path}/{verb}" in page(shop.operator, path)
        shop.operator.browser.post(f"{path}/{verb}")
        assert desk.drive(run)["status"] == status
    assert titles(page(shop.operator, path))[-4:-1] == [
        f"{each} by operator" for each in ("Paused", "Resumed", "Stopped")
    ]
    assert "before anyone decided" in page(shop.operator, "/approvals?status=cancelled")


@pytest.mark.parametrize(
    ("choice", "status", "writes"),
    [
        ("mark_done", "SUCCEEDED", 1),
        ("skip", "SUCCEEDED", 1),
        ("retry", "WAITING_USER", 2),
        ("terminate", "CANCELLED", 1),
    ],
)
def test_an_unknown_outcome_is_settled_once(shop, open_desk, choice, status, writes):
    desk = open_desk(ASK_REFUND, say("Done"), service=lambda request: HANG_UP)
    run = desk.run()
    desk.decide(run)
    desk.drive(run)
    path = f"/runs/{run['id']}"
    assert "Held run" in page(shop.operator, "/")
    assert "It happened" not in page(shop.builder, path)
    seen = re.search(r'name="seen" value="(\d+)"', page(shop.operator, path))[1]
    for _ in range(2):
        shop.operator.browser.post(f"{path}/resume", {"choice": choice, "seen": seen})
        assert desk.drive(run)["status"] == status
    assert len(desk.writes) == writes
    assert "moved on meanwhile" in page(shop.operator, path)


def test_runs_are_filtered(shop, open_desk):
    desk = open_desk(say("Hi"))
    desk.run("First", metadata={"ticket": "T-1"})
    desk.submit("Second")
    for query, shown, hidden in (("q=T-1", "First", "Second"), ("status=QUEUED", "Second", "First")):
        html = page(shop.viewer, f"/runs?{query}")
        assert f">{shown}<" in html
        assert f">{hidden}<" not in html


def test_pages_use_a_fixed_number_of_queries(shop, open_desk):
    desk = open_desk(ASK_REFUND)
    url = send(desk, "Refund").url

    def counts():
        desk.drive(runs_of(desk)[-1])
        for path in ("/", "/runs", "/approvals", url):
            page(shop.builder, path)
            with CaptureQueriesContext(connection) as queries:
                page(shop.builder, path)
            yield len(queries)

    desk.drive(runs_of(desk)[-1])
    send(desk, "Again", path=url)  # a repeated request's card also names the first
    few = list(counts())
    for _ in range(3):
        send(desk, "Again", path=url)
        desk.drive(runs_of(desk)[-1])
    assert list(counts()) == few


def test_a_long_trace_is_paged(shop, open_desk):
    many = [call(*[("lookup_order", {"order_id": f"A-{turn}-{each}"}) for each in range(30)]) for turn in range(14)]
    desk = open_desk(*many, say("Done"), agent={"max_turns": 20})
    run = desk.run()
    assert desk.row(run).seq > 1000
    pages = [titles(page(shop.viewer, f"/runs/{run['id']}?page={number}")) for number in (1, 2)]
    assert [len(each) for each in pages] == [400, 37]


def test_an_approval_node_asks_its_question_with_a_form(shop, open_desk):
    form = {"type": "object", "properties": {"days": {"type": "integer", "maximum": 5}}, "required": ["days"]}
    nodes = {"ask": {"type": "approval", "message": "How long?", "form": form}}
    desk = open_desk(say("Hi"), agent={"flow": {"start": "ask", "nodes": nodes}})
    run = desk.run()
    [approval] = run["approvals"]
    assert "has a question" in page(shop.operator, "/")
    html = page(shop.operator, "/approvals")
    assert "How long?" in html
    assert 'name="values.days"' in html
    assert "values.days: " in decide(shop.operator, approval, **{"values.days": 9}).text
    decide(shop.operator, approval, **{"values.days": 3})
    assert desk.drive(run)["output"] == {"days": 3}
    assert "Approved by operator" in page(shop.viewer, f"/runs/{run['id']}")


def test_a_run_that_is_out_of_budget_is_continued_with_more(shop, open_desk):
    desk = open_desk(say("Hi"), agent={"budget": {"run_usd": "0.000001"}})
    run = desk.run()
    path = f"/runs/{run['id']}"
    assert "The budget stopped it" in page(shop.builder, path)
    assert 'name="budget_usd"' in page(shop.operator, path)
    shop.operator.browser.post(f"{path}/resume", {"budget_usd": "2"})
    assert desk.drive(run)["status"] == "SUCCEEDED"
    assert "of a $2.00 budget" in page(shop.builder, path)


def test_a_lost_worker_shows_as_a_row(shop, open_desk, monkeypatch, instant_retries):
    desk = open_desk(say("Hi"))
    run = desk.submit()
    at_commit(monkeypatch, 1, before=raising(Crash()))
    assert finish(desk, run)["status"] == "SUCCEEDED"
    assert "Taken over by another worker" in titles(page(shop.viewer, f"/runs/{run['id']}"))
