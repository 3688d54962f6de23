"""Streams ledger lines as CSV, in constant memory."""

import csv
import io
from collections.abc import AsyncIterator
from decimal import Decimal
from typing import Any

from asgiref.sync import sync_to_async
from django.db.models import F, QuerySet
from django.db.models.fields.tuple_lookups import Tuple, TupleGreaterThan
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from reins.core.db.scope import briefly
from reins.core.errors import Denied
from reins.core.text import formula_safe
from tenants.acting import acting
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.budgets.costs import Costs
from tenants.budgets.models import Line
from tenants.roles import Permission

BATCH = 2000
COLUMNS = (
    *("day", "id", "created_at", "kind", "subject", "attempt", "project", "agent", "version", "node", "environment"),
    *("run_id", "user", "user_key", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"),
    *("reasoning_tokens", "stored_bytes", "cost_usd", "price_version", "estimated"),
)


def download(costs: Costs) -> StreamingHttpResponse:
    record(costs.actor, "ledger.exported", None, since=costs.since, until=costs.until, agent=costs.agent)
    name = f"ledger-{costs.actor.tenant.slug}-{costs.since}-{costs.until}.csv"
    headers = {"Content-Disposition": content_disposition_header(True, name), "Cache-Control": "no-store"}
    stream = _stream(costs.of(Line).order_by("day", "id").values_list(*COLUMNS), costs.actor)
    return StreamingHttpResponse(stream, content_type="text/csv; charset=utf-8", headers=headers)


async def _stream(lines: QuerySet[Any, Any], actor: Actor) -> AsyncIterator[bytes]:
    yield f"\ufeff{','.join(COLUMNS)}\r\n".encode()  # without the byte order mark, Excel misreads UTF-8
    rest: QuerySet[Any, Any] | None = lines
    while rest is not None:
        chunk, last = await sync_to_async(_batch)(rest, actor)
        yield chunk
        rest = last and lines.filter(TupleGreaterThan(Tuple(F("day"), F("id")), last), day__gte=last[0])


def _batch(lines: QuerySet[Any, Any], actor: Actor) -> tuple[bytes, Any]:
    with briefly(), acting(actor):
        reader = actor.refreshed()
        if reader is None or not reader.can(Permission.VIEW_RUNS):
            # Breaking the connection tells the client that the file is incomplete.
            raise Denied(_("Your access ended during the export."), permission=Permission.VIEW_RUNS)
        batch = list(lines[:BATCH])
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
        [f"{value:f}" if isinstance(value, Decimal) else formula_safe(value) for value in row] for row in batch
    )
    return text.getvalue().encode(), batch[-1][:2] if len(batch) == BATCH else None
