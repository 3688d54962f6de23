"""How events from outside the worker reach a run."""

from datetime import datetime, timedelta
from functools import partial

from django.db import transaction
from django.db.models import Model
from django.utils import timezone

from agents import validation
from agents.manifest import manifest_of
from agents.models import AgentVersion
from reins.core.db.inserting import insert
from reins.core.errors import NotReady, Problem
from reins.core.masking import summary
from runs.engine import events as e
from runs.engine import records
from runs.engine.redaction import Redactor
from runs.engine.values import as_text
from runs.engine.waking import RESEND_SECONDS, send_for_worker
from runs.live import hints
from runs.models import Conversation, Event, Original, Run, Status
from tools.registry.switches import known_reasons


def _resend_time() -> datetime:
    return timezone.now() + timedelta(seconds=RESEND_SECONDS)


def lock(run: Run) -> None:
    """Bring the run up to date, and keep its worker from committing until this transaction ends."""
    run.refresh_from_db(from_queryset=Run.objects.select_for_update(no_key=True))


def _encode(run: Run, event: e.Event) -> records.Record:
    redactor = Redactor(manifest_of(run.tenant_id, run.version_id))
    redactor.learn(event)
    return records.encode(run.tenant_id, run.pk, run.seq, event, redactor)


def _write(run: Run, record: records.Record, *others: Model) -> None:
    place = {"tenant_id": run.tenant_id, "run_id": run.pk, "seq": record.seq}
    event = Event(**place, type=record.type, at=timezone.now(), data=record.data, digest=record.digest)
    insert(*others, event, *([Original(**place, sealed=record.sealed)] if record.sealed else []))
    transaction.on_commit(partial(send_for_worker, run.tenant_id, run.pk))


def _refuse_what_is_switched_off(run: Run) -> None:
    """A called agent is halted at its first step instead, where its caller learns why."""
    if run.parent_id is None and (off := known_reasons(run.tenant)):
        version = AgentVersion.objects.select_related("resource").get(pk=run.version_id)
        if reason := validation.halt(version, off):
            raise NotReady(Problem("agent", reason))


def open_run(run: Run, started: e.RunStarted, *, conversation: Conversation | None = None) -> None:
    """Every run begins here. `conversation` is the run's own, if it is new too."""
    _refuse_what_is_switched_off(run)
    run.seq, run.wake_at = 1, _resend_time()
    first = _encode(run, started)
    run.summary = summary(as_text(first.data["input"]))
    _write(run, first, *filter(None, [conversation]), run)


def deliver(run: Run, event: e.Event, status: Status | None = None) -> None:
    """Append to a locked run and wake it. A worker that holds it finds its next commit refused, and reads again."""
    run.seq += 1
    run.status = status or (Status.QUEUED if run.status == Status.WAITING_USER else run.status)
    run.wake_at, run.finished_at, run.dead_letter = _resend_time(), None, False
    run.save(update_fields=["seq", "status", "wake_at", "finished_at", "dead_letter"])
    _write(run, _encode(run, event))
    approvals = isinstance(event, e.Decision | e.ToolEdited | e.CancelRequested)
    transaction.on_commit(partial(hints.events_appended, run.tenant_id, run.pk, approvals=approvals))
