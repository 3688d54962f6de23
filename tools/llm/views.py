from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme, urlencode
from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from tenants.models import Environment
from tenants.pages import ListPage
from tenants.resources.actions import Saved
from tenants.resources.tables import newest
from tenants.resources.views import EditorPage, ResourcePage, YamlPage
from tenants.roles import Permission
from tenants.secrets.actions import set_secret
from tools.llm.forms import PRESETS, ConnectForm
from tools.llm.models import LanguageModel, ModelVersion
from tools.llm.pricing import price_of
from tools.llm.tables import ModelTable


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
        return {**context, "price": price_of(context["spec"])}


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
        return {} if self.object else dict(PRESETS[self.preset])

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
