"""Checks a tenant's chain from its first seal, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.utils import timezone

from reins.core.db.scope import rows, tenant_scope
from tenants.audit import signing
from tenants.audit.chain import BATCH, CONTENT, MARKS, PATIENCE, Head
from tenants.audit.models import Entry, Seal
from tenants.models import Tenant
from tenants.models.base import data_key

MARKS_ERASED = "audit.marks_erased"

_SEALED = f"""
SELECT s.position, s.created_at, s.entry_id::text, s.digest, s.marks, s.previous, s.hash,
       e.signature, {MARKS}, {CONTENT}
FROM (SELECT * FROM audit_seal WHERE position > %s ORDER BY position LIMIT %s) s
LEFT JOIN LATERAL (SELECT * FROM audit_entry WHERE id = s.entry_id OFFSET 0) e ON true ORDER BY s.position
"""  # noqa: S608
_FIRST_UNSEALED = f"""
SELECT count(*) OVER (), e.id, EXISTS (SELECT FROM audit_unsealed WHERE id = e.id), e.signature, {CONTENT}
FROM audit_entry e
WHERE NOT EXISTS (SELECT FROM audit_seal WHERE entry_id = e.id)
  AND NOT EXISTS (SELECT FROM audit_unsealed WHERE id = e.id AND created_at > %s)
ORDER BY e.created_at LIMIT 1
"""  # noqa: S608


@dataclass
class Report:
    checked: int = 0
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def verify(tenant: Tenant, heads: Sequence[Head] = ()) -> Report:
    data_key(tenant.pk)  # Refuses the wrong master key, under which every entry would look forged.
    report = Report()
    broken = _walk(tenant, report)
    with tenant_scope(tenant.pk):
        found = (broken, _unsealed(), next(filter(None, map(_against, heads)), ""))
    report.faults = [fault for fault in found if fault]
    return report


def _sealed(tenant: Tenant) -> Iterator[tuple[Any, ...]]:
    after = -(2**63)
    while True:
        with tenant_scope(tenant.pk):
            batch = rows(_SEALED, [after, BATCH])
        yield from batch
        if len(batch) < BATCH:
            return
        after = batch[-1][0]


def _walk(tenant: Tenant, report: Report) -> str:
    """The first fault. What follows it proves nothing, so the walk ends there."""
    expected, lost_marks, late, first_late = signing.origin(tenant.pk), 0, 0, 0
    for position, at, entry_id, digest, marks, previous, hashed, signature, present, *content in _sealed(tenant):
        named = f"Entry {position} ({entry_id})"
        if hashed != signing.link(previous, at, entry_id, digest, marks):
            return f"{named} was inserted or edited: Reins did not make its seal."
        if previous != expected or position != report.checked + 1:
            with tenant_scope(tenant.pk):
                rightful = Seal.objects.filter(previous=expected).first()
            if rightful is None:
                return f"Entry {report.checked + 1} was removed with its seal. The chain resumes at {entry_id}."
            return f"Entry {report.checked + 1} ({rightful.entry_id}) was reordered: it is now at {rightful.position}."
        if signature is None:
            return f"{named} was removed."
        if signing.of_row(*content) != digest:
            return f"{named} was edited."
        if signature != digest:
            return f"{named} was inserted, or edited before it was sealed: Reins did not sign it."
        sealed_marks, kept = set(marks.split()), set(map(signing.of_mark, (present or "").split()))
        if not kept <= sealed_marks:
            return f"{named} was edited: a search mark was changed or added."
        lost_marks += len(sealed_marks - kept)
        if at - content[0] > PATIENCE:
            late, first_late = late + 1, first_late or position
        expected, report.checked = hashed, position
    with tenant_scope(tenant.pk):
        lost_marks -= sum(Entry.objects.filter(action=MARKS_ERASED).values_list("details__count", flat=True))
    if lost_marks > 0:
        report.warnings.append(
            f"Search marks that are gone: {lost_marks}. Unless a person's runs were erased, someone deleted them."
        )
    if late:
        report.warnings.append(
            f"Entries sealed over a minute late: {late}, from entry {first_late}. "
            "Unless the scheduler was down then, check against an exported head."
        )
    return ""


def _unsealed() -> str:
    for count, entry_id, queued, signature, *content in rows(_FIRST_UNSEALED, [timezone.now() - PATIENCE]):
        if signature != signing.of_row(*content):
            return f"Entry {entry_id} was inserted or edited: it has no seal, and Reins did not sign it."
        if not queued:
            return f"Entry {entry_id} has no seal and is not waiting for one: its seal was removed."
        return f"Entries unsealed for over a minute: {count}, from {entry_id}. Is `reins scheduler` running?"
    return ""


def _against(head: Head) -> str:
    found = Seal.objects.filter(position=head.position).first()
    if head.position and found is None:
        return f"The log was cut short: the exported head is entry {head.position}, which is gone."
    if found and found.hash != head.hash:
        return f"The log was cut short or rebuilt: entry {head.position} is not the exported head."
    return ""
