"""Rows become runs a few at a time for each tenant, so that the batch queue stays short and tenants take turns."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from reins.core.db.scope import rows, tenant_scope
from reins.core.errors import Denied, Invalid, NotReady, Refusal, TooMany
from reins.core.periodic import every, isolated
from runs.actions import start_run
from runs.batches.actions import close, unseal
from runs.batches.models import Background, Batch, Row
from runs.quotas import IN_PROGRESS
from tenants.actors import Actor

WINDOW = 64  # of a tenant's rows, queued or working
MOST_PER_TURN = 32
DRAFT_LIFE = timedelta(days=1)


def _start(batch: Batch, row: Row, actor: Actor) -> None:
    given = unseal(row, dict[str, Any])
    try:
        row.run = start_run(batch.agent, batch.environment, given, metadata={"batch": str(batch.pk)}, actor=actor)
    except NotReady:
        raise
    except Invalid as error:  # a version with another input was deployed meanwhile
        row.error = str(error)
    else:
        Background.objects.create(run=row.run)
    row.sealed, row.is_open = None, row.run is not None
    row.save(update_fields=row.mutable)


def _advance(batch: Batch, room: int) -> None:
    due = list(batch.rows.exclude(sealed=None).order_by("number")[: max(room, 1)])
    if not due and not batch.rows.filter(is_open=True).exists():
        batch.status = Batch.Status.FINISHED
        batch.save(update_fields=["status"])
    if not (due and room):
        return
    actor, waiting = Actor.of(batch.requester, batch.key).refreshed(), ""
    try:
        if actor is None:
            raise Denied(_("Whoever started this batch has been removed, or their key has ended."))
        for row in due:
            _start(batch, row, actor)
    except (TooMany, NotReady) as refusal:
        waiting = str(refusal)
    except Refusal as refusal:
        close(batch, str(refusal))
        return
    if waiting != batch.error:
        batch.error = waiting
        batch.save(update_fields=["error"])


def feed(tenant_id: UUID) -> None:
    with tenant_scope(tenant_id):
        due = Q(status=Batch.Status.RUNNING) | Q(status=Batch.Status.DRAFT, created_at__lt=timezone.now() - DRAFT_LIFE)
        locked = Batch.objects.select_for_update(no_key=True, skip_locked=True, of=["self"]).filter(due)
        batches = list(locked.select_related("agent", "requester__tenant", "key").defer("sealed").order_by("id"))
        for batch in batches:
            if batch.status == Batch.Status.DRAFT:
                close(batch, _("It was not started within a day, so its table was dropped."))
        running = [batch for batch in batches if batch.status == Batch.Status.RUNNING]
        open_rows = list(Row.objects.filter(is_open=True).values_list("pk", "batch", "run__status", "run__finished_at"))
        ours = {batch.pk for batch in running}
        Row.objects.filter(pk__in=[pk for pk, of, _status, ended in open_rows if ended and of in ours]).update(
            is_open=False
        )
        for batch in running:
            working = sum(of == batch.pk and status in IN_PROGRESS for _pk, of, status, _ended in open_rows)
            _advance(batch, min(max(max(WINDOW // len(running), 1) - working, 0), MOST_PER_TURN))


@every(0.25)
def feed_batches() -> None:
    for (tenant_id,) in rows("SELECT reins_tenants_with_batches(%s)", [timezone.now() - DRAFT_LIFE]):
        with isolated("tenant", tenant_id):
            feed(tenant_id)
