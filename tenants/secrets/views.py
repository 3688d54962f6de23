from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from tenants.pages import ActionPage, FormPage, ListPage, TemplatePage
from tenants.roles import Permission
from tenants.secrets import actions
from tenants.secrets.forms import ChangeForm, SecretForm
from tenants.secrets.models import Secret
from tenants.secrets.tables import SecretTable

SHOWN_VERSIONS = 50


class SecretList(ListPage):
    template_name = "secrets/list.html"
    queryset = Secret.objects.order_by("name", "environment")
    table_class = SecretTable
    permission = Permission.VIEW_SECRETS


class NewSecret(FormPage):
    template_name = "secrets/new.html"
    form_class = SecretForm
    permission = Permission.MANAGE_SECRETS

    def get_initial(self) -> dict[str, Any]:
        given = self.request.GET
        environments = given.getlist("environment") or ["dev"]
        return {"name": given.get("name"), "hosts": "\n".join(given.getlist("host")), "environments": environments}

    def save(self, form: SecretForm) -> HttpResponse:
        for secret in actions.set_secret(**form.cleaned_data, actor=self.actor):
            messages.success(self.request, _announce(secret))
        return redirect("secrets")


class SecretPage(TemplatePage):
    template_name = "secrets/detail.html"
    queryset = Secret.objects.all()

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        versions = self.object.versions.select_related("author")[:SHOWN_VERSIONS]
        others = Secret.objects.visible_to(self.actor).filter(name=self.object.name).exclude(pk=self.object.pk)
        return super().get_context_data(versions=versions, others=others, **kwargs)


class ChangeSecret(FormPage):
    template_name = "secrets/change.html"
    queryset = Secret.objects.all()
    form_class = ChangeForm
    permission = Permission.MANAGE_SECRETS

    def get_initial(self) -> dict[str, Any]:
        return {"hosts": "\n".join(self.object.hosts)}

    def save(self, form: ChangeForm) -> HttpResponse:
        secret, value, hosts = self.object, form.cleaned_data["value"], form.cleaned_data["hosts"]
        if value:
            place = {"environments": [secret.environment], "hosts": hosts}
            [secret] = actions.set_secret(secret.name, value, **place, actor=self.actor)
            messages.success(self.request, _announce(secret))
        else:
            actions.narrow_hosts(secret, hosts, actor=self.actor)
            messages.success(self.request, _("The hosts are saved. The value has not changed."))
        return redirect(secret)


class RevokeVersion(ActionPage):
    queryset = Secret.objects.all()
    permission = Permission.MANAGE_SECRETS

    def perform(self) -> str:
        number = self.request.POST.get("version", "")
        version = get_object_or_404(
            self.object.versions, number=number if number.isdecimal() and len(number) < 10 else 0
        )
        actions.revoke_version(version, actor=self.actor)
        return _("Version %(number)d is revoked.") % {"number": version.number}


def _announce(secret: Secret) -> str:
    return _("Version %(number)d of %(secret)s is live.") % {"number": secret.version, "secret": secret}
