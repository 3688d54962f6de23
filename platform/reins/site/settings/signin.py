import os
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from reins.site.home import SetupError
from reins.site.settings.base import PUBLIC_URL

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
PASSWORD_RESET_TIMEOUT = 3600
SESSION_COOKIE_AGE = 12 * 3600  # also how long a session can outlast a change at the identity provider
LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
LOGIN_REDIRECT_URL = "/"

ACCOUNT_ADAPTER = "tenants.signin.adapters.Accounts"
ACCOUNT_DEFAULT_HTTP_PROTOCOL = urlsplit(PUBLIC_URL).scheme
ACCOUNT_EMAIL_SUBJECT_PREFIX = ""
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_VERIFICATION = "none"  # see User.is_unproven
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None

MFA_ADAPTER = "tenants.signin.adapters.SecondFactors"
MFA_ALLOW_UNVERIFIED_EMAIL = True  # taking back an unproven account removes its second factor
MFA_SUPPORTED_TYPES = ["totp", "recovery_codes"]
MFA_TOTP_ISSUER = "Reins"
MFA_TOTP_TOLERANCE = 1

# Behind a proxy that nobody declared, all clients share one address, and a limit on it would lock everyone out.
_proxies = os.environ.get("REINS_PROXY_COUNT", "")
if _proxies and not _proxies.isdecimal():
    raise SetupError("REINS_PROXY_COUNT is the number of proxies in front of Reins, such as 0 or 1.")
ALLAUTH_TRUSTED_PROXY_COUNT = int(_proxies or 0)
ACCOUNT_RATE_LIMITS = {
    "login": "",
    "login_failed": "30/m/ip,5/5m/key" if _proxies else "5/5m/key",
    "reset_password": "20/m/ip,3/10m/key" if _proxies else "3/10m/key",
    "reset_password_from_key": "20/m/ip" if _proxies else "",
}


def _mail_server(url: str) -> tuple[str, str, int, str, str, str]:
    ports = {"smtp": 587, "smtps": 465, "smtp+plain": 25}
    try:
        parts = urlsplit(url or "smtp:")
        port = parts.port or ports[parts.scheme]
        if parts.scheme not in ports or (url and not parts.hostname):
            raise ValueError
    except (KeyError, ValueError):
        raise SetupError("REINS_SMTP_URL is not of the form smtp://USER:PASSWORD@HOST:PORT?from=ADDRESS.") from None
    sender = parse_qs(parts.query).get("from", [f"reins@{urlsplit(PUBLIC_URL).hostname}"])[0]
    return (
        parts.scheme,
        parts.hostname or "",
        port,
        unquote(parts.username or ""),
        unquote(parts.password or ""),
        sender,
    )


# With no EMAIL_HOST, nothing is mailed.
_scheme, EMAIL_HOST, EMAIL_PORT, EMAIL_HOST_USER, EMAIL_HOST_PASSWORD, DEFAULT_FROM_EMAIL = _mail_server(
    os.environ.get("REINS_SMTP_URL", "")
)
EMAIL_USE_TLS, EMAIL_USE_SSL = _scheme == "smtp", _scheme == "smtps"
EMAIL_TIMEOUT = 10


def _provider(issuer: str) -> dict[str, Any]:
    client_id, secret = os.environ.get("REINS_OIDC_CLIENT_ID"), os.environ.get("REINS_OIDC_CLIENT_SECRET")
    if file := os.environ.get("REINS_OIDC_CLIENT_SECRET_FILE"):
        try:
            secret = Path(file).read_text().strip()
        except OSError as error:
            raise SetupError(f"Cannot read REINS_OIDC_CLIENT_SECRET_FILE ({file}): {error.strerror}.") from None
    if not (client_id and secret):
        raise SetupError("REINS_OIDC_ISSUER needs REINS_OIDC_CLIENT_ID, and REINS_OIDC_CLIENT_SECRET or its _FILE.")
    scope = os.environ.get("REINS_OIDC_SCOPES", "openid profile email").split()
    options = {"server_url": issuer, "scope": scope, "oauth_pkce_enabled": True}
    return {"provider_id": "sso", "name": "SSO", "client_id": client_id, "secret": secret, "settings": options}


OIDC_ISSUER = os.environ.get("REINS_OIDC_ISSUER", "").rstrip("/")
OIDC_GROUPS_CLAIM = os.environ.get("REINS_OIDC_GROUPS_CLAIM", "groups")
OIDC_DEFAULT_TENANT = os.environ.get("REINS_OIDC_DEFAULT_TENANT", "").lower()
OIDC_VERIFIED_DOMAINS = os.environ.get("REINS_OIDC_VERIFIED_DOMAINS", "").lower().replace(",", " ").split()
SOCIALACCOUNT_ADAPTER = "tenants.signin.sso.SingleSignOn"
SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_provider(OIDC_ISSUER)] if OIDC_ISSUER else []}}
