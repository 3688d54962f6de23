"""Columns for django-tables2 that show values as the rest of the portal does."""

from typing import Any

import django_tables2 as tables

from reins.core.ui import content, formats, marks


class Table(tables.Table):
    """Sorting is off unless a column asks for it, since each order needs an index."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"orderable": False, **kwargs})  # type: ignore[no-untyped-call]


class Column(tables.Column):
    cell_attrs: dict[str, Any] = {}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"attrs": self.cell_attrs, **kwargs})  # type: ignore[no-untyped-call]


class TimeColumn(Column):
    def render(self, value: Any) -> str:
        return marks.when(value)


class NumberColumn(Column):
    cell_attrs = {"th": {"class": "text-end"}, "td": {"class": "text-end numeric"}}

    def render(self, value: Any) -> str:
        return f"{value:,}"


class MoneyColumn(NumberColumn):
    def render(self, value: Any) -> str:
        return formats.money(value)


class DurationColumn(NumberColumn):
    def render(self, value: Any) -> str:
        return formats.duration(value)


class StatusColumn(Column):
    def render(self, value: Any, record: Any, bound_column: Any) -> str:  # type: ignore[override]
        # For a field with choices `value` is the label, and the colour follows what is stored.
        stored = tables.A(bound_column.accessor).resolve(record)
        return marks.badge(stored, "" if value is stored else value)


class DataColumn(Column):
    def render(self, value: Any) -> str:
        return content.data(value)
