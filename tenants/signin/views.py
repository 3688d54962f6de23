import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from allauth.account import views as account
from allauth.account.utils import perform_login
from allauth.mfa.models import Authenticator
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import password_validation
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.generic import FormView
from requests import RequestException

from reins.core.errors import Refusal
from tenants.actors import Actor
from tenants.identity import SESSION_TENANT, tenants_of
from tenants.members import invitations
from tenants.models import User
from tenants.pages import Page, TemplatePage
from tenants.signin import sso

logger = logging.getLogger(__name__)


class SignIn(account.LoginView):
    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        fields = context["form"].fields
        fields["password"].help_text = ""
        fields["login"].widget.attrs.update(autofocus=True, placeholder=False)
        fields["password"].widget.attrs.update(placeholder=False)
        return {**context, "has_sso": bool(settings.OIDC_ISSUER)}


def reset_password(request: HttpRequest) -> HttpResponseBase:
    if not settings.EMAIL_HOST:
        return render(request, "account/password_reset_by_command.html")
    return account.password_reset(request)


def with_provider(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def guarded(request: HttpRequest, provider_id: str) -> HttpResponse:
        try:
            return view(request, provider_id)
        except RequestException as error:
            logger.error("The identity provider at REINS_OIDC_ISSUER did not answer: %s", error)
            return sso.failure(request, str(_("Your identity provider did not answer. Try again shortly.")), 502)

    return guarded


class Profile(TemplatePage):
    template_name = "signin/profile.html"

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        # A platform operator may be in no tenant, and still has a password and a second factor to look after.
        if isinstance(request.user, User) and not tenants_of(request.user):
            return render(request, self.template_name, self.get_context_data())
        return super().dispatch(request, *args, **kwargs)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        person: Any = self.request.user
        factors = {each.type: each for each in Authenticator.objects.filter(user=person)}
        codes = factors.get(Authenticator.Type.RECOVERY_CODES)
        return super().get_context_data(
            tenants=tenants_of(person),
            totp=factors.get(Authenticator.Type.TOTP),
            codes_left=len(codes.wrap().get_unused_codes()) if codes else 0,
            uses_sso=person.socialaccount_set.exists(),
        )


class SwitchTenant(Page):
    def post(self, request: HttpRequest) -> HttpResponse:
        person: Any = request.user
        chosen = request.POST.get("tenant")
        if chosen not in {str(tenant.pk) for tenant in tenants_of(person)}:
            raise Http404
        request.session[SESSION_TENANT] = chosen
        return redirect("/")


class JoinForm(forms.Form):
    name = forms.CharField(label=_("Your name"), max_length=100, required=False)
    password = forms.CharField(
        label=_("Choose a password"),
        help_text=_("At least 12 characters."),
        strip=False,
        max_length=1000,
        validators=[password_validation.validate_password],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class Join(FormView[JoinForm]):
    """Opened with an invitation's token, by someone who may have neither an account nor a tenant."""

    template_name = "signin/join.html"
    form_class = JoinForm

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        opened = invitations.open_invitation(kwargs["token"])
        if opened is None:
            return render(request, "signin/join_closed.html", status=404)
        self.opened, self.person = opened, request.user if isinstance(request.user, User) else None
        request.session[sso.SESSION_INVITED] = opened.invitation.email
        return super().dispatch(request, *args, **kwargs)

    def get_form(self, form_class: Any = None) -> JoinForm:
        form = super().get_form(form_class)
        if self.person:
            del form.fields["password"]
        return form

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        invitation = self.opened.invitation
        has_account = User.objects.filter(email=invitation.email).exists()
        return super().get_context_data(
            invitation=invitation, has_account=has_account, has_sso=bool(settings.OIDC_ISSUER), **kwargs
        )

    def form_valid(self, form: JoinForm) -> HttpResponse:
        tenant = self.opened.invitation.tenant
        try:
            actor = Actor.system(tenant, "someone with an invitation")
            member = invitations.accept(self.opened, self.person, **form.cleaned_data, actor=actor)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
            return self.render_to_response(self.get_context_data(form=form), status=refusal.status)
        messages.success(self.request, _("You have joined %(tenant)s.") % {"tenant": tenant})
        self.request.session[SESSION_TENANT] = str(tenant.pk)
        return redirect("/") if self.person else perform_login(self.request, member.user)
