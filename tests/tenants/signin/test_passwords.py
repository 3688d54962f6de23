import io
import re
import time

import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.core.management import CommandError, call_command
from django.test import Client

from tenants.members.actions import add_member
from tests.tenants.signin.steps import PASSWORD, audited, is_in, path_in, sign_in, with_password

NEW = "another long password"


def test_sign_ins_and_failures_are_audited_in_each_of_the_persons_tenants(shop, rival):
    ada = with_password(shop.viewer)
    add_member(ada.email, ["user"], actor=rival.system)
    assert not is_in(sign_in(ada.email, "wrong"))
    assert is_in(sign_in(ada.email.upper()))
    for cast in (shop, rival):
        assert [entry.actor_id for entry in audited(cast, "signin.failed")] == [None]
        assert [entry.details["method"] for entry in audited(cast, "signin.succeeded")] == ["password"]


def test_guessing_locks_one_account_and_not_everyone_behind_the_proxy(shop):
    ada, bob = with_password(shop.viewer), with_password(shop.builder)
    for number in range(35):
        sign_in(ada.email if number < 5 else f"{number}{ada.email}", "wrong")
    assert "Too many failed attempts" in sign_in(ada.email).answer.text
    assert is_in(sign_in(bob.email))


def test_with_the_proxy_declared_one_client_is_limited_too(shop, settings):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = 1
    settings.ACCOUNT_RATE_LIMITS = {"login_failed": "3/m/ip"}
    ada = with_password(shop.viewer)
    for number in range(3):
        sign_in(f"{number}{ada.email}", "wrong", headers={"X-Forwarded-For": f"10.0.0.{number}, 192.0.2.1"})
    assert not is_in(sign_in(ada.email, headers={"X-Forwarded-For": "192.0.2.1"}))
    assert is_in(sign_in(ada.email, headers={"X-Forwarded-For": "192.0.2.2"}))


def test_there_is_no_sign_up_and_no_change_of_address(shop):
    browser = Client()
    browser.post("/accounts/signup/", {"email": "new@example.com", "password1": PASSWORD})
    assert not is_in(browser)
    assert not is_in(sign_in("new@example.com"))
    for path in ("/accounts/email/", "/accounts/3rdparty/", "/accounts/oidc/sso/login/"):
        assert shop.owner.browser.get(path).status_code == 404


def test_the_admin_has_no_password_form_of_its_own(shop):
    user = with_password(shop.viewer).member.user
    user.is_staff = True
    user.save()
    browser = Client()
    browser.post("/admin/login/", {"username": user.email, "password": PASSWORD})
    assert not is_in(browser)


def test_changing_the_password_ends_other_sessions(shop):
    ada = with_password(shop.viewer)
    here, there = sign_in(ada.email), sign_in(ada.email)
    change = {"oldpassword": PASSWORD, "password1": NEW, "password2": NEW}
    weak = here.post("/accounts/password/change/", {**change, "password1": "short", "password2": "short"})
    assert "too short" in weak.text
    assert here.post("/accounts/password/change/", change).url == "/profile"
    assert (is_in(here), is_in(there), is_in(sign_in(ada.email, NEW))) == (True, False, True)
    assert audited(shop, "password.changed")


def code(secret, step=0):
    return format_hotp_value(hotp_value(secret, int(time.time()) // 30 + step))


def add_authenticator(browser):
    browser.post("/accounts/reauthenticate/", {"password": PASSWORD})
    secret = browser.get("/accounts/2fa/totp/activate/").context["form"].secret
    shown = browser.post("/accounts/2fa/totp/activate/", {"code": code(secret)}, follow=True)
    return secret, shown.context["unused_codes"]


def test_a_second_factor_is_required_once_added_and_is_stored_encrypted(shop):
    ada = with_password(shop.viewer)
    first = sign_in(ada.email)
    secret, recovery = add_authenticator(first)
    stored = [each.data for each in Authenticator.objects.filter(user=ada.member.user)]
    assert secret not in str([stored, dict(first.session)])
    assert "10 codes are left" in first.get("/profile").text

    def enter(given):
        browser = sign_in(ada.email)
        assert not is_in(browser)
        browser.post("/accounts/2fa/authenticate/", {"code": given})
        return is_in(browser)

    tried = [enter(each) for each in ("000000", code(secret, 1), recovery[0], recovery[0])]
    assert tried == [False, True, True, False]
    assert [entry.details["method"] for entry in audited(shop, "signin.failed")] == ["second_factor"] * 2
    for page in ("2fa/totp/deactivate", "2fa/recovery-codes/generate", "2fa/reauthenticate", "logout"):
        assert 'class="bare"' in first.get(f"/accounts/{page}/").text
    first.post("/accounts/2fa/totp/deactivate/")
    assert is_in(sign_in(ada.email))
    assert audited(shop, "second_factor.added")
    assert audited(shop, "second_factor.removed")


def reset_by_mail(email, inbox):
    browser = Client()
    browser.post("/accounts/password/reset/", {"email": email})
    link = path_in(inbox[-1])
    browser.post(browser.get(link).url, {"password1": NEW, "password2": NEW})
    return link


def test_a_mailed_link_resets_the_password_once_and_keeps_the_second_factor(shop, inbox):
    ada = with_password(shop.viewer)
    add_authenticator(sign_in(ada.email))
    assert Client().post("/accounts/password/reset/", {"email": f"x{ada.email}"}).status_code == 302
    assert not inbox
    link = reset_by_mail(ada.email, inbox)
    assert sign_in(ada.email, NEW).answer.url == "/accounts/2fa/authenticate/"
    assert "has been used" in Client().get(link, follow=True).text
    ada.get("/me")


def test_without_mail_a_command_resets_the_password(shop):
    ada = with_password(shop.viewer)
    before = sign_in(ada.email)
    add_authenticator(before)
    assert "reins reset_password" in Client().get("/accounts/password/reset/").text
    out = io.StringIO()
    call_command("reset_password", ada.email, "--second-factor", stdout=out)
    assert is_in(sign_in(ada.email, re.search(r"now: (\S+)", out.getvalue())[1]))
    assert not is_in(before)
    with pytest.raises(CommandError, match="Nobody signs in"):
        call_command("reset_password", "nobody@example.com")


def test_a_person_switches_only_between_their_own_tenants(shop, rival):
    browser = shop.viewer.browser
    assert browser.post("/switch-tenant", {"tenant": rival.tenant.pk}).status_code == 404
    add_member(shop.viewer.email, ["owner"], actor=rival.system)
    assert browser.get("/members").status_code == 403
    assert browser.post("/switch-tenant", {"tenant": rival.tenant.pk}).status_code == 302
    assert browser.get("/members").status_code == 200
    assert shop.viewer.get("/me")["tenant"]["slug"] == shop.tenant.slug
