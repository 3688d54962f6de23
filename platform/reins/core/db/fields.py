import json
import os
import time
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import models


def new_id() -> UUID:
    """A version 7 UUID: ordered by time, so that inserts stay at the end of their indexes."""
    bits = time.time_ns() // 1_000_000 << 80 | int.from_bytes(os.urandom(10))
    return UUID(int=bits & ~(0xF << 76 | 0x3 << 62) | 0x7 << 76 | 0x2 << 62)


def first_id_at(moment: datetime) -> UUID:
    """Ids begin with their time, and unlike `created_at` they are indexed."""
    return UUID(int=int(moment.timestamp() * 1000) << 80)


class DocumentField(models.Field[Any, Any]):
    """JSON that keeps the order its author wrote, which `jsonb` would lose."""

    def db_type(self, connection: Any) -> str:
        return "json"

    def get_prep_value(self, value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)


MONEY: dict[str, Any] = {"max_digits": 24, "decimal_places": 12}
