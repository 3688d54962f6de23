from copy import deepcopy
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from agents.models import AgentVersion
from evals.datasets import cells
from evals.datasets.models import Dataset
from evals.datasets.rows import FormWithRows, Row
from evals.datasets.spec import Case, Expect
from reins.core.errors import Invalid, Problem
from reins.core.forms import TextField
from runs.engine.values import parsed
from tenants.resources.forms import VersionForm

BOXED = [
    path
    for path in cells.FIELDS
    if path not in ("input", "earlier", "expect.tools", "expect", "tool_results", "faults")
]
LINES = _("One on each line.")
HELP = {
    "expect.contains": LINES,
    "expect.not_contains": LINES,
    "expect.citations": LINES,
    "expect.status": _("By default SUCCEEDED. Separate several with commas."),
    "expect.forbidden_tools": _("Separate several with commas."),
    "expect.code": _("It runs in the sandbox. Its last expression is the verdict, or named numbers."),
    "tags": _("Separate several with commas."),
}


class Cell(TextField):
    def __init__(self, kind: str, label: Any, *, rows: int = 0, **options: Any) -> None:
        widget = forms.Textarea({"rows": rows}) if rows else forms.TextInput
        super().__init__(label=label, widget=widget, required=False, strip=False, **options)
        self.kind = kind

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        try:
            return cells.read(self.kind, text) if text.strip() else None
        except ValueError as error:
            raise forms.ValidationError(str(error)) from None

    def has_changed(self, initial: Any, data: Any) -> bool:
        return self.to_python(initial) != self.to_python(data)


class TurnRow(Row):
    message = Cell("input", _("Earlier message"), rows=1)

    def value(self) -> Any:
        return self.cleaned_data["message"]


class CallRow(Row):
    name = Cell("text", _("Tool"))
    arguments = Cell("json", _("Arguments, as JSON"))
    one_of = Cell("json", _("Or one of, as JSON"))

    def value(self) -> Any:
        given = {name: each for name, each in self.cleaned_data.items() if each is not None}
        return given["name"].strip() if list(given) == ["name"] else given or None


class ResultRow(Row):
    tool = Cell("text", _("Tool"))
    result = Cell("text", _("Answers with"), rows=2)
    arguments = Cell("json", _("For arguments"))
    status = forms.IntegerField(label=_("HTTP status"), min_value=100, max_value=599, required=False)

    def value(self) -> Any:
        given = {name: each for name, each in self.cleaned_data.items() if each is not None}
        return given | {"result": parsed(given.get("result", ""))} if given.keys() - {"status"} else None


class FaultRow(Row):
    at = Cell("text", _("Tool or node"))
    kind = forms.ChoiceField(
        label=_("Fault"),
        choices=[("timeout", _("Times out")), ("failure", _("Fails")), ("garbage", _("Returns garbage"))],
        initial="timeout",
    )
    once = forms.BooleanField(label=_("Only the first attempt"), required=False)

    def value(self) -> Any:
        return self.cleaned_data if self.cleaned_data["at"] else None


def _as_row(item: Any) -> dict[str, Any]:
    item = {"name": item} if isinstance(item, str) else item
    return {name: cells.as_json(each) if isinstance(each, dict | list) else each for name, each in item.items()}


def _box(path: str) -> forms.Field:
    kind, label = cells.FIELDS[path]
    if path == "approvals":
        return forms.ChoiceField(label=label, choices=[("", _("Approve")), ("reject", _("Reject"))], required=False)
    if path == "expect.no_answer":
        choices = [(None, _("Either way")), (True, _("Yes")), (False, _("No"))]
        return forms.NullBooleanField(label=label, widget=forms.Select(choices=choices), required=False)
    if kind == "truth":
        return forms.BooleanField(label=label, required=False)
    tall = kind in ("lines", "json") or path in ("expect.equals", "expect.code", "expect.judge")
    return Cell(kind, label, rows=2 if tall else 0, help_text=HELP.get(path, ""))


class CaseForm(FormWithRows):
    """Changes only what the person changed, so that nothing is lost to being shown as text."""

    based_on = forms.IntegerField(min_value=0, widget=forms.HiddenInput)
    other_input = Cell("json", _("Other input fields, as JSON"))
    no_calls = forms.BooleanField(label=_("It calls no tool at all"), required=False)

    row_forms = {"earlier": TurnRow, "calls": CallRow, "tool_results": ResultRow, "faults": FaultRow}

    def __init__(self, *, case: dict[str, Any], like: dict[str, Any], initial: dict[str, Any], **kwargs: Any) -> None:
        """`like` is an input whose fields get a box each."""
        self.case, tools = case, cells.at(case, "expect.tools")
        boxes = {path: _box(path) for path in BOXED}
        for name, value in like.items():
            label = gettext("Message") if name == "message" else name
            boxes[f"input.{name}"] = Cell("text", label, rows=3) if isinstance(value, str) else Cell("json", label)
        for path, box in boxes.items():
            if (value := cells.at(case, path)) is not None:
                is_text = not isinstance(box, Cell) or (box.kind == "text" and isinstance(value, str))
                initial[path] = value if is_text else cells.written(box.kind, value)  # type: ignore[attr-defined]
        initial |= {name: [_as_row(each) for each in case.get(name, ())] for name in ("tool_results", "faults")}
        initial["earlier"] = [{"message": cells.written("input", each)} for each in case.get("earlier", ())]
        initial |= {"calls": [_as_row(each) for each in tools or ()], "no_calls": tools == []}
        super().__init__(initial=initial, **kwargs)
        self.fields |= boxes
        self.paths = list(boxes)

    @property
    def inputs(self) -> list[forms.BoundField]:
        return [self[path] for path in self.paths if path.startswith("input.")]

    @property
    def boxes(self) -> dict[str, forms.BoundField]:
        return {path.removeprefix("expect."): self[path] for path in BOXED}

    @property
    def expects_more(self) -> bool:
        usual = {"status": Expect().status}
        rest = self.case.get("expect", usual).items()
        return {name: each for name, each in rest if name not in ("contains", "tools", "ordered")} != usual

    def edited(self) -> Case:
        case, other = deepcopy(self.case), self.cleaned_data["other_input"] or {}
        for path in set(self.paths) & set(self.changed_data):
            value = self.cleaned_data[path]
            cells.put(case, path, None if value == "" else value)
        if not isinstance(other, dict):
            raise Invalid.at("other_input", gettext('Write a JSON object, such as {"order_id": "A-1042"}.'))
        case["input"] = case.get("input", {}) | other
        if not case["input"] and self.case.get("input") != {}:
            raise Invalid(Problem(self.inputs[0].name if self.inputs else "other_input", gettext("Give an input.")))
        case |= {
            name: self.listed(name) for name in ("earlier", "tool_results", "faults") if self.rows[name].has_changed()
        }
        calls = self.listed("calls")
        if calls and self.cleaned_data["no_calls"]:
            raise Invalid.at("no_calls", gettext("Either list the calls, or tick this."))
        cells.put(case, "expect.tools", [] if self.cleaned_data["no_calls"] else calls or None)
        return cells.checked(case)


class NewDatasetForm(VersionForm):
    name = forms.CharField(label=_("Name"), max_length=64, help_text=_("Letters, digits, hyphens and underscores."))
    description = forms.CharField(label=_("What it tests"), max_length=500, required=False)

    def document(self) -> dict[str, Any]:
        return {"name": self.cleaned_data["name"], "description": self.cleaned_data["description"], "cases": []}


class UploadForm(forms.Form):
    file = forms.FileField(
        label=_("File"),
        help_text=_("CSV, Excel (.xlsx), JSON Lines or YAML. You see a preview before anything is saved."),
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx,.jsonl,.ndjson,.json,.yaml,.yml"}),
    )
    agent = forms.ModelChoiceField(
        AgentVersion.objects.none(),
        label=_("For the agent"),
        required=False,
        empty_label=_("Any"),
        help_text=_("Columns named like its input's fields are recognised, and get their types."),
    )


class CaptureForm(forms.Form):
    dataset = forms.ModelChoiceField(Dataset.objects.none(), label=_("Dataset"), required=False)
