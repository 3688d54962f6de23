import hashlib
from urllib.parse import urlsplit

from csp.constants import NONE, SELF, UNSAFE_EVAL, UNSAFE_INLINE

from reins.site.settings import base
from reins.site.settings.base import PUBLIC_URL

_https = PUBLIC_URL.startswith("https:")

ALLOWED_HOSTS: list[str] = ["127.0.0.1", "localhost", "[::1]", urlsplit(PUBLIC_URL).hostname or ""]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "reins.site.middleware.StaticFiles",
    "reins.site.middleware.ContentSecurityPolicy",
    "reins.site.middleware.never_stored",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
]

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [NONE],
        "script-src": [SELF],
        "style-src": [SELF],
        "img-src": [SELF, "data:"],
        "font-src": [SELF],
        "connect-src": [SELF],
        "form-action": [SELF],
        "base-uri": [NONE],
        "frame-ancestors": [NONE],
    }
}
# Directives that are replaced under a path. None drops one.
CONTENT_SECURITY_POLICY_BY_PATH: dict[str, dict[str, list[str] | None]] = {
    # The theme's Alpine.js compiles its attributes, and its colours come in a style element.
    "/admin/": {"script-src": [SELF, UNSAFE_EVAL], "style-src": [SELF, UNSAFE_INLINE]},
    "/accounts/": {"form-action": None},  # browsers apply it to the redirect to an identity provider too
}

# Cookies ignore the port, so two installations on one host would otherwise sign each other out.
_cookie = f"{'__Host-' if _https else ''}reins-{hashlib.sha256(PUBLIC_URL.encode()).hexdigest()[:8]}"
SESSION_COOKIE_NAME = f"{_cookie}-session"
CSRF_COOKIE_NAME = f"{_cookie}-csrf"
SESSION_COOKIE_HTTPONLY = CSRF_COOKIE_HTTPONLY = True
SESSION_COOKIE_SAMESITE = CSRF_COOKIE_SAMESITE = "Lax"  # Strict would lose the session on return from single sign-on
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = SECURE_HSTS_INCLUDE_SUBDOMAINS = _https
SESSION_SERIALIZER = "tenants.signin.sessions.EncryptedSerializer"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _https else 0
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _https else None
SECURE_REDIRECT_EXEMPT = ["^readyz$"]  # probes do not come through the proxy
# Entering browsers' preload lists is hard to undo, and is for the domain's owner to decide.
SILENCED_SYSTEM_CHECKS = [*base.SILENCED_SYSTEM_CHECKS, "security.W021"]
