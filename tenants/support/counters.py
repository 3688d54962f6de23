"""Counters in Valkey, which limits must be able to do without."""

import logging
import time
from functools import cached_property

import redis
from redis.commands.core import Script

from reins.core import valkey

logger = logging.getLogger(__name__)

PAUSE_SECONDS = 5


class Counter:
    """A Lua script on one key."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._paused_until = 0.0

    @cached_property
    def _script(self) -> Script:
        return valkey.client().register_script(self._source)

    def __call__(self, key: str, *arguments: int) -> int | None:
        """None while Valkey is away. It is then left alone for a while, or every request would wait for a timeout."""
        if time.monotonic() < self._paused_until:
            return None
        try:
            answer: int | None = self._script([key], arguments)
        except redis.RedisError as error:
            self._paused_until = time.monotonic() + PAUSE_SECONDS
            logger.warning("Limits do without Valkey for %d seconds: %s", PAUSE_SECONDS, error)
            return None
        return answer
