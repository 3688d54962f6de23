"""Rehearsals stay out of what belongs to real runs."""

from reins.core.limits import Breaker
from runs.overview import by_tenant
from tests.desk import LOOK_UP, agent_document, model_document
from tests.runs.test_flows import flow
from tests.runs.test_rehearsals import finish, replay
from tests.servers import say


def test_a_replay_neither_counts_against_a_models_limits_nor_waits_for_its_breaker(open_desk, monkeypatch):
    desk = open_desk(say("One."), say("Two."), model={"limits": {"requests_per_minute": 2}})
    run = desk.run()
    with monkeypatch.context() as patch:
        patch.setattr(Breaker, "wait", lambda self, holder: 30)
        assert replay(desk, run)["verdict"]["outcome"] == "same"
    assert replay(desk, run)["verdict"]["outcome"] == "same"
    assert desk.run()["status"] == "SUCCEEDED"


def test_a_replay_is_in_no_tools_figures_and_no_real_run_continues_it(open_desk, shop):
    desk = open_desk(LOOK_UP, say("Shipped."))
    run = desk.run()
    again = desk.get(replay(desk, run))
    [version] = shop.viewer.get(f"/tools/{desk.applied['lookup_order']['id']}/versions")["results"]
    assert version["last_7_days"]["calls"] == 1
    assert "no such conversation" in desk.submit(conversation_id=again["conversation_id"], expect=400)["detail"]
    desk.submit(conversation_id=run["conversation_id"])


def calling_support(shop):
    return shop.owner.apply(agent_document(name="boss", **flow(hand={"type": "agent", "agent": "support"})))["boss"]


def test_the_platforms_figures_count_a_called_agent_once_and_no_rehearsal(open_desk, shop):
    desk = open_desk(say("Hi."))
    shop.owner.post(f"/versions/{calling_support(shop)['version_id']}/deploy", {"environment": "dev"})
    run = desk.submit(agent="boss")
    finish(desk)
    replay(desk, run)
    figures = dict(by_tenant())[shop.tenant]
    assert (figures.runs_today, figures.runs_month) == (1, 1)
    assert figures.cost_today == figures.cost_month == desk.row(run).cost_usd > 0


def test_a_drill_needs_a_price_for_the_models_of_called_agents_too(open_desk, shop):
    desk = open_desk()
    body = {"input": {"message": "Hi"}, "node": "hand", "fault": "failure", "always": False}
    shop.builder.post(f"/versions/{calling_support(shop)['version_id']}/drill", body, expect=202)
    shop.owner.apply(model_document(desk.model.url, name="unpriced", price=None), agent_document(model="unpriced"))
    refusal = shop.builder.post(f"/versions/{calling_support(shop)['version_id']}/drill", body, expect=409)
    assert "no known price" in refusal["detail"]
