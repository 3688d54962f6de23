"""Columns for django-tables2 that show values as the rest of the portal does."""

from typing import Any

import django_tables2 as tables

from reins.core.ui import content, formats, marks

NUMERIC = {"th": {"class": "text-end"}, "td": {"class": "text-end numeric"}}


class Table(tables.Table):
    """Sorting is off unless a column asks for it, since each order needs an index."""

    def __init__(self, *args: Any, orderable: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, orderable=orderable, **kwargs)


class TimeColumn(tables.Column):
    def render(self, value: Any) -> str:
        return marks.when(value)


class NumberColumn(tables.Column):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"attrs": NUMERIC, **kwargs})

    def render(self, value: Any) -> str:
        return f"{value:,}"


class MoneyColumn(NumberColumn):
    def render(self, value: Any) -> str:
        return formats.money(value)


class DurationColumn(NumberColumn):
    def render(self, value: Any) -> str:
        return formats.duration(value)


class StatusColumn(tables.Column):
    def render(self, value: Any, record: Any, bound_column: Any) -> str:
        # For a field with choices `value` is the label, and the colour follows what is stored.
        stored = tables.A(bound_column.accessor).resolve(record)
        return marks.badge(stored, "" if value is stored else value)


class DataColumn(tables.Column):
    def render(self, value: Any) -> str:
        return content.data(value)
