"""The tenant that queries run as. Row-level security shows nothing else, and raises outside any scope."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from django.db import connection, transaction

_tenant: ContextVar[UUID | None] = ContextVar("tenant", default=None)


def current_tenant_id() -> UUID | None:
    return _tenant.get()


def rows(sql: str, params: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall())


def _set(tenant_id: UUID | None) -> None:
    # Local to the transaction, or it would leak to the pooled connection's next user.
    rows("SELECT set_config('reins.tenant', %s, true)", [str(tenant_id or "")])


@contextmanager
def tenant_scope(tenant_id: UUID) -> Iterator[None]:
    """A transaction, or a savepoint within one, that sees one tenant. Do no outside I/O in it."""
    outer = _tenant.get()
    nested = connection.in_atomic_block
    token = _tenant.set(tenant_id)
    try:
        with transaction.atomic():
            switching = not nested or tenant_id != outer
            if switching:
                _set(tenant_id)
            yield
            # A rollback restores the setting by itself, but releasing a savepoint does not.
            if nested and switching and not connection.needs_rollback:
                _set(outer)
    finally:
        _tenant.reset(token)


@contextmanager
def briefly() -> Iterator[None]:
    """Return this thread's connection to the pool afterwards."""
    try:
        yield
    finally:
        if not connection.in_atomic_block:
            connection.close()
