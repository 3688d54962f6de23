"""What the types alone cannot say about a case."""

import ast
from collections.abc import Iterator, Sequence

import re2
from django.utils.translation import gettext as _

from evals.datasets.spec import Case
from reins.core.errors import Problem, within
from reins.core.specs import schema_problems
from runs.models import Status

ENDINGS = [each.value for each in (Status.SUCCEEDED, Status.FAILED, Status.CANCELLED, Status.BUDGET_EXHAUSTED)]
_QUIET = re2.Options()
_QUIET.log_errors = False


def case_problems(case: Case) -> Iterator[Problem]:
    expect = case.expect
    if len(case.name) > 200:
        yield Problem("name", _("A name has at most 200 characters."))
    yield from schema_problems(expect.schema, "expect.schema")
    if not expect.status or set(expect.status) - set(Status.values):
        yield Problem("expect.status", _("Name one or more states, such as %(all)s.") % {"all": ", ".join(ENDINGS)})
    for name in ("contains", "not_contains"):
        if "" in getattr(expect, name):
            yield Problem(f"expect.{name}", _("Every answer contains the empty text. Remove it."))
    try:
        if expect.pattern:
            re2.compile(expect.pattern, _QUIET)
    except re2.error as error:
        message = _("This is not a usable pattern (%(cause)s). RE2 has no look-around or back-references.")
        yield Problem("expect.pattern", message % {"cause": error.args[0].decode(errors="replace")[:200]})
    try:
        if expect.code:
            ast.parse(expect.code, "code")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        yield Problem("expect.code", _("This is not Python: %(error)s.") % {"error": error})


def problems(cases: Sequence[Case]) -> Iterator[Problem]:
    first: dict[str, int] = {}
    for index, case in enumerate(cases):
        yield from within(f"cases[{index}]", case_problems(case))
        if case.name and first.setdefault(case.name, index) != index:
            message = _("Case %(number)d already has this name.") % {"number": first[case.name] + 1}
            yield Problem(f"cases[{index}].name", message)
