"""Valkey holds only what may be lost: wake-up messages, hints to readers, and counters."""

import logging
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any
from uuid import UUID

import redis
from channels.layers import get_channel_layer
from django.conf import settings

logger = logging.getLogger(__name__)

HINT_SECONDS = 0.025


@cache
def client() -> redis.Redis:
    pool = redis.BlockingConnectionPool.from_url(settings.REDIS_URL, max_connections=32, socket_timeout=2, timeout=2)
    return redis.Redis(connection_pool=pool)


def name(tenant_id: UUID, *parts: object) -> str:
    """Every key and group starts with its tenant."""
    return ".".join(map(str, (tenant_id.hex, *parts)))


def topic(group: str) -> str:
    return f"{settings.CHANNEL_PREFIX}__group__{group}"


def publish(group: str, message: dict[str, Any]) -> int:
    """`group_send` without an event loop. Returns how many processes listen. Readers poll for what gets lost."""
    try:
        listeners: int = client().publish(topic(group), get_channel_layer().serialize(message))
    except redis.RedisError as error:
        logger.warning("A live update was not delivered: %s", error)
        return 0
    return listeners


class _Outbox:
    """Hints leave from one thread, several to a round trip, and a group is told once however often it was hinted."""

    def __init__(self) -> None:
        self._waiting: dict[str, str] = {}
        self._filled = threading.Event()
        self._started = threading.Lock()

    def __call__(self, group: str, kind: str) -> None:
        self._waiting[group] = kind
        if not self._filled.is_set():
            self._filled.set()
            if self._started.acquire(blocking=False):
                threading.Thread(target=self._send_for_ever, name="hints", daemon=True).start()

    def _send_for_ever(self) -> None:
        while self._filled.wait():
            self._filled.clear()
            pipeline = client().pipeline(transaction=False)
            for group in list(self._waiting):
                pipeline.publish(topic(group), _serialized(self._waiting.pop(group)))
            try:
                pipeline.execute()
            except redis.RedisError as error:
                logger.warning("Live updates were not delivered: %s", error)
            time.sleep(HINT_SECONDS)


@cache
def _serialized(kind: str) -> bytes:
    message: bytes = get_channel_layer().serialize({"type": kind})
    return message


hint = _Outbox()


class Subscription:
    def __init__(self, queue: Any) -> None:
        self._queue = queue

    async def receive(self) -> dict[str, Any]:
        """Safe to cancel, unlike the layer's own `receive`, which then unsubscribes."""
        message: dict[str, Any] = get_channel_layer().deserialize(await self._queue.get())
        return message


@asynccontextmanager
async def subscription(*groups: str) -> AsyncIterator[Subscription]:
    layer = get_channel_layer()
    channel = await layer.new_channel()
    try:
        for group in groups:
            await layer.group_add(group, channel)
        yield Subscription(layer.channels[channel])
    finally:
        for group in groups:
            await layer.group_discard(group, channel)
        del layer.channels[channel]
        await layer._get_shard(channel).unsubscribe(channel)
