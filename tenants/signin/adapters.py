import base64
import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.core import context
from allauth.mfa.adapter import DefaultMFAAdapter
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from reins.core.crypto import master_key
from tenants.models import User
from tenants.signin.accounts import audit

logger = logging.getLogger(__name__)

UNKNOWN = "someone at sign-in"


class Accounts(DefaultAccountAdapter):
    error_messages = {
        **DefaultAccountAdapter.error_messages,
        "email_password_mismatch": _("This email and password do not match an account."),
        "too_many_login_attempts": _("Too many failed attempts. Try again in five minutes."),
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def pre_login(self, request: HttpRequest, user: Any, **options: Any) -> HttpResponse | None:
        if user.is_service:
            return self.respond_user_inactive(request, user)
        return super().pre_login(request, user, **options)

    def authentication_failed(self, request: HttpRequest, **credentials: Any) -> None:
        if person := User.objects.filter(email=credentials.get("email", "").lower()).first():
            audit(person, "signin.failed", by=UNKNOWN, method="password", address=self.get_client_ip(request))

    def add_message(
        self, request: HttpRequest, level: int, message_template: Any = None, *args: Any, **kw: Any
    ) -> None:
        if message_template not in ("account/messages/logged_in.txt", "account/messages/logged_out.txt"):
            super().add_message(request, level, message_template, *args, **kw)

    def is_reauthentication_required(self, *, app: str, **options: Any) -> bool:
        """Someone with single sign-on alone has nothing to confirm with, until they add a second factor."""
        possible = bool(self.get_reauthentication_methods(context.request.user))
        return possible and super().is_reauthentication_required(app=app, **options)

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("profile")

    def get_reset_password_from_key_url(self, key: str) -> str:
        """Never from the request's host, which the sender chooses."""
        person, _dash, token = key.partition("-")
        return f"{settings.PUBLIC_URL}{reverse('account_reset_password_from_key', args=[person, token])}"

    def send_password_reset_mail(self, user: Any, email: str, values: dict[str, Any]) -> None:
        # A password would let someone who has only ever used single sign-on stay in after the provider drops them.
        if user.is_service or (user.socialaccount_set.exists() and not user.has_usable_password()):
            return
        try:
            super().send_password_reset_mail(user, user.email, values)
        except OSError as error:  # an error page would tell that the address has an account
            logger.error("A password reset was not mailed: %s", error)


class SecondFactors(DefaultMFAAdapter):
    def encrypt(self, text: str) -> str:
        return base64.b64encode(master_key().encrypt(text.encode(), b"second factor")).decode()

    def decrypt(self, encrypted_text: str) -> str:
        return master_key().decrypt(base64.b64decode(encrypted_text), b"second factor").decode()
