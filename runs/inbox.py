"""How events from outside the worker reach a run."""

from datetime import datetime, timedelta
from functools import partial

from django.db import transaction
from django.utils import timezone

from agents.manifest import manifest_of
from reins.core.masking import summary
from runs.engine import events as e
from runs.engine import records
from runs.engine.redaction import Redactor
from runs.engine.values import as_text
from runs.engine.waking import RESEND_SECONDS, send_for_worker
from runs.live import hints
from runs.models import Event, Original, Run, Status


def _resend_time() -> datetime:
    return timezone.now() + timedelta(seconds=RESEND_SECONDS)


def lock(run: Run) -> None:
    """Bring the run up to date, and keep its worker from committing until this transaction ends."""
    run.refresh_from_db(from_queryset=Run.objects.select_for_update(no_key=True))


def _encode(run: Run, event: e.Event) -> records.Record:
    redactor = Redactor(manifest_of(run.tenant_id, run.version_id))
    redactor.learn(event)
    return records.encode(run.tenant_id, run.pk, run.seq, event, redactor)


def _write(run: Run, record: records.Record) -> None:
    place = {"tenant_id": run.tenant_id, "run": run, "seq": record.seq}
    Event.objects.create(**place, type=record.type, at=timezone.now(), data=record.data, digest=record.digest)
    if record.sealed:
        Original.objects.create(**place, sealed=record.sealed)
    transaction.on_commit(partial(send_for_worker, run.tenant_id, run.pk))


def open_run(run: Run, started: e.RunStarted) -> None:
    run.seq, run.wake_at = 1, _resend_time()
    first = _encode(run, started)
    run.summary = summary(as_text(first.data["input"]))
    run.save(force_insert=True)
    _write(run, first)


def deliver(run: Run, event: e.Event, status: Status | None = None) -> None:
    """Append to a locked run and wake it. A worker that holds it finds its next commit refused, and reads again."""
    run.seq += 1
    run.status = status or (Status.QUEUED if run.status == Status.WAITING_USER else run.status)
    run.wake_at, run.finished_at, run.dead_letter = _resend_time(), None, False
    run.save(update_fields=["seq", "status", "wake_at", "finished_at", "dead_letter"])
    _write(run, _encode(run, event))
    approvals = isinstance(event, e.Decision | e.ToolEdited | e.CancelRequested)
    transaction.on_commit(partial(hints.events_appended, run.tenant_id, run.pk, approvals=approvals))
