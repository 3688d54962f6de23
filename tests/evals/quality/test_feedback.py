import html
import re

from django.db import connection
from django.template import RequestContext, Template
from django.test import RequestFactory
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from evals.quality.report import mean_score
from evals.quality.signals import faulted, feedback_of
from evals.quality.tasks import check_runs
from runs.models import Run
from tenants.audit.models import Entry
from tests.servers import say

PHONE = "13812345678"


def signals(shop):
    with shop.scope():
        return {str(run.pk) for run in faulted(Run.objects.all())}, feedback_of(Run.objects.all())


def test_only_its_requester_rates_an_answer_and_it_counts_once(open_desk, shop, rival):
    desk = open_desk(say("Hi"), say("Hi"))
    run = desk.submit()
    path = f"/runs/{run['id']}/feedback"
    shop.builder.post(path, {"helpful": True}, expect=409)
    desk.drive(run)
    shop.owner.post(path, {"helpful": True}, expect=403)
    rival.owner.post(path, {"helpful": True}, expect=404)
    shop.builder.post(path, {"helpful": True, "comment": "x" * 2001}, expect=400)
    shop.builder.post(path, {"helpful": True})
    said = shop.builder.post(path, {"helpful": False, "comment": f"Wrong. Call me on {PHONE}"})
    assert said["comment"].startswith("Wrong.")
    assert PHONE not in said["comment"]
    assert signals(shop) == ({run["id"]}, (0, 1))

    review = f"/runs/{run['id']}/review"
    shop.viewer.post(review, {"good": True}, expect=403)
    shop.operator.post(review, {"good": True, "note": "It was right."})
    shop.builder.post(path, {"helpful": False, "comment": "Still wrong"})
    assert signals(shop) == (set(), (0, 1))
    assert shop.builder.post(path, {"helpful": None})["comment"] == ""
    assert signals(shop) == (set(), (0, 0))
    shop.builder.post(path, {"helpful": False})
    assert signals(shop)[0] == {run["id"]}  # a complaint that the review had not seen
    shop.builder.post(path, {"helpful": True})
    shop.operator.post(review, {"good": False})
    assert signals(shop) == ({run["id"]}, (1, 0))


def test_an_integration_speaks_for_its_end_user_whose_words_are_erased_with_them(open_desk, shop):
    desk = open_desk(say("Hi Zelda"))
    rules = [{"name": "nameless", "forbids": "zelda"}]
    shop.owner.apply({"kind": "Checks", "name": "c", "agent": "support", "sample": 1, "rules": rules})
    run = desk.run(by=shop.owner, end_user="c-1", metadata={"intent": "Zelda's refund"})
    check_runs()
    path, body = f"/runs/{run['id']}/feedback", {"helpful": False, "comment": "I am Zelda"}
    shop.owner.post(path, body, expect=400)
    shop.owner.post(path, body | {"end_user": "c-2"}, expect=400)
    shop.owner.post(path, body | {"end_user": "c-1"})
    shop.owner.post(
        f"/conversations/{run['conversation_id']}/score", {"score": 2, "comment": "Zelda", "end_user": "c-1"}
    )
    shop.operator.post(f"/runs/{run['id']}/review", {"good": False, "note": "Zelda is right"})
    assert str(shop.viewer.get(f"/assessments/{run['id']}")).count("Zelda") == 5

    shop.owner.post("/erasures", {"end_user": "c-1", "reason": "Her request"})

    left = shop.viewer.get(f"/assessments/{run['id']}")
    assert "Zelda" not in str(left)
    assert (left["helpful"], left["score"], left["findings"][0]["rule"]) == (False, 2, "nameless")
    assert shop.owner.call("POST", path, body | {"end_user": "c-1"}).status_code in (400, 409)
    assert shop.operator.browser.get(f"/quality/reviews/{run['id']}").status_code == 200
    with shop.scope():
        assert "Zelda" not in str(list(Entry.objects.values()))


def test_each_figure_of_the_report_leads_to_its_runs(open_desk, shop):
    desk = open_desk(*[say("Hi")] * 4)
    first = desk.run(metadata={"intent": "refund & <more>"})
    score = f"/conversations/{first['conversation_id']}/score"
    shop.builder.post(score, {"score": 1})
    second = desk.run(metadata={"intent": "refund & <more>"}, conversation_id=first["conversation_id"])
    third = desk.run()
    shop.builder.post(score, {"score": 6}, expect=400)
    shop.owner.post(score, {"score": 4}, expect=404)
    assert shop.builder.post(score, {"score": 4})["run_id"] == second["id"]
    for run, helpful in ((first, True), (second, False), (third, True)):
        shop.builder.post(f"/runs/{run['id']}/feedback", {"helpful": helpful})

    [whole] = shop.viewer.get("/assessments/report")["results"]
    assert (whole["counts"]["scored"], whole["score"]["value"], whole["flagged"]) == (1, 4, None)
    assert [round(whole["helpful"][name], 3) for name in ("low", "value", "high")] == [0.208, 0.667, 0.939]
    intents = shop.viewer.get("/assessments/report?by=intent")["results"]
    assert {each["group"]: each["counts"]["rated"] for each in intents} == {"refund & <more>": 2, "": 1}
    shop.viewer.get("/assessments/report?by=colour", expect=400)
    assert shop.user.get("/assessments/report")["results"] == []
    for by in ("agent", "version", "intent", "node"):
        page = shop.viewer.browser.get(f"/quality?by={by}").text
        assert "<more>" not in page
        figures = re.findall(r'href="/quality/runs(\?[^"]+)">(\d+)', page)
        assert len(figures) >= 7
        for query, count in figures:
            assert len(shop.viewer.get(f"/assessments{html.unescape(query)}")["results"]) == int(count)
    listed = shop.viewer.browser.get("/quality/runs?no_intent=true&signal=helpful").text
    assert third["id"] in listed
    assert first["id"] not in listed


def test_the_chat_controls_show_what_was_said_with_one_query(open_desk, shop):
    desk = open_desk(say("Hi"), say("Hi"))
    first = desk.run()
    desk.run(conversation_id=first["conversation_id"])
    browser = shop.builder.browser
    browser.post(f"/runs/{first['id']}/feedback", {"helpful": "no", "comment": '"><b>'})
    browser.post(f"/conversations/{first['conversation_id']}/score", {"score": "3"})
    source = "{% load quality %}{% for run in runs %}{% feedback_controls run %}{% endfor %}{% score_controls talk %}"

    def shown(person):
        request = RequestFactory().get("/")
        request.actor, request.user = person.actor, person.member.user
        with shop.scope():
            runs = list(Run.objects.all())
            context = RequestContext(request, {"runs": runs, "talk": runs[0].conversation})
            with CaptureQueriesContext(connection) as queries:
                return Template(source).render(context), sum("quality_" in each["sql"] for each in queries)

    page, queries = shown(shop.builder)
    assert (page.count("Not helpful"), page.count('aria-pressed="true"'), queries) == (2, 2, 1)
    assert page.count("csrfmiddlewaretoken") == page.count("<form")
    assert 'value="&quot;&gt;&lt;b&gt;"' in page
    assert shown(shop.owner)[0].strip() == ""


@given(st.lists(st.integers(1, 5), min_size=1, max_size=200))
def test_a_mean_score_is_inside_an_interval_that_is_never_a_point(scores):
    mean = sum(scores) / len(scores)
    found = mean_score(mean, (sum((each - mean) ** 2 for each in scores) / len(scores)) ** 0.5, len(scores))
    assert 1 <= found.low <= mean <= found.high <= 5
    assert found.low < found.high
