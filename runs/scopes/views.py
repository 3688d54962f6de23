from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from runs.models import ScopeGrant
from runs.scopes.actions import give_scope, withdraw_scope
from tenants.actors import Actor
from tenants.models import Group, Member
from tenants.pages import ActionPage, FormPage
from tenants.roles import Permission
from tools.registry.models import ToolVersion


class ScopeForm(forms.Form):
    scope = forms.CharField(label=_("Scope"), max_length=100, widget=forms.TextInput({"list": "required-scopes"}))
    holder = forms.ChoiceField(label=_("Give it to"))
    for_end_users = forms.BooleanField(
        label=_("For their end users"),
        required=False,
        help_text=_("It then applies only in runs that they start on a customer's behalf."),
    )

    def __init__(self, *args: Any, actor: Actor, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        groups = list(Group.objects.visible_to(actor).order_by("name"))
        members = list(Member.objects.visible_to(actor).current().order_by("name"))
        kinds: dict[Any, list[Any]] = {
            _("Groups"): groups,
            _("People"): [each for each in members if not each.is_service],
            _("Service accounts"): [each for each in members if each.is_service],
        }
        self.holders = {str(each.pk): each for holders in kinds.values() for each in holders}
        self.fields["holder"].choices = [  # type: ignore[attr-defined]
            ("", "—"),
            *((kind, [(each.pk, each.name) for each in holders]) for kind, holders in kinds.items() if holders),
        ]


class Scopes(FormPage):
    template_name = "runs/scopes.html"
    permission = Permission.VIEW_MEMBERS
    form_class = ScopeForm

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"actor": self.actor}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        tools: dict[str, set[str]] = {}
        for version in ToolVersion.objects.visible_to(self.actor).select_related("resource"):
            for scope in version.spec.scopes:
                tools.setdefault(scope, set()).add(version.resource.name)
        grants: dict[str, list[ScopeGrant]] = {}
        for grant in ScopeGrant.objects.visible_to(self.actor).select_related("member", "group").order_by("id"):
            grants.setdefault(grant.scope, []).append(grant)
        scopes = [(name, sorted(tools.get(name, ())), grants.get(name)) for name in sorted({*tools, *grants})]
        return super().get_context_data(scopes=scopes, **kwargs)

    def save(self, form: ScopeForm) -> HttpResponse:
        given = form.cleaned_data
        holder = form.holders[given["holder"]]
        give_scope(given["scope"], holder, for_end_users=given["for_end_users"], actor=self.actor)
        messages.success(self.request, _("The scope has been given."))
        return redirect("scopes")


class Withdraw(ActionPage):
    queryset = ScopeGrant.objects.all()

    def perform(self) -> str:
        withdraw_scope(self.object, actor=self.actor)
        return str(_("The scope has been withdrawn."))
