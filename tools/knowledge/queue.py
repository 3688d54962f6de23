"""PostgreSQL holds the queue of uploads. Valkey only wakes an indexer early, and knows whether one is alive."""

import time
from contextlib import suppress

from redis import RedisError

from reins.core import valkey

PATIENCE_SECONDS = 300
_WAKE, _ALIVE = "indexing", "indexing.alive"


def wake() -> None:
    with suppress(RedisError):
        valkey.client().lpush(_WAKE, 1)
        valkey.client().ltrim(_WAKE, 0, 0)


def wait() -> None:
    try:
        valkey.client().blpop([_WAKE], timeout=1)
    except RedisError:
        time.sleep(1)


def show_life() -> None:
    with suppress(RedisError):
        valkey.client().set(_ALIVE, 1, ex=PATIENCE_SECONDS)


def is_served() -> bool:
    return bool(valkey.client().exists(_ALIVE))
