from dataclasses import asdict, dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext as _
from psycopg.types.json import Jsonb

from reins.core import valkey
from reins.core.db.scope import rows
from reins.core.errors import Conflict, Invalid
from reins.core.masking import find, summary
from runs.actions import cancel_run, end_user_digest
from runs.batches.actions import close
from runs.batches.models import Batch
from runs.engine import records
from runs.memory.actions import sweep
from runs.memory.models import Memory
from runs.models import ENDED, Run
from runs.rehearsals.models import Rehearsal
from runs.retention.models import Erasure, Hold, Retention
from runs.retention.remains import kept_fields
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.actions import erase_marks
from tenants.audit.log import record
from tenants.audit.verify import MARKS_ERASED
from tenants.models import Member
from tenants.roles import Permission

BATCH = 500
MOST_DAYS = 36_500


def _require_reason(reason: str) -> str:
    if not reason.strip():
        raise Invalid.at("reason", _("Give a reason. It goes into the audit log."))
    return summary(reason.strip(), 500)


@action
def reveal(run: Run, seq: int, reason: str, *, actor: Actor) -> dict[str, Any]:
    actor.require(Permission.REVEAL, run)
    reason = _require_reason(reason)
    original = records.originals(Q(run=run, seq=seq)).get((run.pk, seq))
    if original is None:
        if run.purged_at:
            raise Conflict(_("The originals of this run have been purged."))
        raise Http404
    record(actor, "original.revealed", run, event=seq, reason=reason)
    return original


@action
def set_retention(days: int | None, *, actor: Actor) -> Retention:
    actor.require(Permission.MANAGE_DATA)
    if days is not None and not 1 <= days <= MOST_DAYS:
        raise Invalid.at("days", _("Give between 1 and 36,500 days, or none to keep originals."))
    retention = Retention.objects.select_for_update().get_or_create()[0]
    before, retention.days = retention.days, days
    retention.save(update_fields=["days"])
    record(actor, "retention.set", retention, before={"days": before}, after={"days": days})
    return retention


@action
def place_hold(
    reason: str, *, run: Run | None = None, member: Member | None = None, end_user: str = "", actor: Actor
) -> Hold:
    actor.require(Permission.MANAGE_DATA)
    named = [str(each) for each in (run, member, end_user and summary(end_user)) if each]
    if len(named) > 1:
        raise Invalid.at("", _("Name one run, member or end user, or none to hold everything."))
    rows("SELECT reins_lock_retention()")
    hold = Hold.objects.create(
        run=run,
        member=member,
        end_user_digest=end_user_digest(actor.tenant.pk, end_user),
        covers=named[0] if named else "every run",
        reason=_require_reason(reason),
        placed_by=actor.name,
    )
    record(actor, "hold.placed", hold, reason=hold.reason)
    return hold


@action
def release_hold(hold: Hold, *, actor: Actor) -> None:
    """What it kept from being purged or erased goes within a minute."""
    actor.require(Permission.MANAGE_DATA)
    if hold.released_at is None:
        hold.released_at = timezone.now()
        hold.save(update_fields=["released_at"])
        record(actor, "hold.released", hold)


@dataclass(frozen=True)
class Erased:
    runs: int
    waiting: int  # under a hold, still ending, or past the first batch: the retention job takes these
    memories: int


def _with_rehearsals(runs: QuerySet[Run]) -> list[UUID]:
    """A replay is someone else's run, but holds a copy of what its source was told."""
    ids = latest = set(runs.values_list("pk", flat=True))
    while latest:
        copies = list(Rehearsal.objects.filter(source__in=latest).values_list("pk", flat=True))
        found = Run.objects.filter(Q(pk__in=copies) | Q(root__in=copies), erased_at=None)
        latest = set(found.values_list("pk", flat=True)) - ids
        ids = ids | latest
    return list(ids)


def _close_batches(member: Member) -> list[UUID]:
    """Drops the rows that have no run yet, and answers with all the member's batches that no hold covers."""
    sql = "SELECT * FROM batches_batch b WHERE requester_id = %s AND NOT reins_is_batch_held(b) FOR NO KEY UPDATE"
    batches = list(Batch.objects.raw(sql, [member.pk]))
    for batch in batches:
        if batch.status in (Batch.Status.DRAFT, Batch.Status.RUNNING):
            close(batch)
    return [batch.pk for batch in batches]


def _drop_cached_answers(tenant_id: UUID) -> None:
    """All the tenant's, since their keys do not tell whose they are."""
    client, cursor = valkey.client(), None
    while cursor != 0:
        cursor, keys = client.scan(cursor or 0, valkey.name(tenant_id, "answer", "*"), 1000)
        if keys:
            client.unlink(*keys)


def _erase_due(actor: Actor) -> int:
    [(runs, marks)] = rows("SELECT * FROM reins_erase(%s, %s)", [BATCH, Jsonb(kept_fields())])
    if marks:
        record(actor, MARKS_ERASED, None, count=marks)  # or verifying the chain would miss them
    if runs:
        transaction.on_commit(lambda: _drop_cached_answers(actor.tenant.pk), robust=True)
    return int(runs)


@action
def erase_person(reason: str, *, member: Member | None = None, end_user: str = "", actor: Actor) -> Erased:
    """Cancel the person's open runs and batches, and erase their memories and the text of all their runs."""
    actor.require(Permission.MANAGE_DATA)
    reason = _require_reason(reason)
    if bool(member) == bool(end_user):
        raise Invalid.at("", _("Name either a member or an end user."))
    rows("SELECT reins_lock_retention()")
    batches = _close_batches(member) if member else []
    # What a member ran for a customer is the customer's data.
    digest = end_user_digest(actor.tenant.pk, end_user)
    theirs = Run.objects.filter(conversation__end_user_digest=digest, erased_at=None)
    ids = _with_rehearsals(theirs.filter(requester=member) if member else theirs)
    runs = Run.objects.filter(pk__in=ids, erased_at=None)
    for run in runs.exclude(status__in=ENDED).select_for_update(no_key=True).order_by("id"):
        cancel_run(run, actor=Actor.system(actor.tenant, actor.name))
    # Even those that a hold keeps go out of use.
    memories = Memory.objects.filter(Q(member=member) if member else Q(), end_user_digest=digest).expire()
    if not (ids or memories or batches):
        message = _("Nothing of theirs is left to erase. Check the spelling.")
        raise Invalid.at("member" if member else "end_user", message)
    sweep()
    Erasure.objects.bulk_create((Erasure(run_id=pk) for pk in ids), batch_size=BATCH, ignore_conflicts=True)
    _erase_due(actor)
    rows("SELECT reins_erase_batches(%s::uuid[])", [batches])
    erased = Erased(len(ids), runs.count(), memories)
    if not erased.waiting:
        name = member.user.email if member else end_user
        erase_marks([name, *(found.canonical for found in find(name))], actor=actor)
    record(actor, "person.erased", member, reason=reason, **asdict(erased))
    return erased


@action
def enforce(*, actor: Actor) -> bool:
    """One batch of each kind. True if more may be due."""
    actor.require(Permission.MANAGE_DATA)
    erased = _erase_due(actor)
    [(purged,)] = rows("SELECT reins_purge(%s)", [BATCH])
    if erased or purged:
        record(actor, "retention.enforced", None, erased_runs=erased, purged_runs=purged)
    return BATCH in (erased, purged)
