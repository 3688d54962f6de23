"""A dataset as a file that imports again as the same cases."""

import csv
import io
from typing import Any

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from evals.datasets import cells
from evals.datasets.models import DatasetVersion
from reins.core.errors import Invalid
from reins.core.text import formula_safe
from tenants.resources.views import as_yaml

TYPES = {"csv": "text/csv", "jsonl": "application/jsonl", "yaml": "application/yaml"}


def _survives(text: str) -> bool:
    return formula_safe(text) == text and "\r" not in text and bool(text.strip())


def _row(case: dict[str, Any]) -> dict[str, str]:
    """What a spreadsheet would run as a formula, or change, is written as JSON instead."""
    row, rest = {}, {}
    for path, (kind, _label) in cells.FIELDS.items():
        if path == "expect" or (value := cells.at(case, path)) is None:
            continue
        column, text = path.removeprefix("expect."), cells.written(kind, value)
        if kind != "text":
            row[column] = text if _survives(text) else cells.as_json(value)
        elif path == column:
            row[column] = formula_safe(value)
        elif text == value and _survives(text):
            row[column] = text
        else:
            rest[column] = value
    return row | ({"expect": cells.as_json(rest)} if rest else {})


def as_csv(cases: list[dict[str, Any]]) -> str:
    rows, file = [_row(case) for case in cases], io.StringIO()
    used = {"input"}.union(*rows)
    columns = [column for path in cells.FIELDS if (column := path.removeprefix("expect.")) in used]
    writer = csv.DictWriter(file, columns, quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows(rows)
    return f"\ufeff{file.getvalue()}"  # the mark makes Excel read it as UTF-8


def download(version: DatasetVersion, kind: str) -> HttpResponse:
    if kind not in TYPES:
        raise Invalid.at("as", _("This must be csv, jsonl or yaml."))
    cases = version.document["cases"]
    if kind == "jsonl":
        text = "".join(f"{cells.as_json(case)}\n" for case in cases)
    else:
        text = as_csv(cases) if kind == "csv" else as_yaml(version)
    disposition = content_disposition_header(True, f"{version.resource.name}-{version.number}.{kind}")
    return HttpResponse(text, f"{TYPES[kind]}; charset=utf-8", headers={"Content-Disposition": disposition})
