"""Keyed hashes for entries and their chain. The key derives from the master key, which the database never sees."""

import json
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import Any
from uuid import UUID

import msgspec

from reins.core.crypto import Key, master_key

# With `details`, all that an entry says.
COLUMNS = ("id", "actor_id", "actor_name", "key_id", "action", "subject_type", "subject_id", "subject_name")


@cache
def _key() -> Key:
    # Not the tenant's data key, whose digests of text that users choose are stored in the database.
    return Key(master_key().digest(b"audit").encode())


def _number(written: str) -> int | float:
    """jsonb keeps a number's value but not its spelling."""
    number = Decimal(written)
    return int(number) if number == int(number) else float(number)


_decoder = json.JSONDecoder(parse_float=_number)
_encoder = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def _digest(*parts: Any) -> str:
    return _key().digest(_encoder.encode(parts).encode())


def _moment(time: datetime) -> str:
    return time.astimezone(UTC).isoformat()


def of_row(created_at: datetime, details: str, *columns: object) -> str:
    shown = [None if value is None else str(value) for value in columns]
    return _digest("entry", _moment(created_at), _decoder.decode(details), shown)


def of_entry(entry: Any) -> str:
    details = msgspec.json.encode(entry.details).decode()
    return of_row(entry.created_at, details, *(getattr(entry, name) for name in COLUMNS))


def of_mark(id_and_digest: str) -> str:
    """The mark's random id salts this, so once the mark is erased nothing is left to test a guess against."""
    return _digest("mark", id_and_digest)[:32]


def origin(tenant_id: UUID) -> str:
    return _digest("origin", str(tenant_id))


def link(previous: str, sealed_at: datetime, entry_id: object, digest: str, marks: str) -> str:
    return _digest("link", previous, _moment(sealed_at), str(entry_id), digest, marks)
