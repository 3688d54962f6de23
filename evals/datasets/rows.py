"""Forms that hold lists, each a set of rows that the person can lengthen."""

from typing import Any, ClassVar

from django import forms

MOST_ROWS = 200


class Row(forms.Form):
    def value(self) -> Any:
        """What the row stands for, or None if it was emptied."""
        raise NotImplementedError


class FormWithRows(forms.Form):
    """`initial` gives each list's rows under its name. A button named `more` asks for further empty ones."""

    row_forms: ClassVar[dict[str, type[Row]]]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.lengthened = "more" in self.data
        self.rows: dict[str, Any] = {}
        for name, row in self.row_forms.items():
            initial, data = self.initial.get(name, []), self.data.copy()  # type: ignore[attr-defined]
            most = len(initial) + MOST_ROWS
            total = data.get(f"{name}-TOTAL_FORMS", "")
            if data.get("more") == name and total.isdecimal() and len(total) < 6:
                data[f"{name}-TOTAL_FORMS"] = str(min(int(total) + 1, most))
            kind = forms.formset_factory(row, extra=0 if initial else 1, max_num=most, absolute_max=most)
            self.rows[name] = kind(data if self.is_bound else None, initial=initial, prefix=name)

    def is_valid(self) -> bool:
        return all([super().is_valid(), *(rows.is_valid() for rows in self.rows.values())]) and not self.lengthened

    def listed(self, name: str) -> list[Any]:
        values = (row.value() for row in self.rows[name] if row.cleaned_data)
        return [each for each in values if each is not None]
