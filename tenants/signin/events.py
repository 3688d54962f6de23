"""What follows from allauth's events: rules are applied, and the person's tenants are told."""

from typing import Any

from allauth.account import signals as account
from allauth.account.adapter import get_adapter
from allauth.mfa import signals as mfa
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import SECRET_SESSION_KEY
from allauth.socialaccount.models import SocialLogin
from django.dispatch import Signal, receiver
from django.http import HttpRequest

from tenants.models import User
from tenants.signin import accounts, rules, sso
from tenants.signin.adapters import UNKNOWN

CHANGES = {
    mfa.authenticator_added: "second_factor.added",
    mfa.authenticator_removed: "second_factor.removed",
    mfa.authenticator_reset: "second_factor.reset",
}


@receiver(account.user_logged_in)
def signed_in(request: HttpRequest, user: User, sociallogin: SocialLogin | None = None, **_: Any) -> None:
    if sociallogin:
        name = sso.claims_of(sociallogin).get("name")
        name = name.strip() if isinstance(name, str) and name.isprintable() else ""
        rules.apply_rules(user, sso.groups_of(sociallogin), name)
    else:
        rules.apply_rules(user, None)
    accounts.audit(
        user,
        "signin.succeeded",
        method="sso" if sociallogin else "password",
        second_factor=Authenticator.objects.filter(user=user).exists(),
        address=get_adapter().get_client_ip(request),
    )


@receiver(account.password_changed)
def password_changed(user: User, **_: Any) -> None:
    accounts.audit(user, "password.changed")


@receiver(account.password_reset)
def password_reset(user: User, **_: Any) -> None:
    accounts.reclaim(user, by="password reset", keep_password=True)
    accounts.audit(user, "password.reset")


@receiver(list(CHANGES))
def second_factor_changed(signal: Signal, request: HttpRequest, user: User, authenticator: Any, **_: Any) -> None:
    request.session.pop(SECRET_SESSION_KEY, None)  # sessions are stored unencrypted
    accounts.audit(user, CHANGES[signal], kind=authenticator.type)


@receiver(mfa.authentication_failed)
def second_factor_failed(request: HttpRequest, user: User, **_: Any) -> None:
    address = get_adapter().get_client_ip(request)
    accounts.audit(user, "signin.failed", by=UNKNOWN, method="second_factor", address=address)
