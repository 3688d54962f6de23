"""The recovery pages and their API, and how a flow's run is shown."""

import re
from itertools import combinations

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from agents.diagram import draw
from agents.nodes import Flow
from reins.core.specs import parse
from runs.models import Event
from runs.pages.trace import Trace
from runs.recovery.progress import progress_of
from tests.desk import ORDER
from tests.runs.generated_flows import Generator
from tests.runs.test_flows import approve, code, end, failing_once, flow, group, look_up, refund, undo, with_helper
from tests.runs.test_pages import page, titles
from tests.servers import Answer, say

pytestmark = pytest.mark.usefixtures("instant_retries")
PHONE = "13812345678"


def choose(person, run, html, choice, **more):
    assert f'value="{choice}"' in html
    seen = re.search(r'name="seen" value="(\d+)"', html)[1]
    person.browser.post(f"/runs/{run['id']}/resume", {"choice": choice, "seen": seen} | more)


def test_an_unknown_outcome_is_listed_and_settled_with_a_reference(open_desk, shop, rival):
    agent = flow(look=look_up(next="pay"), pay=refund(next="done"), done=end(paid="{{ pay.reference }}"))
    desk = open_desk(service=lambda request: ORDER if request.method == "GET" else Answer(500), agent=agent)
    run = desk.run(f"Call {PHONE}")
    assert "No run is held" in page(shop.operator, "/recovery")
    approve(desk, run)
    [held] = shop.operator.get("/held-runs")["results"]
    assert held == shop.operator.get(f"/held-runs/{run['id']}")
    assert (held["kind"], held["node"], held["checkpoint"]) == ("unknown_outcome", "pay", "look")
    assert (held["arguments"]["amount"], held["values"]["look"]) == (5, ORDER)
    assert rival.operator.get("/held-runs")["results"] == shop.user.get("/held-runs")["results"] == []
    assert "It happened" not in page(shop.viewer, "/recovery")
    html = page(shop.operator, "/recovery")
    assert PHONE not in html + str(held)
    choose(shop.operator, run, html, "mark_done", note="R-77")
    assert shop.operator.get("/held-runs")["results"] == []
    assert (desk.drive(run)["output"], len(desk.writes)) == ({"paid": "R-77"}, 1)


def test_a_held_node_offers_only_what_applies(open_desk, shop):
    desk = open_desk(agent=flow(pay=refund(next="boom", compensate=undo("A-1")), boom=code("1 / 0", on_error="hold")))
    run = approve(desk, desk.run())
    held = shop.operator.get(f"/held-runs/{run['id']}")
    assert held["actions"] == ["retry", "skip", "terminate", "compensate"]
    assert "Skipping ends the run" in held["suggestion"]
    choose(shop.operator, run, page(shop.operator, "/recovery"), "compensate")
    assert approve(desk, desk.drive(run))["status"] == "FAILED"
    assert "Undoing pay" in titles(page(shop.operator, f"/runs/{run['id']}"))


def test_dead_letters_are_listed_in_fixed_queries_and_continued(open_desk, shop):
    desk = open_desk(service=failing_once("A-1", times=8), agent=flow(first=look_up("B", next="look"), look=look_up()))

    def queries():
        page(shop.operator, "/recovery/dead-letters")
        with CaptureQueriesContext(connection) as captured:
            page(shop.operator, "/recovery/dead-letters")
        return len(captured)

    older, few = desk.run(), queries()
    newer = desk.run()
    assert queries() == few
    listed = shop.operator.get("/dead-letters")["results"]
    assert [(each["id"], each["node"]) for each in listed] == [(newer["id"], "look"), (older["id"], "look")]
    choose(shop.operator, newer, page(shop.operator, "/recovery/dead-letters"), "retry")
    choose(shop.operator, older, page(shop.operator, "/recovery/dead-letters"), "terminate")
    assert "No dead letters" in page(shop.operator, "/recovery/dead-letters")
    assert desk.drive(newer)["output"] == ORDER
    assert marks(page(shop.operator, f"/runs/{newer['id']}")) == {"first": "green", "look": "green"}


def marks(html):
    return {name: tone for tone, name in re.findall(r'class="flow-node[^"]* state-(\w+)" data-node="(\w+)"', html)}


def test_a_flows_trace_nests_calls_under_nodes_and_shows_how_far_it_is(open_desk, shop):
    each = {"type": "for_each", "items": ["a", "b"], "nodes": {"one": look_up("{{ item }}")}}
    gather = group(each=each, never=code("1", when="false")) | {"next": "pay"}
    desk = open_desk(agent=flow(gather=gather, pay=refund(next="done"), done=end()))
    run = desk.run()
    path = f"/runs/{run['id']}"
    html = page(shop.viewer, path)
    assert titles(html)[1:] == [
        *("gather", "each", "Item 1", "one", "lookup_order@1", "Item 2", "one", "lookup_order@1", "never"),
        *("pay", "Approval of refund_order", "refund_order@1"),
    ]
    assert marks(html) == {"gather": "green", "each": "green", "one": "green", "never": "grey", "pay": "yellow"}
    assert "At pay: 3 steps done, about 2 to go" in html
    approve(desk, run)
    assert marks(page(shop.viewer, path))["done"] == "green"
    with shop.scope():
        progress = progress_of(desk.row(run))
    assert (progress.done, progress.remaining, progress.node) == (5, 0, None)


def test_called_runs_link_both_ways(open_desk, shop):
    _desk, run, child = with_helper(open_desk, shop, say("Done."), helper={})
    assert f'href="/runs/{child["id"]}"' in page(shop.viewer, f"/runs/{run['id']}")
    assert f'href="/runs/{run["id"]}"' in page(shop.viewer, f"/runs/{child['id']}")


@pytest.mark.parametrize("kind", ["model.pondered", "tool.mused", "other"])
def test_an_event_that_the_page_does_not_know_is_a_plain_row(kind):
    now = timezone.now()
    [row] = Trace([Event(seq=1, type=kind, at=now, data={"call": 9, "reason": "Why", "depth": 2})]).timeline(now)
    assert (row.title, row.text, row.arguments) == (kind, "Why", {"depth": 2})


def test_no_two_boxes_of_a_diagram_overlap():
    def check(drawing):
        for a, b in combinations(drawing.boxes, 2):
            assert a.x + a.width < b.x or b.x + b.width < a.x or a.y + a.height < b.y or b.y + b.height < a.y
        for box in drawing.boxes:
            assert -0.01 < box.x < drawing.width - box.width + 0.01
            if box.inside:
                check(box.inside)

    for seed in range(100):
        check(draw(parse(Generator(seed).agent()["flow"], Flow).nodes, {}))
