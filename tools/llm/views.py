from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme, urlencode
from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from reins.core.ui.formats import money
from tenants.models import Environment
from tenants.pages import ActionPage, ListPage
from tenants.resources.actions import Saved
from tenants.resources.tables import newest
from tenants.resources.views import EditorPage, ResourcePage, YamlPage
from tenants.roles import Permission
from tenants.secrets.actions import set_secret
from tools.llm.connection import Verdict, try_connection
from tools.llm.dependents import dependents
from tools.llm.forms import CLASSIFICATIONS, PROTOCOLS, PURPOSES, ConnectForm
from tools.llm.models import LanguageModel, ModelVersion
from tools.llm.presets import PRESETS
from tools.llm.pricing import price_of
from tools.llm.tables import ModelTable
from tools.llm.traffic import Traffic


class ModelList(ListPage):
    queryset = ModelVersion.objects.all()
    permission = Permission.VIEW_MODELS
    table_class = ModelTable
    template_name = "llm/models.html"

    def get_queryset(self) -> QuerySet[Any]:
        return newest(super().get_queryset())


class ModelPage(ResourcePage):
    queryset = LanguageModel.objects.all()
    template_name = "llm/model.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        spec = context["spec"]
        return context | {
            "price": price_of(spec),
            "protocol": PROTOCOLS.get(spec.provider),
            "purpose": PURPOSES[spec.purpose],
            "classification": CLASSIFICATIONS[spec.classification],
            "breaker": Traffic(self.actor.tenant.pk, self.object.name, spec).breaker.state(),
            "dependents": dependents(self.object, self.actor),
        }


class ConnectionTest(ActionPage):
    queryset = ModelVersion.objects.select_related("resource")

    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        try_connection(self.object, Environment.DEV, self._tell, actor=self.actor)
        return self.back(self.object.resource)

    def _tell(self, verdict: Verdict) -> None:
        if verdict.ok:
            facts = {"model": verdict.served_by, "ms": verdict.duration_ms, "cost": money(verdict.cost_usd)}
            messages.success(self.request, _("%(model)s answered in %(ms)d ms, for %(cost)s.") % facts)
        else:
            messages.error(self.request, verdict.error)


class Connect(EditorPage):
    model = LanguageModel
    queryset = LanguageModel.objects.all()
    form_class = ConnectForm
    template_name = "llm/connect.html"

    @property
    def preset(self) -> str:
        chosen = self.request.GET.get("preset", "")
        return chosen if chosen in PRESETS else "ollama"

    def get_initial(self) -> dict[str, Any]:
        return {} if self.object else dict(PRESETS[self.preset].initial)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(presets=PRESETS, chosen=PRESETS[self.preset], **kwargs)

    def get_form_kwargs(self) -> dict[str, Any]:
        return {**super().get_form_kwargs(), "actor": self.actor}

    def store(self, form: Any) -> Saved:
        saved = super().store(form)
        if key := form.cleaned_data["api_key"]:
            hosts = [str(form.origin)]
            try:
                set_secret(
                    saved.version.spec.secret, key, environments=Environment.values, hosts=hosts, actor=self.actor
                )
            except Invalid as error:
                raise Invalid.at("api_key", error.problems[0].message) from None
        return saved

    def save(self, form: Any) -> HttpResponse:
        version = self.save_version(form).version
        onward = self.request.GET.get("next", "")
        if onward.startswith("/") and url_has_allowed_host_and_scheme(onward, None):
            return redirect(f"{onward}?{urlencode({'model': str(version)})}")
        return redirect(self.object)

    def form_invalid(self, form: Any) -> HttpResponse:
        if form.cleaned_data.get("api_key"):
            form.add_error("api_key", _("Enter the key again: it is never sent back to the browser."))
        return super().form_invalid(form)


class ModelYaml(YamlPage):
    model = LanguageModel
    queryset = LanguageModel.objects.all()
    template_name = "llm/yaml.html"
