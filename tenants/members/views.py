"""Members, service accounts, invitations and keys."""

from typing import Any

import django_tables2
from django.conf import settings
from django.contrib import messages
from django.db.models import F, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _
from django_filters.filters import CharFilter, ChoiceFilter
from django_filters.filterset import FilterSet

from reins.core import tables
from tenants import grants
from tenants.members import actions, forms, invitations, keys
from tenants.models import ApiKey, Member
from tenants.pages import ActionPage, FormPage, ListPage, TemplatePage
from tenants.roles import Permission, Role
from tenants.sharing import access
from tenants.signin.models import Invitation

MEMBERS = Member.objects.filter(removed_at=None).select_related("tenant", "user")
SHOWN_KEYS = 2 * keys.MAX_KEYS


class MemberTable(tables.Table):
    name = django_tables2.Column(_("Name"), linkify=True)
    email = django_tables2.Column(_("Email"), accessor="user__email")
    roles = django_tables2.Column(_("Roles"))
    groups = django_tables2.ManyToManyColumn(verbose_name=_("Groups"), linkify_item=True)
    created_at = tables.TimeColumn(_("Joined"))

    def render_email(self, value: str, record: Member) -> Any:
        return _("Service account") if record.is_service else value

    def render_roles(self, value: list[str]) -> str:
        return ", ".join(str(Role(role).label) for role in value)


class MemberFilter(FilterSet):
    q = CharFilter(label=_("Name or email"), method="search")
    role = ChoiceFilter(label=_("Role"), choices=Role.choices, method="having", empty_label=_("Any"))

    def search(self, members: QuerySet[Member], name: str, value: str) -> QuerySet[Member]:
        return members.filter(Q(name__icontains=value) | Q(user__email__icontains=value, is_service=False))

    def having(self, members: QuerySet[Member], name: str, value: str) -> QuerySet[Member]:
        return members.filter(roles__contains=[value])


class MemberList(ListPage):
    queryset = MEMBERS.prefetch_related("groups").order_by("is_service", "name", "pk")
    permission = Permission.VIEW_MEMBERS
    table_class = MemberTable
    filterset_class = MemberFilter
    template_name = "tenants/members.html"


def _keys(member: Member | None, page: FormPage | TemplatePage) -> QuerySet[ApiKey]:
    found = ApiKey.objects.visible_to(page.actor).filter(member=member).select_related("created_by")
    return found.order_by(F("revoked_at").desc(nulls_first=True), "-created_at")[:SHOWN_KEYS]


class MemberPage(FormPage):
    queryset = MEMBERS
    form_class = forms.RolesForm
    template_name = "tenants/member.html"

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        form.initial["roles"] = self.object.given_roles
        form.fields["roles"].choices = forms.role_choices(service=self.object.is_service)
        return form

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        member = self.object
        return super().get_context_data(
            everywhere=access.Access(member, None, access.by_role(member)).by_reason,
            shared=[(each.on._meta.model_name, each) for each in access.of_member(member)],
            groups=grants.groups_of(member).order_by("name"),
            by_rule=sorted(actions.roles_by_rule(member.claims)),
            keys=_keys(member, self),
            keyholders=Member.objects.filter(pk__in=member.keyholders),
            **kwargs,
        )

    def save(self, form: Any) -> HttpResponse:
        actions.set_roles(self.object, form.cleaned_data["roles"], actor=self.actor)
        messages.success(self.request, _("Changed the roles of %(name)s.") % {"name": self.object})
        return redirect(self.object)


class RemoveMember(ActionPage):
    queryset = MEMBERS

    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponse:
        actions.remove_member(self.object, actor=self.actor)
        messages.success(request, _("Removed %(name)s.") % {"name": self.object})
        made = ApiKey.objects.usable().filter(created_by=self.object).values_list("member__name", flat=True)
        if accounts := ", ".join(sorted(set(made))):
            warning = _("They made keys for %(accounts)s, which still work. Replace those keys.")
            messages.warning(request, warning % {"accounts": accounts})
        return redirect("/" if self.object == self.actor.member else "members")


class NewServiceAccount(FormPage):
    permission = Permission.MANAGE_MEMBERS
    form_class = forms.ServiceAccountForm
    template_name = "tenants/service_account_new.html"

    def save(self, form: Any) -> HttpResponse:
        return redirect(actions.create_service_account(**form.cleaned_data, actor=self.actor))


class InvitationList(TemplatePage):
    permission = Permission.VIEW_MEMBERS
    template_name = "tenants/invitations.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        pending = Invitation.objects.visible_to(self.actor).pending().select_related("invited_by")
        return super().get_context_data(invitations=pending.order_by("-created_at"), **kwargs)


class Invite(FormPage):
    permission = Permission.MANAGE_MEMBERS
    form_class = forms.InvitationForm
    template_name = "tenants/invite.html"

    def save(self, form: Any) -> HttpResponse:
        invitation, link = invitations.invite(**form.cleaned_data, actor=self.actor)
        context = {"invitation": invitation, "link": link, "mailed": bool(settings.EMAIL_HOST)}
        return TemplateResponse(self.request, "tenants/invited.html", context)


class RevokeInvitation(ActionPage):
    queryset = Invitation.objects.all()

    def perform(self) -> str:
        invitations.revoke_invitation(self.object, actor=self.actor)
        return _("Revoked the invitation to %(email)s.") % {"email": self.object}


class KeyList(TemplatePage):
    template_name = "tenants/keys.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(keys=_keys(self.actor.member, self), **kwargs)


class NewKey(FormPage):
    queryset = MEMBERS
    form_class = forms.KeyForm
    template_name = "tenants/key_new.html"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        keys.require_maker(self.object, self.actor)
        return super().get(request, *args, **kwargs)

    def save(self, form: Any) -> HttpResponse:
        key, secret = keys.create_key(self.object, **form.cleaned_data, actor=self.actor)
        context = {"object": self.object, "key": key, "secret": secret, "public_url": settings.PUBLIC_URL}
        return TemplateResponse(self.request, "tenants/key_made.html", context)


class RevokeKey(ActionPage):
    queryset = ApiKey.objects.all()

    def perform(self) -> str:
        keys.revoke_key(self.object, actor=self.actor)
        return _("Revoked %(name)s.") % {"name": self.object}
