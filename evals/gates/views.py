from typing import Any

import django_tables2 as tables
from django.contrib import messages
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from agents.models import INSPECT, Agent
from agents.views import InspectingPage
from evals.datasets import staleness
from evals.datasets.models import DatasetVersion
from evals.datasets.tables import Shown
from evals.evaluations import metrics
from evals.gates import actions
from evals.gates.forms import GateForm
from evals.gates.models import Gate
from evals.gates.reading import builtin_cases
from evals.gates.resolving import resolve, spec_of
from evals.gates.spec import GateSpec
from reins.core.documents import dump_yaml
from reins.core.specs import parse
from reins.core.tables import Table
from tenants.pages import ActionPage, FormPage, ListPage
from tenants.resources.tables import newest
from tenants.roles import Permission
from tools.llm.models import ModelVersion


def _spec(agent: Any) -> GateSpec:
    return parse(agent.gate_document, GateSpec) if agent.gate_document else GateSpec(agent.name)


class GateTable(Table):
    name = tables.Column(_("Agent"), linkify=lambda record: reverse("agent-gate", args=[record.pk]))
    gate_name = tables.Column(_("Gate"), default=_("The default"))
    datasets = tables.Column(_("Datasets"), empty_values=())
    thresholds = tables.Column(_("Thresholds on"), empty_values=())
    stages = tables.Column(_("Stages"), empty_values=())

    def render_datasets(self, record: Agent) -> str:
        return ", ".join(_spec(record).datasets)

    def render_thresholds(self, record: Agent) -> str:
        return ", ".join(map(metrics.label, _spec(record).thresholds))

    def render_stages(self, record: Agent) -> int:
        return len(_spec(record).rollout)


class GateList(ListPage):
    table_class = GateTable
    template_name = "gates/list.html"

    def get_queryset(self) -> QuerySet[Any]:
        gate = Gate.objects.filter(agent=OuterRef("pk"))
        agents = Agent.objects.visible_to(self.actor).filter(self.actor.may(*INSPECT)).order_by("name")
        return agents.annotate(gate_name=Subquery(gate.values("name")), gate_document=Subquery(gate.values("document")))


class GatePage(InspectingPage):
    template_name = "gates/gate.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        version, gate = self.object.newest, Gate.objects.filter(agent=self.object).first()
        resolved = resolve(version)
        ids = [suite.version_id for suite in resolved.suites if suite.version_id]
        pinned = DatasetVersion.objects.visible_to(self.actor).filter(pk__in=ids)
        datasets: dict[Any, DatasetVersion] = {each.pk: each for each in pinned}
        suites = [
            (suite, reference, found := datasets.get(suite.version_id), found and staleness.reasons(found, version))
            for suite, reference in zip(resolved.suites, resolved.spec.datasets, strict=True)
        ]
        return super().get_context_data(
            gate=gate,
            version=version,
            resolved=resolved,
            spec=resolved.spec,
            suites=suites,
            only_compares=all(each.min is each.max is None for each in resolved.spec.thresholds.values()),
            cases=[Shown(case, number) for number, case in enumerate(builtin_cases(resolved, self.actor), 1)],
            source=gate and dump_yaml([{"kind": gate.kind, "name": gate.name, **gate.document}]),
        )


class EditGate(FormPage):
    queryset = Agent.objects.all()
    permission = Permission.SET_GATES
    form_class = GateForm
    template_name = "gates/edit.html"

    def get_form_kwargs(self) -> dict[str, Any]:
        datasets = dict(newest(DatasetVersion.objects.visible_to(self.actor)).values_list("resource__name", "number"))
        models = newest(ModelVersion.objects.visible_to(self.actor))
        judges = [each.resource.name for each in models if each.spec.purpose == "chat"]
        return super().get_form_kwargs() | {"spec": spec_of(self.object), "datasets": datasets, "judges": judges}

    def save(self, form: GateForm) -> HttpResponse:
        name = (Gate.objects.filter(agent=self.object).first() or self.object).name
        saved = actions.save_gate({"name": name, **form.document()}, actor=self.actor)
        unchanged = saved.result == "unchanged"
        messages.success(self.request, gettext("The gate is unchanged.") if unchanged else gettext("Saved the gate."))
        return redirect(saved.resource)


class DeleteGate(ActionPage):
    queryset = Gate.objects.select_related("agent")

    def perform(self) -> str:
        actions.delete_gate(self.object, actor=self.actor)
        return gettext("%(agent)s now has the default gate.") % {"agent": self.object.agent}
