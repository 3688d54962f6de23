"""Groups, and the sign-on rules that fill them."""

from typing import Any

import django_tables2
from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import Count, Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from reins.core import tables
from reins.core.errors import Invalid
from tenants import grants
from tenants.members import groups
from tenants.members.forms import GroupForm, RuleForm
from tenants.models import Group, GroupMember, Member
from tenants.pages import ActionPage, FormPage, ListPage, TemplatePage
from tenants.roles import Permission
from tenants.sharing import access
from tenants.signin import rules
from tenants.signin.models import Rule


class GroupTable(tables.Table):
    name = django_tables2.Column(_("Group"), linkify=True)
    size = django_tables2.Column(_("Members"))
    created_at = tables.TimeColumn(_("Created"))

    def render_size(self, value: int, record: Group) -> Any:
        return _("Every person") if record.is_everyone else value


class GroupList(ListPage):
    queryset = Group.objects.annotate(size=Count("members")).order_by("-is_everyone", "name")
    permission = Permission.VIEW_MEMBERS
    table_class = GroupTable
    template_name = "tenants/groups.html"


class NewGroup(FormPage):
    permission = Permission.MANAGE_MEMBERS
    form_class = GroupForm
    template_name = "tenants/group_new.html"

    def save(self, form: Any) -> HttpResponse:
        return redirect(groups.create_group(**form.cleaned_data, actor=self.actor))


class GroupPage(FormPage):
    queryset = Group.objects.all()
    permission = Permission.VIEW_MEMBERS
    form_class = GroupForm
    template_name = "tenants/group.html"

    def get_initial(self) -> dict[str, Any]:
        return {"name": self.object.name}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        group = self.object
        by_rule = Exists(GroupMember.objects.filter(group=group, member=OuterRef("pk"), by_rule=True))
        return super().get_context_data(
            members=groups.members_of(group).annotate(by_rule=by_rule).order_by("name"),
            others=Member.objects.current().exclude(groups=group).select_related("user").order_by("name"),
            shares=[(each.on._meta.model_name, each) for each in access.shares(grants.reaching(group))],
            **kwargs,
        )

    def save(self, form: Any) -> HttpResponse:
        return redirect(groups.rename_group(self.object, **form.cleaned_data, actor=self.actor))


class GroupChange(ActionPage):
    queryset = Group.objects.all()
    permission = Permission.MANAGE_MEMBERS

    def chosen(self) -> Member:
        field = forms.ModelChoiceField(Member.objects.visible_to(self.actor))
        try:
            return field.clean(self.request.POST.get("member"))  # type: ignore[no-any-return]
        except forms.ValidationError:
            raise Invalid.at("", str(_("Choose a member."))) from None


class AddToGroup(GroupChange):
    def perform(self) -> str:
        groups.add_to_group(self.object, member := self.chosen(), actor=self.actor)
        return _("Added %(name)s.") % {"name": member}


class RemoveFromGroup(GroupChange):
    def perform(self) -> str:
        groups.remove_from_group(self.object, member := self.chosen(), actor=self.actor)
        return _("Removed %(name)s from the group.") % {"name": member}


class DeleteGroup(GroupChange):
    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        groups.delete_group(self.object, actor=self.actor)
        messages.success(request, _("Deleted %(name)s.") % {"name": self.object})
        return redirect("groups")


class RuleList(TemplatePage):
    permission = Permission.VIEW_MEMBERS
    template_name = "tenants/rules.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        known = Group.objects.visible_to(self.actor).in_bulk()
        found = Rule.objects.visible_to(self.actor).order_by("claim")
        return super().get_context_data(
            rules=[(rule, [known[pk] for pk in rule.group_ids]) for rule in found],
            has_sso=bool(settings.OIDC_ISSUER),
            is_default=self.actor.tenant.slug == settings.OIDC_DEFAULT_TENANT,
            **kwargs,
        )


class RulePage(FormPage):
    queryset = Rule.objects.all()
    permission = Permission.MANAGE_MEMBERS
    form_class = RuleForm
    template_name = "tenants/rule.html"

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        if rule := self.object:
            form.initial = {"claim": rule.claim, "roles": rule.roles, "groups": rule.group_ids}
            form.fields["claim"].disabled = True
        if not form.fields["groups"].queryset.exists():
            del form.fields["groups"]
        return form

    def save(self, form: Any) -> HttpResponse:
        rules.save_rule(**form.cleaned_data, actor=self.actor)
        return redirect("sso-rules")


class DeleteRule(ActionPage):
    queryset = Rule.objects.all()

    def perform(self) -> str:
        rules.delete_rule(self.object, actor=self.actor)
        return _("Deleted the rule for %(claim)s.") % {"claim": self.object}
