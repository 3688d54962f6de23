"""Between an event and its two rows: the masked record and the encrypted original."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from uuid import UUID

import msgspec
from django.db.models import Q

from runs import models
from runs.engine import events as e
from runs.engine.redaction import Redactor
from tenants.models.base import data_key


class Record(msgspec.Struct):
    seq: int
    type: str
    data: dict[str, Any]
    digest: str = ""
    sealed: bytes | None = None


def _place(run_id: UUID, seq: int) -> bytes:
    return run_id.bytes + seq.to_bytes(4)


def encode(tenant_id: UUID, run_id: UUID, seq: int, event: e.Event, redactor: Redactor) -> Record:
    data = msgspec.to_builtins(event)
    record = Record(seq, data.pop("type"), data)
    if private := {name: data.pop(name) for name in event.private if name in data}:
        key, original = data_key(tenant_id), msgspec.json.encode(private)
        record.digest, record.sealed = key.digest(original), key.encrypt(original, _place(run_id, seq))
    data.update(event.shown(redactor))
    return record


def unseal(tenant_id: UUID, run_id: UUID, seq: int, sealed: bytes) -> dict[str, Any]:
    return msgspec.json.decode(data_key(tenant_id).decrypt(sealed, _place(run_id, seq)), type=dict[str, Any])


def decode(tenant_id: UUID, run_id: UUID, seq: int, kind: str, data: dict[str, Any], sealed: bytes | None) -> e.Event:
    return msgspec.convert(data | unseal(tenant_id, run_id, seq, sealed) if sealed else data, e.kind_of(kind))


def originals(which: Q) -> dict[tuple[UUID, int], dict[str, Any]]:
    """Private fields by run and number. The caller has established the right to see them."""
    return {
        (row.run_id, row.seq): unseal(row.tenant_id, row.run_id, row.seq, bytes(row.sealed))
        for row in models.Original.objects.filter(which)
    }


def load(run_ids: Iterable[UUID]) -> dict[UUID, list[e.Event]]:
    """Whole runs, leaving out any whose originals are gone."""
    which = Q(run__in=list(run_ids))
    # Events first: the original of each one read here was committed with it.
    stored = list(models.Event.objects.filter(which).order_by("seq"))
    private = originals(which)
    loaded = defaultdict(list)
    for row in stored:
        if (row.run_id, 1) in private:
            fields = row.data | private.get((row.run_id, row.seq), {})
            loaded[row.run_id].append(msgspec.convert(fields, e.kind_of(row.type)))
    return dict(loaded)
