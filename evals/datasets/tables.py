from dataclasses import dataclass
from typing import Any

import django_tables2 as tables
from django.utils.text import Truncator
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from evals.datasets import cells
from evals.datasets.spec import Case, ExpectedCall
from reins.core.specs import plain
from reins.core.tables import NumberColumn, Table, TimeColumn


class DatasetTable(Table):
    name = tables.Column(_("Name"), accessor="resource", linkify=True)
    size = NumberColumn(_("Cases"))
    number = NumberColumn(_("Version"))
    author = tables.Column(_("By"))
    created_at = TimeColumn(_("Changed"))


def _call(call: str | ExpectedCall) -> str:
    return call if isinstance(call, str) else f"{call.name} {cells.as_json(call.arguments | call.one_of)}"


@dataclass
class Shown:
    """A case in words."""

    case: Case
    number: int = 0
    url: str = ""

    @property
    def text(self) -> str:
        return Truncator(cells.written("input", self.case.input)[:400]).chars(200)

    @property
    def expectations(self) -> list[tuple[Any, str]]:
        found = []
        for name, value in plain(self.case.expect).items():
            kind, label = cells.FIELDS[f"expect.{name}"]
            if name in ("tools", "forbidden_tools") and value:
                found.append((label, ", ".join(map(_call, getattr(self.case.expect, name)))))
            elif name == "status" and {"SUCCEEDED", "FAILED"} <= set(value):
                continue
            elif kind == "number":
                found.append((label, f"{value:f}".rstrip("0").rstrip(".")))
            elif kind == "truth" and name != "safety":
                found.append((label, gettext("Yes") if value else gettext("No")))
            elif name != "safety" and not (name == "status" and value == ["SUCCEEDED"] and not self.case.expect.safety):
                found.append((label, cells.written(kind, value).replace("\n", "; ")[:300]))
        return found
