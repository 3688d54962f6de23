"""The worker's statements. Each is one autocommit round trip, past the ORM."""

from datetime import datetime
from decimal import Decimal
from typing import Any, LiteralString
from uuid import UUID

import msgspec
import psycopg
from django.conf import settings
from django.db import connections

from reins.core.grouping import Grouper
from runs.engine import events as e
from runs.engine import records
from runs.engine.waking import RESEND_SECONDS, Lane


class Claim(msgspec.Struct):
    tenant_id: UUID
    id: UUID
    fence: int
    epoch: int
    version_id: UUID
    environment: str
    requester_id: UUID
    key_id: UUID | None
    conversation_id: UUID
    follows: bool
    parent_id: UUID | None
    created_at: datetime
    events: list[tuple[int, str, dict[str, Any], bytes | None]]
    lane: Lane = "interactive"
    crowded: bool = False  # some of the tenant's runs wait for room

    def decoded(self) -> list[e.Event]:
        return [records.decode(self.tenant_id, self.id, *row) for row in self.events]


class Commit(msgspec.Struct, kw_only=True):
    events: list[records.Record]
    tools: object | None
    spend: object | None
    parent_id: UUID | None  # set when a called agent ends
    dead_letter: bool
    status: str
    cost_usd: Decimal
    reserved_usd: Decimal
    tokens: int
    error: str
    error_class: str
    finished: bool
    lease: float | None  # none lets go of the run
    wake_at: float | None


class Refused(Exception):
    """The database undid the whole step, since a shared limit or claim stands in its way. See `reins_refuse`."""

    def __init__(self, key: str, detail: Any) -> None:
        self.key = key
        self.detail = detail


REFUSED = "RN001"
_claims = msgspec.json.Decoder(Claim)
_database: Any = connections["default"]


def query(sql: LiteralString, *params: object) -> list[tuple[Any, ...]]:
    pool = _database.pool
    if pool.closed:
        pool.open()
    connection = pool.getconn()
    try:
        return psycopg.Cursor(connection).execute(sql, params, prepare=True).fetchall()
    finally:
        pool.putconn(connection)


def claim(tenant_id: UUID, run_id: UUID, held: int | None = None) -> Claim | None:
    sql = "SELECT reins_claim(%s, %s, %s, %s::integer)"
    [(answer,)] = query(sql, tenant_id, run_id, settings.LEASE_SECONDS, held)
    return _claims.decode(answer) if answer else None


def offer_seats(tenant_id: UUID) -> list[tuple[UUID, Lane]]:
    """The waiting runs for which there is room now."""
    return query("SELECT * FROM reins_offer_seats(%s, %s)", tenant_id, float(RESEND_SECONDS))


class _Step(msgspec.Struct):
    tenant: UUID
    run: UUID
    held: int
    seen: int
    known_epoch: int
    step: Commit


def _send(steps: list[_Step]) -> list[bool]:
    [(accepted,)] = query("SELECT reins_steps(%s, %s::jsonb)", steps[0].tenant, msgspec.json.encode(steps).decode())
    return list(accepted)


def _send_together(steps: list[_Step]) -> list[bool] | None:
    try:
        return _send(steps)
    except psycopg.Error:
        if len(steps) == 1:
            raise
        return None


# A tenant's steps queue for its ledger in any case, so those that are ready together share a transaction.
_together = Grouper(_send_together, most=32)


def commit(run: Claim, seen: int, step: Commit) -> bool:
    own = _Step(run.tenant_id, run.id, run.fence, seen, run.epoch, step)
    try:
        # A refusal undoes its whole group, and sending again is harmless, since `seen` lets a step in only once.
        accepted = None if step.tools or step.parent_id else _together(run.tenant_id, own)
        return _send([own])[0] if accepted is None else accepted
    except psycopg.Error as error:
        if error.sqlstate == REFUSED:
            detail = msgspec.json.decode(error.diag.message_detail or "null")
            raise Refused(str(error.diag.message_primary), detail) from None
        raise
