"""Streams entries, oldest first, in constant memory."""

import csv
import io
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any

import msgspec
from asgiref.sync import sync_to_async
from django.db.models import OuterRef, QuerySet, Subquery, TextField
from django.db.models.functions import Cast
from django.http import QueryDict, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from reins.core.db.scope import briefly
from reins.core.errors import Denied, Invalid, Problem
from reins.core.text import formula_safe
from tenants.acting import acting
from tenants.actors import Actor
from tenants.audit import signing
from tenants.audit.actions import begin_export
from tenants.audit.filters import EntryFilter
from tenants.audit.models import Entry, Seal
from tenants.roles import Permission

BATCH = 1000
COLUMNS = ("position", "created_at", *signing.COLUMNS, "details")

Row = dict[str, Any]


def _as_csv(batch: list[Row]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([formula_safe(row[name]) for name in COLUMNS] for row in batch)
    return text.getvalue().encode()


def _as_lines(batch: list[Row]) -> bytes:
    return msgspec.json.Encoder().encode_lines([row | {"details": msgspec.Raw(row["details"])} for row in batch])


@dataclass(frozen=True)
class Format:
    content_type: str
    opening: bytes
    encode: Callable[[list[Row]], bytes]


FORMATS = {
    # Without the byte order mark, Excel misreads UTF-8.
    "csv": Format("text/csv; charset=utf-8", f"\ufeff{','.join(COLUMNS)}\r\n".encode(), _as_csv),
    "jsonl": Format("application/jsonl", b"", _as_lines),
}


def with_position(entries: QuerySet[Entry]) -> QuerySet[Entry]:
    return entries.annotate(position=Subquery(Seal.objects.filter(entry_id=OuterRef("pk")).values("position")))


def download(query: QueryDict, actor: Actor) -> StreamingHttpResponse:
    """`query` holds the list's filters, and `type`."""
    actor.require(Permission.VIEW_AUDIT)
    kind = query.get("type") or "csv"
    if kind not in FORMATS:
        raise Invalid.at("type", _("This must be csv or jsonl."))
    filters = EntryFilter(query, Entry.objects.visible_to(actor))  # type: ignore[no-untyped-call]
    if filters.errors:
        raise Invalid(*(Problem(name, errors[0]) for name, errors in filters.errors.items()))
    now = timezone.now()
    begin_export(kind, filters.described(), actor=actor)
    name = f"audit-{actor.tenant.slug}-{now:%Y%m%d-%H%M%S}.{kind}"
    headers = {"Content-Disposition": content_disposition_header(True, name), "Cache-Control": "no-store"}
    stream = _stream(filters.qs.filter(created_at__lt=now), FORMATS[kind], actor)
    return StreamingHttpResponse(stream, content_type=FORMATS[kind].content_type, headers=headers)


async def _stream(entries: QuerySet[Entry], form: Format, actor: Actor) -> AsyncIterator[bytes]:
    """Asynchronous, or ASGI would buffer it whole. A slow reader holds no connection or transaction."""
    yield form.opening
    rest: QuerySet[Entry] | None = entries
    while rest is not None:
        chunk, last = await sync_to_async(_batch)(rest, form, actor)
        yield chunk
        rest = last and entries.filter(created_at__gte=last[0]).exclude(created_at=last[0], id__lte=last[1])


def _batch(entries: QuerySet[Entry], form: Format, actor: Actor) -> tuple[bytes, tuple[Any, Any] | None]:
    with briefly(), acting(actor):
        reader = actor.refreshed()
        if reader is None or not reader.can(Permission.VIEW_AUDIT):
            # Breaking the connection tells the client that the file is incomplete.
            raise Denied(_("Your access ended during the export."), permission=Permission.VIEW_AUDIT)
        # As text, since parsing JSON only to write it again is most of the work.
        columns = (
            with_position(entries).order_by("created_at", "id").values_list(*COLUMNS[:-1], Cast("details", TextField()))
        )
        batch = [dict(zip(COLUMNS, row, strict=True)) for row in columns[:BATCH]]
    return form.encode(batch), (batch[-1]["created_at"], batch[-1]["id"]) if len(batch) == BATCH else None
