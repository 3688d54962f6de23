import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

import redis
from celery import signals
from django.db.models import QuerySet

from evals.releases import drift
from evals.releases.models import DriftCheck, Release
from evals.releases.watching import watch
from reins.core.db.scope import rows
from reins.core.periodic import every, isolated
from tenants.acting import acting
from tenants.actors import Actor
from tenants.models import Tenant

DRIFT_SECONDS = 60


def _each(due: list[tuple[UUID, UUID]], among: QuerySet[Any], act: Callable[..., object]) -> None:
    for tenant_id, pk in due:
        actor = Actor.system(Tenant.objects.get(pk=tenant_id), "Reins")
        with isolated(among.model.__name__, pk), acting(actor):
            act(among.get(pk=pk), actor=actor)


@every(3)
def watch_releases() -> None:
    _each(rows("SELECT * FROM reins_watched_releases()"), Release.objects.whole(), watch)


@every(10)
def check_for_drift() -> None:
    due = rows("SELECT * FROM reins_due_drift_checks(%s)", [DRIFT_SECONDS])
    _each(due, DriftCheck.objects.select_related("deployment__agent"), drift.check_drift)


def _report() -> None:
    while True:
        with suppress(redis.RedisError):
            drift.report_compiled()
        time.sleep(drift.REPORT_SECONDS)


@signals.worker_ready.connect
def start_reporting(**_: Any) -> None:
    threading.Thread(target=_report, name="compiled", daemon=True).start()
