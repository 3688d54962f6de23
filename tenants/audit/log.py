from collections.abc import Iterable
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Model
from django.utils import timezone
from msgspec import Struct, field
from msgspec.structs import force_setattr

from reins.core.db.fields import new_id
from reins.core.masking import find_json, mask, mask_json
from reins.core.specs import plain
from reins.core.text import storable, storable_json
from tenants.actors import Actor
from tenants.audit import signing
from tenants.audit.models import Entry, Mark
from tenants.models.base import data_key


class Draft(Struct, kw_only=True, frozen=True):
    """An entry for the database function `reins_record`. Its details are masked already, and are signed as given."""

    id: UUID = field(default_factory=new_id)
    created_at: datetime = field(default_factory=timezone.now)
    actor_id: UUID
    actor_name: str
    key_id: UUID | None
    action: str
    subject_type: str
    subject_id: UUID
    subject_name: str
    details: dict[str, Any]
    marks: list[str]
    signature: str = ""

    def __post_init__(self) -> None:
        force_setattr(self, "signature", signing.of_entry(self))


def marks(tenant_id: UUID, canonical_values: Iterable[str]) -> list[str]:
    return sorted({data_key(tenant_id).digest(value.casefold().encode()) for value in canonical_values})


def record(actor: Actor, action: str, subject: Model | None, **details: Any) -> Entry:
    """Call in the transaction of the change. A change of configuration passes `before` and `after`."""
    name, original = storable(str(subject or "")), storable_json(plain(details))
    entry = Entry.objects.create(
        actor=actor.member,
        actor_name=actor.name,
        key=actor.key,
        action=action,
        subject_type=subject._meta.label_lower if subject else "",
        subject_id=Entry._meta.get_field("subject_id").to_python(subject.pk) if subject else None,
        subject_name=mask(name)[:300],
        details=mask_json(original),
    )
    digests = marks(entry.tenant_id, find_json([name, original]))
    Mark.objects.bulk_create(Mark(entry=entry, digest=digest) for digest in digests)
    return entry
