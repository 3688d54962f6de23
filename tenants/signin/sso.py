"""Which account an OpenID Connect identity is."""

import hashlib
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount, SocialLogin
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from tenants.models import User
from tenants.signin import accounts, rules
from tenants.signin.adapters import UNKNOWN

SESSION_INVITED = "invited"  # the address whose invitation this browser has opened


def claims_of(login: SocialLogin) -> dict[str, Any]:
    data = login.account.extra_data
    return {**data.get("id_token", {}), **data.get("userinfo", {})}


def groups_of(login: SocialLogin) -> list[str]:
    claimed = claims_of(login).get(settings.OIDC_GROUPS_CLAIM)
    return [each for each in (claimed if isinstance(claimed, list) else [claimed]) if isinstance(each, str)]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def failure(request: HttpRequest, reason: str, status: int = 403) -> HttpResponse:
    return render(request, "socialaccount/authentication_error.html", {"reason": reason}, status=status)


def _refuse(request: HttpRequest, reason: str, person: User | None = None) -> NoReturn:
    if person:
        accounts.audit(person, "signin.failed", by=UNKNOWN, method="sso", reason=reason)
    raise ImmediateHttpResponse(failure(request, reason))


def _is_verified(login: SocialLogin, email: str) -> bool:
    """Only by a statement about this very address. Some providers never make one, so domains can stand in."""
    parts = [login.account.extra_data.get(part, {}) for part in ("id_token", "userinfo")]
    said = [part["email_verified"] for part in parts if "email_verified" in part and _address(part) == email]
    if said:
        return all(each is True or each == "true" for each in said)
    return email.rpartition("@")[2] in settings.OIDC_VERIFIED_DOMAINS


def _address(claims: dict[str, Any]) -> str:
    email = claims.get("email")
    try:
        # Lower-casing turns some other scripts' letters into ASCII ones, and so one address into another.
        return accounts.clean_email(email) if isinstance(email, str) and email.isascii() else ""
    except Invalid:
        return ""


class SingleSignOn(DefaultSocialAccountAdapter):
    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: dict[str, Any]) -> Any:
        # A subject is unique only within its issuer, and the installation's issuer can change.
        sociallogin.account.uid = f"{_digest(settings.OIDC_ISSUER)}.{_digest(sociallogin.account.uid)}"
        return sociallogin.user

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        sociallogin.state["process"] = "login"  # never "connect", which ties an identity to whoever is signed in
        if sociallogin.is_existing:
            return
        email = _address(claims_of(sociallogin))
        if not email:
            _refuse(request, _("Your identity provider did not send an email address."))
        person = User.objects.filter(email=email).first()
        if not _is_verified(sociallogin, email):
            _refuse(request, _("Your identity provider has not verified your email address."), person)
        linked = SocialAccount.objects.filter(user__email=email, uid__startswith=_digest(settings.OIDC_ISSUER))
        if linked.exists():
            _refuse(request, _("This address belongs to another identity at your provider."), person)
        if not (person or request.session.get(SESSION_INVITED) == email or rules.tenants_for(groups_of(sociallogin))):
            _refuse(request, _("None of your groups has access to Reins. Ask an owner to invite you."))
        with transaction.atomic():
            person, _new = User.objects.get_or_create(email=email, defaults={"password": make_password(None)})
            if accounts.reclaim(person, by=rules.BY):
                message = _("You now use single sign-on. Your earlier password, second factor and keys were revoked.")
                messages.warning(request, message)
            sociallogin.user = sociallogin.account.user = person
            sociallogin.account.save()
