"""New rows of several tables in one prepared statement, for the few paths where the ORM's own cost matters."""

from functools import cache
from typing import Any

import msgspec
import psycopg
from django.db import connection
from django.db.models import Model


@cache
def _statement(tables: tuple[str, ...]) -> bytes:
    inserts = (
        f'r{index} AS (INSERT INTO "{table}" SELECT * FROM jsonb_populate_record(NULL::"{table}", %s::jsonb))'  # noqa: S608
        for index, table in enumerate(tables)
    )
    return f"WITH {', '.join(inserts)} SELECT".encode()


def _as_json(row: Model) -> str:
    values: dict[Any, Any] = {field.column: getattr(row, field.attname) for field in row._meta.concrete_fields}
    binary = {column: f"\\x{value.hex()}" for column, value in values.items() if isinstance(value, bytes)}
    return msgspec.json.encode(values | binary).decode()


def insert(*new: Model) -> None:
    """In a transaction. The rows bring their own keys, and no signal is sent."""
    statement = _statement(tuple(row._meta.db_table for row in new))
    with connection.wrap_database_errors:
        psycopg.Cursor(connection.connection).execute(statement, [_as_json(row) for row in new], prepare=True)
    for row in new:
        row._state.adding, row._state.db = False, connection.alias
