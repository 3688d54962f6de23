from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.text import format_lazy
from django.utils.translation import gettext_lazy as _

from tenants.members.checks import SERVICE_ROLES
from tenants.models import Group
from tenants.roles import Role, Scope

MEANINGS = {
    Role.USER: _("uses the released agents shared with them"),
    Role.APPROVER: _("decides the calls assigned to them"),
    Role.VIEWER: _("sees agents and masked runs, but no prompts"),
    Role.BUILDER: _("edits and tests agents and tools"),
    Role.OPERATOR: _("approves tools and calls, and recovers runs"),
    Role.AUDITOR: _("reads everything and changes nothing"),
    Role.OWNER: _("builds, operates and manages the tenant"),
}


def role_choices(*, service: bool = False) -> list[tuple[str, Any]]:
    return [(role, format_lazy("{}: {}", role.label, MEANINGS[role])) for role in (SERVICE_ROLES if service else Role)]


def _roles(*, service: bool = False) -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        label=_("Roles"),
        choices=role_choices(service=service),
        initial=[Role.USER],
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )


class RolesForm(forms.Form):
    roles = _roles()


class InvitationForm(forms.Form):
    email = forms.EmailField(label=_("Email"), max_length=254)
    roles = _roles()


class ServiceAccountForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100)
    roles = _roles(service=True)


class KeyForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100, help_text=_("Where you will use it."))
    scopes = forms.MultipleChoiceField(
        label=_("Scopes"),
        choices=Scope.choices,
        initial=[Scope.READ, Scope.RUN],
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_("With none ticked, the key can do all that its holder can."),
    )
    expires_at = forms.ChoiceField(
        label=_("Expires"),
        choices=[
            (7, _("In 7 days")),
            (30, _("In 30 days")),
            (90, _("In 90 days")),
            (365, _("In a year")),
            (0, _("Never")),
        ],
        initial=90,
    )

    def clean_expires_at(self) -> datetime | None:
        days = int(self.cleaned_data["expires_at"])
        return timezone.now() + timedelta(days=days) if days else None


class GroupForm(forms.Form):
    name = forms.CharField(label=_("Name"), max_length=100)


class RuleForm(forms.Form):
    claim = forms.CharField(
        label=_("Group at the identity provider"),
        max_length=300,
        help_text=_("Exactly as the provider sends it. Saving replaces any rule for the same group."),
    )
    roles = _roles()
    groups = forms.ModelMultipleChoiceField(
        Group.objects.filter(is_everyone=False).order_by("name"),
        label=_("Groups here"),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
