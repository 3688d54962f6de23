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
from reins.core.periodic import every, isolated
from runs.engine.driver import draining, drive, fill_seats
from runs.engine.lanes import shares
from runs.engine.waking import LOOK, RESEND_SECONDS, Lane, send_for_worker

HEARTBEAT = "reins.workers"


@shared_task(name=LOOK)
def look(tenant_id: str, run_id: str, lane: Lane) -> None:
    try:
        if draining.is_set():
            send_for_worker(UUID(tenant_id), UUID(run_id), lane)
        else:
            drive(UUID(tenant_id), UUID(run_id))
    finally:
        shares.give_back(lane)


@signals.task_received.connect
def count_in(request: Any, **_: Any) -> None:
    """On the thread that fetches, so that the next fetch already knows of it."""
    if request.name == LOOK:
        shares.take(request.args[2])


@signals.worker_shutting_down.connect
def drain(**_: Any) -> None:
    draining.set()


@every(0.25)
def sweep() -> None:
    due = "SELECT tenant_id, id, reins_lane(tenant_id, id) FROM reins_due_runs(%s, 1000)"
    for tenant_id, run_id, lane in rows(due, [RESEND_SECONDS]):
        send_for_worker(tenant_id, run_id, lane)
    for (tenant_id,) in rows("SELECT reins_crowded_tenants()"):
        with isolated("tenant", tenant_id):
            fill_seats(tenant_id)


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
