"""The message that says "look at this run". It says no more, so losing or repeating one is harmless."""

import logging
from typing import Literal
from uuid import UUID

import redis
from celery import current_app
from django import db
from kombu.exceptions import OperationalError

from reins.core.db.scope import rows

logger = logging.getLogger(__name__)

LOOK = "runs.look"
RESEND_SECONDS = 8

Lane = Literal["key", "interactive", "batch"]  # key is the interactive work of key tenants
QUEUES: dict[Lane, str] = {"key": "runs.key", "interactive": "runs", "batch": "runs.batch"}


def send_for_worker(tenant_id: UUID, run_id: UUID, lane: Lane | None = None) -> None:
    try:
        if lane is None:
            lane = rows("SELECT reins_lane(%s, %s)", [tenant_id, run_id])[0][0]
        current_app.send_task(LOOK, (tenant_id.hex, run_id.hex, lane), queue=QUEUES[lane], ignore_result=True)
    except (OperationalError, redis.RedisError, db.OperationalError) as error:
        logger.warning("Run %s waits for the sweeper, since a server is away: %s", run_id, error)
