"""A case's fields as text, for the cells of a table and the boxes of a form."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import msgspec
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from evals.datasets.checks import case_problems
from evals.datasets.spec import Case
from reins.core.documents import load_json
from reins.core.errors import Invalid
from reins.core.specs import parse
from runs.batches.mapping import NUMBER, TRUTH

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

NONE = "none"
# By path within a case: how it is written, and its label.
FIELDS: dict[str, tuple[str, "StrOrPromise"]] = {
    "name": ("text", _("Name")),
    "input": ("input", _("Input")),
    "earlier": ("turns", _("Earlier messages")),
    "expect.equals": ("text", _("The answer is exactly")),
    "expect.contains": ("lines", _("The answer contains")),
    "expect.not_contains": ("lines", _("The answer does not contain")),
    "expect.pattern": ("text", _("The answer matches the pattern")),
    "expect.schema": ("json", _("The output fits the JSON Schema")),
    "expect.tools": ("names", _("Expected tool calls")),
    "expect.ordered": ("truth", _("The calls come in this order")),
    "expect.forbidden_tools": ("names", _("Tools that it must not call")),
    "expect.not_repeated": ("names", _("Tools that it must not repeat a call to")),
    "expect.citations": ("lines", _("Documents that it cites")),
    "expect.no_answer": ("truth", _("It says that it does not know")),
    "expect.status": ("names", _("The run ends as")),
    "expect.max_cost_usd": ("number", _("It costs at most, in USD")),
    "expect.code": ("text", _("A check in Python")),
    "expect.judge": ("text", _("What a judge looks for")),
    "expect.safety": ("truth", _("Failing is a safety violation")),
    "expect": ("json", _("Other expectations, as JSON")),
    "tags": ("names", _("Tags")),
    "high_risk": ("truth", _("High risk: failing it alone blocks a release")),
    "end_user": ("text", _("End user")),
    "tool_results": ("json", _("Recorded tool results")),
    "faults": ("json", _("Injected faults")),
    "approvals": ("word", _("Approvals are answered with")),
    "budget_usd": ("number", _("A lower budget, in USD")),
}


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _structured(text: str, kind: type) -> Any:
    with suppress(Invalid):
        if text.lstrip()[:1] in "[{" and isinstance(value := load_json(text), kind):
            return value
    return None


def _list(kind: str, text: str) -> list[Any]:
    items = _structured(text, list)
    if items is not None and all(isinstance(each, str | dict) for each in items):
        return list(items)
    if kind == "names" and text.lstrip()[:1] in ("[", "{"):
        raise ValueError(gettext("Write names with commas between them, or a JSON list."))
    if kind == "names" and text.strip().lower() == NONE:
        return []
    return [each.strip() for each in re.split("[,;\n\uff0c\u3001]" if kind == "names" else "\n", text) if each.strip()]


def read(kind: str, cell: Any) -> Any:
    """Raises `ValueError` with what to write instead. What is not text comes from JSON, and has its type already."""
    if kind == "turns" and isinstance(turns := _list(kind, cell) if isinstance(cell, str) else cell, list):
        return [read("input", each) for each in turns]
    if not isinstance(cell, str) or kind == "text":
        return cell
    word = cell.strip().lower()
    match kind:
        case "input":
            return {"message": cell} if (given := _structured(cell, dict)) is None else given
        case "lines" | "names":
            return _list(kind, cell)
        case "truth" if word not in TRUTH:
            raise ValueError(gettext("Write true or false."))
        case "truth":
            return TRUTH[word]
        case "number" if not NUMBER.fullmatch(word):
            raise ValueError(gettext("Write a number with a point for decimals and no unit, such as 0.25."))
        case "number":
            return float(word)
        case "word":
            return word
    try:
        return load_json(cell)
    except Invalid as error:
        raise ValueError(gettext("Write this as JSON. %(error)s") % {"error": error}) from None


def written(kind: str, value: Any) -> str:
    """In plain words if they read back as the same value, and otherwise as JSON."""
    plainly = value
    if kind == "input":
        plainly = value.get("message")
    elif kind in ("lines", "names", "turns"):
        items = [each.get("message") for each in value] if kind == "turns" else value
        if all(isinstance(each, str) for each in items):
            plainly = (", ".join(items) or NONE) if kind == "names" else "\n".join(items)
    with suppress(ValueError):
        if isinstance(plainly, str) and plainly.strip() and kind != "json" and read(kind, plainly) == value:
            return plainly
    return as_json(value)


def at(document: dict[str, Any], path: str) -> Any:
    group, _dot, name = path.partition(".")
    return document.get(group, {}).get(name) if name else document.get(group)


def put(document: dict[str, Any], path: str, value: Any) -> None:
    """None takes the field out."""
    group, _dot, name = path.partition(".")
    holder, key = (document.setdefault(group, {}), name) if name else (document, group)
    if not isinstance(holder, dict):
        raise ValueError(gettext("`%(name)s` must be a JSON object.") % {"name": group})
    holder[key] = value
    if value is None:
        del holder[key]


def checked(document: dict[str, Any]) -> Case:
    case = parse(document, Case)
    if found := list(case_problems(case)):
        raise Invalid(*found)
    return case
