"""Only the parts of allauth that Reins offers: no sign-up, no change of address, no linking of identities."""

from allauth.account import views as account
from allauth.mfa.base import views as mfa
from allauth.socialaccount.providers.openid_connect import views as oidc
from django.urls import URLPattern, URLResolver, include, path, re_path
from django.views.generic import RedirectView

from tenants.signin import views

_to_login = RedirectView.as_view(pattern_name="account_login")
_to_profile = RedirectView.as_view(pattern_name="profile")

_accounts: list[URLPattern | URLResolver] = [
    path("login/", views.SignIn.as_view(), name="account_login"),
    path("logout/", account.logout, name="account_logout"),
    path("inactive/", account.account_inactive, name="account_inactive"),
    path("reauthenticate/", account.reauthenticate, name="account_reauthenticate"),
    path("password/change/", account.password_change, name="account_change_password"),
    path("password/reset/", views.reset_password, name="account_reset_password"),
    path("password/reset/done/", account.password_reset_done, name="account_reset_password_done"),
    re_path(
        r"^password/reset/key/(?P<uidb36>[0-9A-Za-z]+)-(?P<key>.+)/$",
        account.password_reset_from_key,
        name="account_reset_password_from_key",
    ),
    path("2fa/authenticate/", mfa.authenticate, name="mfa_authenticate"),
    path("2fa/reauthenticate/", mfa.reauthenticate, name="mfa_reauthenticate"),
    path("2fa/totp/", include("allauth.mfa.totp.urls")),
    path("2fa/recovery-codes/", include("allauth.mfa.recovery_codes.urls")),
    path("oidc/<slug:provider_id>/login/", views.with_provider(oidc.login), name="openid_connect_login"),
    path("oidc/<slug:provider_id>/login/callback/", views.with_provider(oidc.callback), name="openid_connect_callback"),
    path("join/<slug:token>", views.Join.as_view(), name="join"),
    # allauth refers to these by name.
    path("signup/", _to_login, name="account_signup"),
    path("password/reset/key/done/", _to_login, name="account_reset_password_from_key_done"),
    path("oidc/cancelled/", _to_login, name="socialaccount_login_cancelled"),
    path("password/set/", _to_profile, name="account_set_password"),
    path("2fa/", _to_profile, name="mfa_index"),
]

pages: list[URLPattern | URLResolver] = [
    path("accounts/", include(_accounts)),
    path("profile", views.Profile.as_view(), name="profile"),
    path("switch-tenant", views.SwitchTenant.as_view(), name="switch-tenant"),
]
api: list[URLPattern | URLResolver] = []
