"""The pages that decide who may call what: kill switches, visibility and subscriptions."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from tenants.pages import ActionPage, FormPage, TemplatePage
from tenants.roles import Permission
from tools.registry import publishing, switches
from tools.registry.forms import SubscriptionForm, SwitchForm, VisibilityForm
from tools.registry.models import Switch, Tool

SUGGESTED = 500


class Switches(FormPage):
    permission = Permission.VIEW_TOOL
    form_class = SwitchForm
    template_name = "registry/switches.html"

    def get_initial(self) -> dict[str, Any]:
        return {name: self.request.GET.get(name) for name in ("kind", "name")}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        names = [
            (name, kind.label)
            for kind in (Switch.Kind.AGENT, Switch.Kind.MODEL, Switch.Kind.TOOL)
            for name in switches.subjects(kind, self.actor).order_by("name").values_list("name", flat=True)[:SUGGESTED]
        ]
        return super().get_context_data(
            switches=Switch.objects.visible_to(self.actor).order_by("-id"), names=names, **kwargs
        )

    def save(self, form: SwitchForm) -> HttpResponse:
        subject = switches.find(form.cleaned_data["kind"], form.cleaned_data["name"], self.actor)
        switches.switch_off(subject, form.cleaned_data["reason"], actor=self.actor)
        messages.success(self.request, _("Disabled %(name)s. No further call starts.") % {"name": subject})
        return redirect("switches")


class Lift(ActionPage):
    queryset = Switch.objects.all()

    def perform(self) -> str:
        switches.lift(self.object, actor=self.actor)
        return _("Enabled %(name)s.") % {"name": self.object}


class Visibility(FormPage):
    queryset = Tool.objects.all()
    permission = Permission.EDIT_TOOL
    form_class = VisibilityForm
    template_name = "registry/visibility.html"

    def get_initial(self) -> dict[str, Any]:
        return {"visibility": self.object.visibility, "agents": self.object.agents}

    def save(self, form: VisibilityForm) -> HttpResponse:
        visibility = form.cleaned_data["visibility"]
        agents = form.cleaned_data["agents"] if visibility == Tool.Visibility.PRIVATE else []
        publishing.set_visibility(self.object, visibility, agents, actor=self.actor)
        return redirect(self.object)


class Catalogue(TemplatePage):
    template_name = "registry/catalogue.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        copies = {tool.origin: tool for tool in Tool.objects.visible_to(self.actor).exclude(origin=None)}
        offers = publishing.catalogue(self.request.GET.get("q", ""), actor=self.actor)
        return super().get_context_data(offers=[(offer, copies.get(offer.tool_id)) for offer in offers])


class Subscribe(ActionPage):
    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        form = SubscriptionForm(request.POST)
        if not form.is_valid():
            name, errors = next(iter(form.errors.items()))
            raise Invalid.at(name, str(errors[0]))
        return redirect(publishing.subscribe(**form.cleaned_data, actor=self.actor).version.resource)
