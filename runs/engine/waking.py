"""The message that says "look at this run". It says no more, so losing or repeating one is harmless."""

import logging
from uuid import UUID

import redis
from celery import current_app
from kombu.exceptions import OperationalError

logger = logging.getLogger(__name__)

LOOK = "runs.look"
RESEND_SECONDS = 8


def send_for_worker(tenant_id: UUID, run_id: UUID) -> None:
    try:
        current_app.send_task(LOOK, (tenant_id.hex, run_id.hex), ignore_result=True)
    except (OperationalError, redis.RedisError) as error:
        logger.warning("Run %s waits for the sweeper, since the broker is away: %s", run_id, error)
