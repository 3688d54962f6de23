import time
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
import redis

from reins.core import limits, valkey
from reins.core.limits import Breaker, Rate, Slots, wait_for


@pytest.fixture
def key(db):
    return uuid4().hex


def test_a_rate_is_paid_by_cost_once_per_holder_and_all_or_none(key):
    calls, tokens = Rate(key + "calls", 2), Rate(key + "tokens", 600, cost=400)
    assert wait_for(calls, tokens, holder="a") == wait_for(calls, tokens, holder="a") == 0
    assert 15 < wait_for(calls, tokens, holder="b") <= 20
    assert wait_for(Rate(tokens.key, 600, cost=-300)) == 0
    assert wait_for(calls, tokens, holder="b") == 0
    assert 25 < wait_for(calls) <= 30


def test_a_cost_above_the_whole_allowance_passes_once_and_is_paid_off(key):
    assert wait_for(Rate(key, 10, cost=20)) == 0
    assert wait_for(Rate(key, 10)) > 60


def test_slots_are_shared_kept_by_their_holder_and_expire(key):
    slots = Slots(key, 3)
    with ThreadPoolExecutor(8) as pool:
        holders = [name for name in pool.map(lambda name: slots.take(name, 60) and name, "abcdefgh") if name]
    assert len(holders) == slots.in_use() == 3
    slots.release(holders[0])
    assert slots.take("y", 60)
    assert not slots.take("z", 60)
    assert slots.take("y", 0.001)
    time.sleep(0.01)
    assert slots.take("z", 60)


def test_a_breaker_opens_lets_one_probe_through_and_closes(key):
    breaker, brief = Breaker(key, threshold=2, pause=30), Breaker(key, threshold=2, pause=0.001)
    breaker.failed()
    breaker.succeeded()
    breaker.failed()
    breaker.failed(retry=True)
    assert breaker.wait("a") == 0
    breaker.failed()
    assert breaker.wait("a") > 20
    assert breaker.state().state == "open"
    brief.failed()
    time.sleep(0.01)
    assert breaker.wait("probe") == breaker.wait("probe") == 0
    assert breaker.wait("other") > 0
    assert breaker.state().state == "half_open"
    breaker.succeeded()
    assert (breaker.state().state, breaker.wait("other")) == ("closed", 0)


def test_a_healthy_breaker_asks_valkey_once_for_many_calls(key, monkeypatch):
    monkeypatch.setattr(limits, "VIEW_SECONDS", 60)
    breaker = Breaker(key)
    breaker.wait("first")
    monkeypatch.setattr(valkey.client(), "execute_command", lambda *command: pytest.fail("It asked again."))
    assert breaker.wait("second") == 0
    breaker.succeeded()


def test_limits_let_calls_through_while_valkey_is_away(key, monkeypatch, tmp_path):
    assert Slots(key, 1).take("a", 60)
    away = redis.ConnectionPool.from_url(f"unix://{tmp_path}/none")
    monkeypatch.setattr(valkey.client(), "connection_pool", away)
    monkeypatch.setattr(limits.Counter, "paused_until", 0.0)
    assert Slots(key, 1).take("b", 60)
    assert wait_for(Rate(key, 1)) == wait_for(Rate(key, 1)) == Breaker(key).wait("b") == 0
