"""Valkey holds only what may be lost: wake-up messages, hints to readers, and counters."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any
from uuid import UUID

import redis
from channels.layers import get_channel_layer
from django.conf import settings

logger = logging.getLogger(__name__)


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
