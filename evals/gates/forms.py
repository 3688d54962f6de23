from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from evals.datasets.cells import written
from evals.datasets.forms import Cell
from evals.datasets.rows import FormWithRows, Row
from evals.gates.spec import BUILTIN, METRICS, GateSpec
from reins.core.errors import Invalid
from reins.core.specs import plain


def _number(label: Any) -> forms.FloatField:
    return forms.FloatField(label=label, required=False)


class ThresholdRow(Row):
    metric = forms.CharField(label=_("Metric"), required=False, widget=forms.TextInput({"list": "metrics"}))
    min = _number(_("At least"))
    max = _number(_("At most"))
    max_drop = _number(_("Largest drop"))
    max_increase = _number(_("Largest increase"))

    def value(self) -> Any:
        bounds = {name: each for name, each in self.cleaned_data.items() if name != "metric" and each is not None}
        return (self.cleaned_data["metric"], bounds) if self.cleaned_data["metric"] else None


class StageRow(Row):
    traffic = forms.ChoiceField(
        label=_("Stage"), choices=[("", _("None")), ("shadow", _("Shadow")), ("canary", _("Canary"))], required=False
    )
    percent = _number(_("Percent"))
    min_runs = forms.IntegerField(label=_("Least runs"), required=False, widget=forms.NumberInput({"placeholder": 20}))
    max_hours = forms.FloatField(label=_("Most hours"), required=False, widget=forms.NumberInput({"placeholder": 24}))
    projects = Cell("names", _("Projects"))
    groups = Cell("names", _("Groups"))
    tenants = Cell("names", _("Tenants"))
    not_before = Cell("text", _("Not before"))

    def value(self) -> Any:
        given = {name: each for name, each in self.cleaned_data.items() if each is not None}
        return given | {"shadow": traffic == "shadow"} if (traffic := given.pop("traffic")) else None


def _stage_row(stage: dict[str, Any]) -> dict[str, Any]:
    row = {name: written("names", each) if isinstance(each, list) else each for name, each in stage.items()}
    return row | {"traffic": "shadow" if stage.get("shadow") else "canary"}


class GateForm(FormWithRows):
    datasets = forms.MultipleChoiceField(label=_("Datasets"), widget=forms.CheckboxSelectMultiple)
    pinned = forms.BooleanField(
        label=_("Pin the datasets to their present versions"),
        required=False,
        help_text=_("Otherwise a builder's edit of a dataset changes what this gate asks."),
    )
    judge = forms.ChoiceField(label=_("Judge"), required=False)
    reads = forms.ChoiceField(
        label=_("A read that a case has no result for"),
        choices=[("live", _("Calls the real tool")), ("recorded", _("Is refused"))],
    )
    shorter = forms.BooleanField(label=_("A change of knowledge alone takes these stages instead"), required=False)

    row_forms = {"thresholds": ThresholdRow, "rollout": StageRow, "knowledge_rollout": StageRow}
    metrics = METRICS

    def __init__(self, *, spec: GateSpec, datasets: dict[str, int], judges: list[str], **kwargs: Any) -> None:
        """`datasets` gives each one's newest number."""
        kwargs["initial"] = {
            "datasets": spec.datasets,
            "judge": spec.judge,
            "reads": spec.reads,
            "thresholds": [{"metric": name, **plain(each)} for name, each in spec.thresholds.items()],
            "rollout": [_stage_row(each) for each in plain(spec.rollout)],
            "knowledge_rollout": [_stage_row(each) for each in plain(spec.knowledge_rollout or [])],
            "shorter": spec.knowledge_rollout is not None,
        }
        super().__init__(**kwargs)
        self.agent, self.newest = spec.agent, datasets
        fields: Any = self.fields
        fields["datasets"].choices = [(each, each) for each in dict.fromkeys([*spec.datasets, BUILTIN, *datasets])]
        named = dict.fromkeys(filter(None, [spec.judge, *judges]))
        fields["judge"].choices = [("", _("None")), *((each, each) for each in named)]

    def document(self) -> dict[str, Any]:
        given, thresholds = self.cleaned_data, self.listed("thresholds")
        if len(dict(thresholds)) < len(thresholds):
            raise Invalid.at("thresholds", gettext("A metric is listed twice. Put its bounds in one row."))
        if self.listed("knowledge_rollout") and not given["shorter"]:
            raise Invalid.at("shorter", gettext("Tick this, or set the stages below to None."))
        pins = {name: f"{name}@{number}" for name, number in self.newest.items() if given["pinned"]}
        return {
            "agent": self.agent,
            "datasets": [pins.get(each, each) for each in given["datasets"]],
            "thresholds": dict(thresholds),
            "judge": given["judge"] or None,
            "reads": given["reads"],
            "rollout": self.listed("rollout"),
            "knowledge_rollout": self.listed("knowledge_rollout") if given["shorter"] else None,
        }
