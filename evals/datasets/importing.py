"""From a file's rows to cases."""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from django.utils.translation import gettext as _

from agents.manifest import Manifest
from evals.datasets import cells
from evals.datasets.spec import MOST_CASES, Case
from reins.core.documents import load_yaml
from reins.core.errors import Invalid, Problem
from reins.core.tabular import MAX_COLUMNS, Row, Table, column_key, read_table
from runs.batches import mapping as inputs
from runs.batches.mapping import MOST_MISTAKES, Mistake

Mapping = dict[str, str]  # for each column, a path of `cells.FIELDS`, `input.FIELD`, or "" to leave it out

_ALSO = {
    "input": ("message", "question", "prompt", "query", "user message", "问题", "输入"),
    "expect.contains": ("expected", "answer", "expected answer", "expected output", "答案", "期望答案"),
    "expect.tools": ("tool", "expected tools", "expected tool"),
    "name": ("case", "名称"),
    "tags": ("tag", "标签"),
}
KNOWN = {
    column_key(name): path for path in cells.FIELDS for name in (path, path.rpartition(".")[2], *_ALSO.get(path, ()))
}


@dataclass
class Preview:
    mapping: Mapping
    undecided: list[str]  # columns that were neither recognised nor mapped, and are left out
    cases: list[Case] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)  # the first ones
    bad_rows: int = 0

    def complete(self) -> list[Case]:
        """All the cases or none, so that no row or expectation is lost unnoticed."""
        message = _("Say what this column holds, or map it to an empty text to leave it out.")
        problems = [Problem(f"mapping.{column}", message) for column in self.undecided]
        if problems := problems + [each.problem for each in self.mistakes]:
            raise Invalid(*problems)
        return self.cases


def _from_yaml(data: bytes) -> Table:
    documents = load_yaml(data)
    datasets = [each["cases"] for each in documents if isinstance(each, dict) and "cases" in each] or documents
    if len(datasets) != 1 or not isinstance(cases := datasets[0], list) or not cases:
        raise Invalid.at("file", _("A YAML file holds one Dataset with cases, or one list of cases."))
    for number, case in enumerate(cases, 1):
        if not isinstance(case, dict):
            raise Invalid.at("file", _("Case %(number)d is not a mapping with an `input`.") % {"number": number})
    rows = [Row(n, {key: each for key, each in case.items() if each is not None}) for n, case in enumerate(cases, 1)]
    columns = list(dict.fromkeys(key for case in cases for key in case))
    if len(columns) > MAX_COLUMNS:
        raise Invalid.at("file", _("Cases may have at most 200 different fields."))
    return Table(columns, rows)


def read_file(name: str, data: bytes) -> Table:
    suffix = PurePath(name).suffix.lower()
    whole = suffix in (".yaml", ".yml") or (suffix == ".json" and data.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"[")
    table = _from_yaml(data) if whole else read_table(name, data, expected=KNOWN)
    if len(table.rows) > MOST_CASES:
        message = _("This file has %(rows)d rows, and a dataset holds at most %(most)d cases. Split it.")
        raise Invalid.at("file", message % {"rows": len(table.rows), "most": MOST_CASES})
    return table


def guess(table: Table, manifest: Manifest | None) -> Mapping:
    fields = {column_key(name): f"input.{name}" for name in (inputs.fields_of(manifest) if manifest else ())}
    found: Mapping = {}
    for column in table.columns:
        key = column_key(column)
        path = fields.get(key.removeprefix("input.")) or (column if column.startswith("input.") else KNOWN.get(key))
        if path and path not in found.values():
            found[column] = path
    return found or (dict.fromkeys(table.columns, "input") if len(table.columns) == 1 else {})


def _mapping(table: Table, given: Mapping, manifest: Manifest | None) -> Mapping:
    columns, chosen = {column_key(column): column for column in table.columns}, Mapping()
    for name, path in given.items():
        if (column := name if name in table.columns else columns.get(column_key(name))) is None:
            message = _("The file has only the columns: %(columns)s.") % {"columns": ", ".join(table.columns)}
            raise Invalid.at(f"mapping.{name}", message)
        if path and path not in cells.FIELDS and not (path.startswith("input.") and path != "input."):
            raise Invalid.at(f"mapping.{name}", _("Use input.FIELD or: %(all)s.") % {"all": ", ".join(cells.FIELDS)})
        if path and path in chosen.values():
            raise Invalid.at(f"mapping.{name}", _("Another column already holds `%(path)s`.") % {"path": path})
        chosen[column] = path
    return {column: path for column, path in guess(table, manifest).items() if path not in chosen.values()} | chosen


def _case(row: Row, used: Mapping, typed: dict[str, Any]) -> Case:
    """Raises `Invalid`, with columns for fields."""
    document: dict[str, Any] = {}
    problems = []
    for path, column in used.items():
        if column in row.cells:
            try:
                cell = typed.get(path.removeprefix("input."), row.cells[column]) if "input." in path else None
                kind = cells.FIELDS[path][0] if cell is None else "text"
                cells.put(document, path, cells.read(kind, row.cells[column] if cell is None else cell))
            except ValueError as error:
                problems.append(Problem(column, str(error)))
    if problems:
        raise Invalid(*problems)
    try:
        return cells.checked(document)
    except Invalid as error:
        raise Invalid(*(_by_column(problem, used) for problem in error.problems)) from None


def _by_column(problem: Problem, used: Mapping) -> Problem:
    paths = [path for path in used if f"{problem.field}.".startswith((f"{path}.", f"{path}["))]
    if not paths or paths[-1] == problem.field:
        return Problem(used.get(problem.field, problem.field), problem.message)
    return Problem(used[paths[-1]], str(problem))


def preview(table: Table, given: Mapping | None = None, manifest: Manifest | None = None) -> Preview:
    """Cells stay text. With an agent's manifest, its input's fields are recognised and take their types."""
    mapping = _mapping(table, given or {}, manifest)
    found = Preview(mapping, [column for column in table.columns if column not in mapping])
    used = dict(sorted((path, column) for column, path in mapping.items() if path))  # a whole before its parts
    fields = {path.removeprefix("input."): column for path, column in used.items() if path.startswith("input.")}
    if not fields and "input" not in used:
        found.mistakes.append(Mistake(1, "", _("Choose the column that holds the input.")))
        found.bad_rows = len(table.rows)
        return found
    typed = inputs.check(table, manifest, fields) if manifest and fields and "input" not in used else None
    mistakes, names = list(typed.mistakes if typed else ()), dict[str, int]()
    bad = {each.row for each in mistakes}
    for row in table.rows:
        try:
            case = _case(row, used, typed.inputs[row.number] if typed else {})
            if case.name and names.setdefault(case.name, row.number) != row.number:
                raise Invalid.at(used["name"], _("Row %(row)d already has this name.") % {"row": names[case.name]})
            found.cases.append(case)
        except Invalid as error:
            bad.add(row.number)
            mistakes += [Mistake(row.number, each.field, each.message) for each in error.problems]
    found.mistakes = sorted(mistakes, key=lambda each: each.row)[:MOST_MISTAKES]
    found.bad_rows = max(len(bad), typed.bad_rows if typed else 0)
    return found
