from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.db.models import Model
from msgspec import Struct, field

from reins.core.db.fields import new_id
from reins.core.masking import mask, mask_json
from reins.core.specs import plain
from tenants.actors import Actor
from tenants.audit.models import Entry
from tenants.models.base import data_key


class Draft(Struct, kw_only=True):
    """An entry for the database function `reins_record`. Its details are masked already."""

    id: UUID = field(default_factory=new_id)
    actor_id: UUID
    actor_name: str
    key_id: UUID | None
    action: str
    subject_type: str
    subject_id: UUID
    subject_name: str
    details: dict[str, Any]
    marks: list[str]


def marks(tenant_id: UUID, canonical_values: Iterable[str]) -> list[str]:
    return sorted({data_key(tenant_id).digest(value.casefold().encode()) for value in canonical_values})


def record(actor: Actor, action: str, subject: Model | None, **details: Any) -> Entry:
    """Call in the transaction of the change. A change of configuration passes `before` and `after`."""
    return Entry.objects.create(
        actor=actor.member,
        actor_name=actor.name,
        key=actor.key,
        action=action,
        subject_type=subject._meta.label_lower if subject else "",
        subject_id=subject.pk if subject else None,
        subject_name=mask(str(subject or ""))[:300],
        details=mask_json(plain(details)),
    )
