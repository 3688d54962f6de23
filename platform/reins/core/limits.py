"""Limits that all workers share. Each check is one round trip to Valkey, and lets the call through without it."""

import logging
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import redis
from redis.commands.core import Script

from reins.core import valkey

logger = logging.getLogger(__name__)

PAUSE_SECONDS = 5
VIEW_SECONDS = 1
_MOST_VIEWS = 10_000
# Valkey's clock, in microseconds, so that the workers' own need not agree.
_NOW = "local clock = redis.call('TIME') local now = clock[1] * 1000000 + clock[2] "


def _micro(seconds: float) -> int:
    return round(seconds * 1_000_000)


class Counter:
    """A Lua script, which answers None while Valkey is away."""

    # After a failure Valkey is left alone for a while, or every check would wait for a timeout.
    paused_until = 0.0

    def __init__(self, source: str) -> None:
        self._source = source

    @cached_property
    def _script(self) -> Script:
        return valkey.client().register_script(self._source)

    def __call__(self, keys: str | list[str], *arguments: int | str) -> Any:
        if time.monotonic() < Counter.paused_until:
            return None
        try:
            return self._script([keys] if isinstance(keys, str) else keys, arguments)
        except redis.RedisError as error:
            Counter.paused_until = time.monotonic() + PAUSE_SECONDS
            logger.warning("Limits do without Valkey for %d seconds: %s", PAUSE_SECONDS, error)
            return None


# Each key holds the time by which its calls so far are paid for.
_pace = Counter(
    _NOW
    + """
local receipt, wait, paid = ARGV[1] ~= '' and KEYS[1] .. '.' .. ARGV[1], 0, {}
if receipt and redis.call('EXISTS', receipt) == 1 then return 0 end
for i, key in ipairs(KEYS) do
  local cost, burst = tonumber(ARGV[2 * i]), tonumber(ARGV[2 * i + 1])
  local owed = math.max((redis.call('GET', key) or 0) - now, 0)
  paid[i] = owed + cost
  if cost > 0 then wait = math.max(wait, owed + math.min(cost, burst) - burst) end
end
if wait > 0 then return wait end
for i, key in ipairs(KEYS) do
  redis.call('SET', key, string.format('%.0f', now + paid[i]), 'PX', math.max(math.ceil(paid[i] / 1000), 1))
end
if receipt then redis.call('SET', receipt, 1, 'EX', 10) end
return 0
"""
)


@dataclass(frozen=True)
class Rate:
    """At most `most` units in `seconds`, of which this call takes `cost`. A negative cost gives units back."""

    key: str
    most: int
    seconds: float = 60
    cost: int = 1


def wait_for(*rates: Rate, holder: str = "") -> float:
    """Pay every rate and answer 0, or pay none and answer the seconds to wait.

    A `holder` that asks again within 10 seconds does not pay again. A cost above `most` passes on a full allowance.
    """
    if not rates:
        return 0
    arguments = [_micro(each) for rate in rates for each in (rate.seconds * rate.cost / rate.most, rate.seconds)]
    return int(_pace([rate.key for rate in rates], holder, *arguments) or 0) / 1_000_000


_take = Counter(
    _NOW
    + """
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now)
if not redis.call('ZSCORE', KEYS[1], ARGV[1]) and redis.call('ZCARD', KEYS[1]) >= tonumber(ARGV[2]) then return 0 end
redis.call('ZADD', KEYS[1], now + ARGV[3], ARGV[1])
local life = math.ceil(ARGV[3] / 1000)
if redis.call('PTTL', KEYS[1]) < life then redis.call('PEXPIRE', KEYS[1], life) end
return 1
"""
)
_release = Counter("redis.call('ZREM', KEYS[1], ARGV[1])")
_in_use = Counter(_NOW + "return redis.call('ZCOUNT', KEYS[1], now, '+inf')")


@dataclass(frozen=True)
class Slots:
    key: str
    most: int

    def take(self, holder: str, seconds: float) -> bool:
        """Hold a slot for at most this long. Taking it again sets its expiry anew."""
        return bool(_take(self.key, holder, self.most, _micro(seconds)) != 0)

    def release(self, holder: str) -> None:
        _release(self.key, holder)

    def in_use(self) -> int:
        return int(_in_use(self.key) or 0)


# `left` is what remains of the pause: 0 while closed, negative once it is over.
_READ = (
    _NOW
    + """
local failures, ends, probe = unpack(redis.call('HMGET', KEYS[1], 'failures', 'ends', 'probe'))
local left = ends and (ends - now > 0 and ends - now or -1) or 0
"""
)
_look = Counter(_READ + "return {tonumber(failures or 0), left, probe and 1 or 0}")
_enter = Counter(
    _READ
    + """
if left < 0 then redis.call('HSET', KEYS[1], 'probe', ARGV[1], 'ends', string.format('%.0f', now + ARGV[2])) end
return {tonumber(failures or 0), probe == ARGV[1] and 0 or left}
"""
)
_fail = Counter(
    _NOW
    + """
if redis.call('HINCRBY', KEYS[1], 'failures', ARGV[3]) >= tonumber(ARGV[1]) then
  redis.call('HSET', KEYS[1], 'ends', string.format('%.0f', now + ARGV[2]))
  redis.call('HDEL', KEYS[1], 'probe')
end
redis.call('PEXPIRE', KEYS[1], math.ceil(ARGV[2] / 1000) + 600000)
"""
)
_reset = Counter("redis.call('DEL', KEYS[1])")
# Until when this process takes each breaker to be healthy. 0 marks one that has failures to its name.
_healthy_until: dict[str, float] = {}


# Longer than this, a call would rather fail, and be continued later, than wait for a service that is down.
BREAKER_PATIENCE_SECONDS = 15


@dataclass(frozen=True)
class BreakerState:
    state: Literal["closed", "open", "half_open"]
    failures: int
    retry_in: float


@dataclass(frozen=True)
class Breaker:
    """Opens after `threshold` failed calls in a row. After `pause` seconds one call probes, and its outcome decides."""

    key: str
    threshold: int = 10
    pause: float = 5

    def wait(self, holder: str) -> float:
        """0 if the call may go, or else the seconds until the next probe. The probe's holder may ask again."""
        now = time.monotonic()
        if now < _healthy_until.get(self.key, 0):
            return 0
        failures, left = _enter(self.key, holder, _micro(self.pause)) or (0, 0)
        if len(_healthy_until) > _MOST_VIEWS:
            _healthy_until.clear()
        _healthy_until[self.key] = 0 if failures else now + VIEW_SECONDS
        return max(int(left), 0) / 1_000_000

    def failed(self, *, retry: bool = False) -> None:
        """A retry can fail as the probe, but adds nothing to the count: a few bad requests are no outage."""
        _healthy_until[self.key] = 0
        _fail(self.key, self.threshold, _micro(self.pause), int(not retry))

    def succeeded(self) -> None:
        if not _healthy_until.get(self.key):
            _reset(self.key)
            _healthy_until[self.key] = time.monotonic() + VIEW_SECONDS

    def state(self) -> BreakerState:
        failures, left, probing = _look(self.key) or (0, 0, 0)
        if left < 0 or probing:
            return BreakerState("half_open", failures, 0)
        return BreakerState("open" if left else "closed", failures, left / 1_000_000)
