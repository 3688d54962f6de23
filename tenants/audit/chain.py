"""Chains each tenant's entries, in the order in which they become visible."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

import msgspec
from django.db.models import Count, Min
from django.utils import timezone

from reins.core.db.fields import new_id
from reins.core.db.scope import rows, tenant_scope
from tenants.audit import signing
from tenants.audit.models import Entry, Seal, Unsealed
from tenants.models import Tenant

BATCH = 2000
PATIENCE = timedelta(seconds=60)
VERIFIED = "audit.verified"

# Of the entry `e`: the arguments of signing.of_row, and those of signing.of_mark.
CONTENT = "e.created_at, e.details::text, " + ", ".join(f"e.{name}::text" for name in signing.COLUMNS)
MARKS = "(SELECT string_agg(m.id || m.digest, ' ') FROM audit_mark m WHERE m.entry_id = e.id)"

# OFFSET 0 keeps these as look-ups by key: a join planned on old statistics would read all of a tenant's entries.
_TAKE = f"""
WITH taken AS (
    DELETE FROM audit_unsealed WHERE id = ANY (ARRAY(SELECT id FROM audit_unsealed ORDER BY id LIMIT %s)) RETURNING id
)
SELECT e.id, {MARKS}, {CONTENT}
FROM taken, LATERAL (
    SELECT * FROM audit_entry WHERE id = taken.id
    AND NOT EXISTS (SELECT FROM audit_seal WHERE entry_id = taken.id OFFSET 0) OFFSET 0
) e ORDER BY e.created_at, e.id
"""  # noqa: S608
_INSERT = """
INSERT INTO audit_seal (id, tenant_id, created_at, position, entry_id, digest, marks, previous, hash)
SELECT id, %s, %s, position, entry_id, digest, marks, previous, hash FROM json_populate_recordset(NULL::audit_seal, %s)
"""


class Head(msgspec.Struct):
    """The newest seal. A copy kept outside the database shows if the chain is later cut short or rebuilt."""

    tenant: str
    position: int
    hash: str
    sealed_at: datetime | None = None


def head(tenant: Tenant) -> Head:
    last = Seal.objects.order_by("-position").first()
    if last is None:
        return Head(tenant.slug, 0, signing.origin(tenant.pk))
    return Head(tenant.slug, last.position, last.hash, last.created_at)


def seal(tenant_id: UUID) -> int:
    """Seals one batch and returns its size, which is 0 while another scheduler is at work on this tenant."""
    with tenant_scope(tenant_id):
        if not rows("SELECT pg_try_advisory_xact_lock(hashtextextended(%s, 0))", [f"audit {tenant_id}"])[0][0]:
            return 0
        last = Seal.objects.order_by("-position").values_list("position", "hash").first()
        position, previous = last or (0, signing.origin(tenant_id))
        seals, now = [], timezone.now()
        for entry_id, marks, *content in rows(_TAKE, [BATCH]):
            position += 1
            sealed = {
                "entry_id": entry_id,
                "digest": signing.of_row(*content),
                "marks": " ".join(map(signing.of_mark, (marks or "").split())),
                "previous": previous,
            }
            previous = signing.link(sealed_at=now, **sealed)
            seals.append({"id": new_id(), "position": position, "hash": previous, **sealed})
        rows(f"WITH new AS ({_INSERT}) SELECT", [tenant_id, now, msgspec.json.encode(seals).decode()])
        return len(seals)


@dataclass(frozen=True)
class Status:
    head: Head
    waiting: int
    waiting_since: datetime | None
    verification: Entry | None

    @property
    def is_stalled(self) -> bool:
        return self.waiting_since is not None and timezone.now() - self.waiting_since > PATIENCE


def status(tenant: Tenant) -> Status:
    queue = Unsealed.objects.aggregate(waiting=Count("*"), waiting_since=Min("created_at"))
    verification = Entry.objects.filter(action=VERIFIED).order_by("-created_at").first()
    return Status(head(tenant), **queue, verification=verification)
