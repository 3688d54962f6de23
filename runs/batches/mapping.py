"""From a table's rows to an agent's inputs."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from agents.manifest import Manifest
from reins.core.documents import load_json
from reins.core.errors import Invalid, Problem
from reins.core.schemas import resolve
from reins.core.specs import canonical
from reins.core.tabular import Row, Table, column_key
from runs.actions import MAX_INPUT_BYTES

Mapping = dict[str, str]  # the column for each field of the input
MOST_MISTAKES = 100
NUMBER = re.compile(r"[+-]?(\d{1,100}\.?\d{0,100}|\.\d{1,100})([eE][+-]?\d{1,2})?", re.ASCII)
TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass
class Mistake:
    row: int
    column: str
    message: str

    @property
    def problem(self) -> Problem:
        return Problem(self.column, self.message, _("Row %(row)d") % {"row": self.row})


@dataclass
class Checked:
    mapping: Mapping
    inputs: dict[int, dict[str, Any]]  # by row
    mistakes: list[Mistake]  # the first ones
    bad_rows: int


def fields_of(manifest: Manifest) -> dict[str, Any]:
    return dict(manifest.input_document.get("properties", {}))


def guess(table: Table, manifest: Manifest) -> Mapping:
    fields, columns = fields_of(manifest), {column_key(column): column for column in table.columns}
    if not fields:
        return {column: column for column in table.columns}
    if len(fields) == len(columns) == 1:
        return dict.fromkeys(fields, table.columns[0])
    return {name: columns[key] for name in fields if (key := column_key(name)) in columns}


def _types(schema: Any, root: Any, depth: int = 0) -> set[str]:
    if not isinstance(schema, dict) or depth > 8:
        return set()
    declared = schema.get("type", [])
    found = {declared} if isinstance(declared, str) else set(declared)
    kinds = {str: "string", int: "integer", float: "number", bool: "boolean"}
    found |= {kinds.get(type(each), "null") for each in schema.get("enum", ())}
    parts = [
        resolve(schema.get("$ref"), root),
        *(each for key in ("allOf", "anyOf", "oneOf") for each in schema.get(key, ())),
    ]
    return found.union(*(_types(part, root, depth + 1) for part in parts))


def _converted(cell: Any, types: set[str]) -> Any:
    """Raises `ValueError` with what to write instead."""
    if not isinstance(cell, str):
        return str(cell) if types == {"string"} and type(cell) is int else cell
    text = cell.strip()
    if not types or "string" in types:
        return cell
    if types & {"number", "integer"} and NUMBER.fullmatch(text):
        number = Decimal(text)
        return int(number) if number == number.to_integral_value() else float(number)
    if "boolean" in types and text.lower() in TRUTH:
        return TRUTH[text.lower()]
    if types & {"array", "object"}:
        try:
            return load_json(text)
        except Invalid:
            raise ValueError(_("Write this as JSON.")) from None
    if "boolean" in types:
        raise ValueError(_("Write true or false."))
    raise ValueError(_("Write a number with a point for decimals and no other separator or unit, such as 1234.5."))


def _input(row: Row, mapping: Mapping, types: dict[str, set[str]], manifest: Manifest) -> tuple[Any, list[Mistake]]:
    given, mistakes = {}, {}
    for name, column in mapping.items():
        if column in row.cells:
            try:
                given[name] = _converted(row.cells[column], types[name])
            except ValueError as error:
                mistakes[name] = Mistake(row.number, column, str(error))
    for problem in manifest.input.problems(manifest.input.with_defaults(given)):
        name = problem.field if problem.field in mapping else re.split(r"[.\[]", problem.field)[0]
        mistakes.setdefault(name, Mistake(row.number, mapping.get(name, name), problem.message))
    if len(canonical(given)) > MAX_INPUT_BYTES:
        mistakes[""] = Mistake(row.number, "", _("A run's input may be at most 1 MB."))
    return given, list(mistakes.values())


def check(table: Table, manifest: Manifest, mapping: Mapping | None) -> Checked:
    """Raises `Invalid` if the mapping itself is at fault."""
    fields, columns = fields_of(manifest), {column_key(column): column for column in table.columns}
    mapping = guess(table, manifest) if mapping is None else dict(mapping)
    listed = {"columns": ", ".join(table.columns), "fields": ", ".join(fields)}
    problems = []
    for name, column in mapping.items():
        mapping[name] = column if column in table.columns else columns.get(column_key(column), "")
        if fields and name not in fields:
            problems.append(Problem(f"mapping.{name}", _("The agent's input has only: %(fields)s.") % listed))
        elif not mapping[name]:
            problems.append(Problem(f"mapping.{name}", _("The table has only the columns: %(columns)s.") % listed))
    for name in manifest.input_document.get("required", ()):
        if name not in mapping and name not in manifest.input.with_defaults({}):
            problems.append(Problem(f"mapping.{name}", _("Choose a column for this field: %(columns)s.") % listed))
    if problems or not mapping:
        raise Invalid(*problems or [Problem("mapping", _("Choose a column for at least one field."))])
    types = {name: _types(fields.get(name), manifest.input_document) for name in mapping}
    checked = Checked(mapping, {}, [], 0)
    for row in table.rows:
        checked.inputs[row.number], mistakes = _input(row, mapping, types, manifest)
        checked.bad_rows += bool(mistakes)
        checked.mistakes += mistakes[: MOST_MISTAKES - len(checked.mistakes)]
    return checked
