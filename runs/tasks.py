import threading
import time
from contextlib import suppress
from typing import Any
from uuid import UUID

import redis
from celery import shared_task, signals
from django.core.exceptions import ImproperlyConfigured

from reins.core import valkey
from reins.core.db.scope import rows
from reins.core.db.security import require_confined_role
from reins.core.periodic import every
from runs.engine.driver import drive
from runs.engine.waking import LOOK, RESEND_SECONDS, send_for_worker

HEARTBEAT = "reins.workers"


@shared_task(name=LOOK)
def look(tenant_id: str, run_id: str) -> None:
    drive(UUID(tenant_id), UUID(run_id))


@every(0.25)
def sweep() -> None:
    for tenant_id, run_id in rows("SELECT * FROM reins_due_runs(%s, 1000)", [RESEND_SECONDS]):
        send_for_worker(tenant_id, run_id)


def _beat() -> None:
    while True:
        with suppress(redis.RedisError):
            valkey.client().set(HEARTBEAT, 1, ex=4)
        time.sleep(1)


@signals.worker_init.connect
def refuse_unconfined_role(**_: Any) -> None:
    try:
        require_confined_role()
    except ImproperlyConfigured as error:
        raise SystemExit(str(error)) from None  # Celery logs any other exception from a signal, and carries on


@signals.worker_ready.connect
def announce(**_: Any) -> None:
    threading.Thread(target=_beat, name="heartbeat", daemon=True).start()
