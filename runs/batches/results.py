"""How far a batch has got, and what came of each row. Only whoever started it sees inputs and outputs unmasked."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from typing import Any

import msgspec
from django.db.models import Count, Sum
from django.http import HttpResponse
from django.utils.http import content_disposition_header

from reins.core.db.scope import rows as query
from reins.core.text import formula_safe
from runs.batches.models import Batch, Row
from runs.engine import records
from runs.models import Status
from tenants.actors import Actor

CHUNK = 500
_GROUPS = {
    Status.SUCCEEDED: "succeeded",
    Status.FAILED: "failed",
    Status.BUDGET_EXHAUSTED: "failed",
    Status.CANCELLED: "cancelled",
    Status.WAITING_USER: "waiting",
    Status.PAUSED: "waiting",
}
_ENDS = """
    SELECT r.id, e.seq, e.data, o.sealed FROM runs_run r
    JOIN runs_event e ON (e.tenant_id, e.run_id) = (r.tenant_id, r.id) AND e.seq = ANY(ARRAY[1, r.seq])
    LEFT JOIN runs_original o ON %s AND (o.tenant_id, o.run_id, o.seq) = (e.tenant_id, e.run_id, e.seq)
    WHERE r.id = ANY(%s) AND e.type IN ('run.started', 'run.succeeded')
"""


@dataclass
class Progress:
    cost_usd: Decimal
    not_started: int = 0
    working: int = 0
    waiting: int = 0  # for a person
    succeeded: int = 0
    failed: int = 0
    cancelled: int = 0

    @property
    def ended(self) -> int:
        return self.succeeded + self.failed + self.cancelled


def progress(batch: Batch) -> Progress:
    counts: Counter[str] = Counter(not_started=batch.total)
    cost = Decimal(0)
    started = batch.rows.exclude(run=None, error="").values_list("run__status")
    for status, count, usd in started.annotate(Count("id"), Sum("run__cost_usd")):
        counts[_GROUPS.get(status, "working") if status else "failed"] += count
        counts["not_started"] -= count
        cost += usd or 0
    return Progress(cost, **counts)


def _ends(batch: Batch, rows: list[Row], actor: Actor) -> dict[Any, dict[str, Any]]:
    ends: dict[Any, dict[str, Any]] = {}
    for run_id, seq, data, sealed in query(_ENDS, [batch.is_own(actor), [row.run_id for row in rows if row.run_id]]):
        fields = records.unseal(batch.tenant_id, run_id, seq, bytes(sealed)) if sealed else msgspec.json.decode(data)
        name = "input" if seq == 1 else "output"
        ends.setdefault(run_id, {})[name] = fields.get(name) or {}
    return ends


def outcomes(batch: Batch, actor: Actor) -> Iterator[dict[str, Any]]:
    rows = batch.rows.select_related("run").defer("sealed").order_by("number").iterator(CHUNK)
    while chunk := list(islice(rows, CHUNK)):
        ends = _ends(batch, chunk, actor)
        for row in chunk:
            run = row.run
            yield {
                "row": row.number,
                "status": run.status if run else Status.FAILED if row.error else "NOT_STARTED",
                "input": {},
                "output": {},
                **ends.get(row.run_id, {}),
                "error": run.error if run else row.error,
                "cost_usd": run.cost_usd.normalize() if run else Decimal(0),
                "run_id": row.run_id,
            }


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return formula_safe(value)
    return "" if value is None else msgspec.json.encode(value).decode()


def _csv(results: list[dict[str, Any]]) -> bytes:
    inputs, outputs = (list({name: 0 for each in results for name in each[part]}) for part in ("input", "output"))
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)  # or a spreadsheet that splits at `;` would find new cells
    names = [*(f"input.{name}" for name in inputs), "status", *(f"output.{name}" for name in outputs)]
    writer.writerow(["row", *names, "error", "cost_usd", "run_id"])
    for each in results:
        values = [*map(each["input"].get, inputs), each["status"], *map(each["output"].get, outputs), each["error"]]
        writer.writerow([each["row"], *map(_cell, values), f"{each['cost_usd']:f}", each["run_id"]])
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to read it as UTF-8


def download(batch: Batch, actor: Actor, *, lines: bool) -> HttpResponse:
    results = list(outcomes(batch, actor))
    if lines:
        body, kind = msgspec.json.Encoder(decimal_format="number").encode_lines(results), "application/jsonl"
    else:
        body, kind = _csv(results), "text/csv; charset=utf-8"
    name = f"results-{batch.pk.hex[-8:]}.{'jsonl' if lines else 'csv'}"
    headers = {"Content-Disposition": content_disposition_header(True, name), "Cache-Control": "no-store"}
    return HttpResponse(body, content_type=kind, headers=headers)
