"""Tables as people save them: CSV, Excel and JSON Lines. Cells stay as typed, and nothing is guessed from a value."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime, time
from decimal import Decimal
from itertools import chain, islice
from pathlib import PurePath
from typing import Any, NoReturn

import charset_normalizer
from django.utils.translation import gettext as _
from msgspec import Struct

from reins.core.documents import load_json
from reins.core.errors import Invalid, TooLarge
from reins.core.text import storable

MAX_BYTES = 20_000_000
MAX_UNPACKED_BYTES = 100_000_000
MAX_ROWS = 50_000
MAX_COLUMNS = 200
MAX_CHARACTERS = 40_000_000  # a workbook can repeat one long text in every cell
MOST_TITLE_ROWS = 20
# Short texts fit many code pages equally well, so only those that spreadsheets commonly write are tried.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "gb18030", "cp932", "cp1251"]

csv.field_size_limit(MAX_BYTES)

Cells = tuple[int, list[str]]


class Row(Struct):
    number: int  # as a spreadsheet shows it
    cells: dict[str, Any]  # by column, leaving out empty ones. Text, except in JSON Lines.


class Table(Struct):
    columns: list[str]  # in lower case
    rows: list[Row]
    titles: list[str] = []  # what stood above the header


def column_key(name: str) -> str:
    """`Order ID`, `order_id` and `orderId` name the same thing."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def _refuse(message: str, **values: object) -> NoReturn:
    raise Invalid.at("file", message % values)


def decode(data: bytes) -> str:
    matches = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False)
    # Valid UTF-8 is no accident, though a few characters may look more like a language in another encoding.
    best = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if best is None or "\0" in (text := str(best)):
        _refuse(_("This holds NUL bytes, or is in an unknown encoding. Save it as CSV in UTF-8, or as Excel (.xlsx)."))
    return text.removeprefix("\ufeff")


def _delimited(text: str) -> Iterator[Cells]:
    import clevercsv  # slow to load, as is openpyxl, and most processes never read a table

    if hint := re.match(r"sep=(.)\r?\n", text):
        separator, text = hint[1], text[hint.end() :]
    else:
        sample = "".join(islice(io.StringIO(text[:20_000], newline=""), 100))
        dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"]) if sample.strip() else None
        separator = (dialect and dialect.delimiter) or ","
    bare = re.sub(r'"[^"]*"', "-", text)
    spaced = bare.count(separator) == bare.count(f"{separator} ")  # then the space belongs to the separator
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=spaced, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, cells
    except csv.Error:
        _refuse(_('Row %(row)d has a stray or unclosed quote. Within a quoted cell, write it as "".'), row=number + 1)


def _as_typed(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        digits = f"{Decimal(f'{value:.15g}' if isinstance(value, float) else value):f}"
        padded = re.fullmatch("0+", cell.number_format) and digits.isdigit()
        return digits.zfill(len(cell.number_format)) if padded else digits
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat()
    return "" if value is None else str(value)


def _workbook(data: bytes) -> list[Cells]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            # A member is never read past its declared size.
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise TooLarge(_("file: A workbook may be at most 100 MB once unpacked."))
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            sheets = {sheet.title: list(_bounded(_sheet(sheet))) for sheet in book if sheet.sheet_state == "visible"}
    except (Invalid, TooLarge):
        raise
    except Exception:  # a damaged workbook fails with whatever its parser meets first
        _refuse(_("This is not a readable Excel workbook. Save it as .xlsx without a password, or as CSV."))
    filled = {title: rows for title, rows in sheets.items() if rows}
    if len(filled) > 1:
        _refuse(_("Several sheets hold data (%(names)s). Hide all but one, or save it alone."), names=", ".join(filled))
    return next(iter(filled.values()), [])


def _sheet(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # what a file says of its size is often wrong
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if number > 2**20:
            _refuse(_("This sheet has more rows than Excel allows."))
        yield number, [_as_typed(cell) for cell in cells]


def _too_many(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise TooLarge(_("file: A table may have at most 50,000 rows. Split it."))
    if columns > MAX_COLUMNS:
        raise TooLarge(_("file: A table may have at most 200 columns."))


def _bounded(rows: Iterable[Cells]) -> Iterator[Cells]:
    """Without empty rows, or empty cells at the end of a row."""
    count = characters = 0
    for number, cells in rows:
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            count, characters = count + 1, characters + sum(map(len, cells))
            _too_many(count - MOST_TITLE_ROWS, len(cells))
            if characters > MAX_CHARACTERS:
                raise TooLarge(_("file: A table may hold at most 40 million characters."))
            yield number, cells


def _header_index(first: list[Cells], expected: Collection[str]) -> int:
    """The first row that has an expected name. Failing that, a lone cell above wider rows is a title."""
    keys = set(map(column_key, expected))
    named = (index for index, (_number, cells) in enumerate(first) if keys.intersection(map(column_key, cells)))
    widths = [sum(bool(cell.strip()) for cell in cells) for _number, cells in first]
    wide = next((index for index, width in enumerate(widths) if width > 1), 0)
    return next(named, wide if 2 * widths[wide:].count(1) < len(widths[wide:]) else 0)


def _name(header: str) -> str:
    return storable(" ".join(header.split()).lower())


def _require_distinct(names: Iterable[str], row: int) -> None:
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            _refuse(_("Row %(row)d names the column `%(name)s` twice. Rename one."), row=row, name=name[:60])


def _from_cells(rows: Iterator[Cells], expected: Collection[str]) -> Table:
    first = list(islice(rows, MOST_TITLE_ROWS))
    if not first:
        return Table([], [])
    index = _header_index(first, expected)
    header, names = first[index][0], [_name(cell) for cell in first[index][1]]
    _require_distinct(names, header)
    titles = [" ".join(filter(None, cells)) for _number, cells in first[:index]]
    table = Table([name for name in names if name], [], titles)
    for number, cells in chain(first[index + 1 :], rows):
        filled = {place: cell for place, cell in enumerate(cells) if cell.strip()}
        for place in filled:
            if place >= len(names) or not names[place]:
                message = _(
                    "Row %(row)d has a value in column %(column)d, which the header in row %(header)d does not name. "
                    "Name the column, or put quotes around a cell that holds the separator."
                )
                _refuse(message, row=number, column=place + 1, header=header)
        table.rows.append(Row(number, {names[place]: storable(cell) for place, cell in filled.items()}))
    return table


def _from_lines(text: str) -> Table:
    columns: dict[str, None] = {}
    rows: list[Row] = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            value = load_json(line)
        except Invalid as error:
            _refuse(_("Line %(row)d is not JSON: %(error)s"), row=number, error=error)
        if not isinstance(value, dict):
            _refuse(_("Line %(row)d is not an object. JSON Lines has one on each line."), row=number)
        names = [_name(key) for key in value]
        _require_distinct(names, number)
        columns |= dict.fromkeys(names)
        rows.append(
            Row(number, {name: each for name, each in zip(names, value.values(), strict=True) if each is not None})
        )
        _too_many(len(rows), len(columns))
    return Table(list(columns), rows)


def read_table(name: str, data: bytes, *, expected: Collection[str] = ()) -> Table:
    """Raises `Invalid` or `TooLarge`. `expected` column names tell the header from a title above it."""
    if len(data) > MAX_BYTES:
        raise TooLarge(_("file: A table may be at most 20 MB."))
    suffix = PurePath(name).suffix.lower()
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or suffix == ".xlsx":
        table = _from_cells(iter(_workbook(data)), expected)
    elif suffix in (".jsonl", ".ndjson", ".json"):
        table = _from_lines(decode(data))
    else:
        table = _from_cells(_bounded(_delimited(decode(data))), expected)
    _too_many(len(table.rows), len(table.columns))
    if not table.rows:
        _refuse(_("This table has no rows. It needs a header that names its columns, and a row below it."))
    return table
