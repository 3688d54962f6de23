from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.models import Agent
from reins.core import limits
from reins.core.db.scope import briefly
from reins.core.errors import TooMany
from runs import quotas as run_quotas
from runs.actions import start_run
from runs.quotas import admit_run
from tenants.support import quotas
from tests.desk import ASK_REFUND, Desk, agent_document
from tests.servers import say
from tests.stack import free_port
from tests.tenants.support.staff import audited, fresh


def admit(cast):
    with cast.scope():
        admit_run(fresh(cast))


@pytest.fixture
def valkey_away(monkeypatch):
    nobody = redis.Redis("127.0.0.1", free_port(), retry=None)
    for counter in (limits._pace, run_quotas._take, run_quotas._issue):
        monkeypatch.setattr(counter, "_script", nobody.register_script(counter._source))
    monkeypatch.setattr(limits.Counter, "paused_until", 0)


def test_a_key_over_its_rate_is_told_when_to_return_and_other_keys_go_on(shop, staff):
    staff.set_quota(shop, requests_per_second=1)
    answers = [shop.builder.get("/quota", expect=None) for _ in range(12)]
    assert [answer.status_code for answer in answers[:4]] == [200] * 4
    refused = next(answer for answer in answers if answer.status_code == 429)
    assert (refused["Retry-After"], refused["Content-Type"]) == ("1", "application/problem+json")
    assert shop.viewer.get("/quota")["requests_per_second"] == 1
    assert audited(shop, "quota.changed")[0].details["before"]["requests_per_second"] == 500
    assert "500 → 1" in staff.get("support_quota_history", shop.tenant.pk)


def test_the_default_rate_admits_a_burst_of_a_thousand(shop):
    with shop.scope():
        key = shop.builder.member.keys.get()
    assert [quotas.admit_request(shop.tenant, key) for _ in range(1000)] == [None] * 1000


def test_without_valkey_the_api_answers_and_run_quotas_hold(shop, staff, valkey_away):
    with Desk(shop) as desk:
        staff.set_quota(shop, requests_per_second=1, runs_per_day=1)
        for _ in range(8):
            shop.builder.get("/quota")
        desk.submit()
    with pytest.raises(TooMany):
        admit(shop)


def test_runs_that_wait_for_people_are_not_in_progress(shop, staff):
    with Desk(shop, ASK_REFUND) as desk:
        staff.set_quota(shop, runs_in_progress=1)
        assert desk.run()["status"] == "WAITING_USER"
        desk.submit()
        refused = desk.submit(expect=None)
    assert (refused.status_code, refused["Retry-After"]) == (429, "1")
    assert "runs in progress" in refused.json()["detail"]


def test_ended_runs_count_towards_the_day_until_the_quota_is_raised(shop, staff):
    with Desk(shop, say("Hi")) as desk:
        staff.set_quota(shop, runs_per_day=1)
        desk.run()
    with pytest.raises(TooMany, match="a day") as refused:
        admit(shop)
    assert 0 < refused.value.retry_after <= 86400
    staff.set_quota(shop, runs_per_day=2)
    admit(shop)


@pytest.mark.parametrize("most", [1, run_quotas.MARGIN + 6])
def test_runs_submitted_at_once_fill_the_quota_and_no_more(shop, staff, most):
    Desk(shop).close()
    staff.set_quota(shop, runs_in_progress=most)
    actor = shop.builder.actor

    def submit(_):
        try:
            with briefly(), shop.scope():
                return start_run(Agent.objects.get(), "dev", {"message": "Hi"}, actor=actor)
        except TooMany:
            return None

    with ThreadPoolExecutor(6) as pool:
        assert len([run for run in pool.map(submit, range(most + 8)) if run]) == most


def test_far_from_the_limit_admitting_a_run_makes_no_query(shop):
    tenant = fresh(shop)
    with shop.scope():
        admit_run(tenant)
        with CaptureQueriesContext(connection) as queries:
            admit_run(tenant)
    assert not queries


def test_a_tenant_has_room_for_only_so_many_agents(shop, staff):
    staff.set_quota(shop, agents=1)
    Desk(shop).close()
    shop.builder.apply(agent_document(prompt="A new version needs no room."))
    assert "may have 1 agents" in shop.builder.apply(agent_document(name="second"), expect=409)["detail"]
