"""Against a real OpenID Connect provider on loopback."""

import uuid

import pytest
import requests
from django.test import Client
from oidc_provider_mock import run_server_in_thread

from reins.site.services.ports import free_port
from reins.site.settings.signin import _provider
from tenants.models import User
from tests.tenants.signin.steps import address, audited, invite, is_in, join, sign_in, with_password
from tests.tenants.signin.test_invitations import key_of, roles_of
from tests.tenants.signin.test_passwords import add_authenticator


@pytest.fixture(scope="module")
def issuer():
    with pytest.MonkeyPatch.context() as patch, run_server_in_thread() as server:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        yield f"http://localhost:{server.server_port}"


@pytest.fixture
def sso(issuer, settings, monkeypatch, tmp_path):
    (tmp_path / "secret").write_text("s3cret\n")
    monkeypatch.setenv("REINS_OIDC_CLIENT_ID", "reins")
    monkeypatch.setenv("REINS_OIDC_CLIENT_SECRET_FILE", str(tmp_path / "secret"))
    settings.OIDC_ISSUER = issuer
    settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_provider(issuer)]}}

    def sign_on(email, *groups, subject=None, browser=None, start=None, verified=True):
        subject, browser = subject or email, browser or Client()
        claims = {"email": email, "groups": groups} | ({} if verified is None else {"email_verified": verified})
        requests.put(f"{issuer}/users/{subject}", json=claims).raise_for_status()
        away = browser.post("/accounts/oidc/sso/login/", start or {})
        back = requests.post(away.url, data={"sub": subject}, allow_redirects=False)
        browser.answer = browser.get(back.headers["Location"])
        return browser

    return sign_on


def rule(cast, *roles, **more):
    body = {"claim": uuid.uuid4().hex, "roles": roles, **more}
    return cast.owner.post("/sso-rules", body, expect=201)["claim"]


def test_without_a_rule_or_an_invitation_nobody_gets_an_account(sso, shop, settings):
    email = address()
    assert "None of your groups" in sso(email, "strangers", "*").answer.text
    assert not User.objects.filter(email=email).exists()
    settings.OIDC_DEFAULT_TENANT = shop.tenant.slug
    assert is_in(sso(email))
    assert roles_of(shop, email) == ["user"]


def test_leaving_a_group_takes_away_its_role_and_group_but_nothing_given_by_hand(sso, shop):
    team = shop.owner.post("/groups", {"name": "Support"}, expect=201)["id"]
    plain, builders, email = rule(shop), rule(shop, "builder", "viewer", group_ids=[team]), address()
    sso(email, plain, builders)
    assert roles_of(shop, email) == ["user", "viewer", "builder"]
    [member] = shop.owner.get(f"/groups/{team}/members")["results"]
    shop.owner.call("PUT", f"/members/{member['id']}", {"roles": ["viewer"]}, expect=200)
    sso(email, plain)
    assert roles_of(shop, email) == ["user", "viewer"]
    assert shop.owner.get(f"/groups/{team}/members")["results"] == []
    assert [entry.details["method"] for entry in audited(shop, "signin.succeeded")] == ["sso", "sso"]


def test_leaving_the_last_group_ends_membership_and_keys_until_they_return(sso, shop):
    claim, email = rule(shop, "viewer"), address()
    earlier = sso(email, claim)
    key = key_of(shop, email)
    sso(email)
    assert "not in a tenant" in earlier.get("/keys").text
    sso(email, claim)
    assert roles_of(shop, email) == ["viewer"]
    key.get("/me", expect=401)


def test_deleting_a_rule_acts_at_once_and_a_removed_member_stays_out(sso, shop):
    first, second, email = rule(shop, "viewer"), rule(shop, "builder"), address()
    sso(email, first, second)
    shop.owner.call("DELETE", f"/sso-rules/{shop.owner.get('/sso-rules')['results'][0]['id']}", expect=204)
    assert roles_of(shop, email) == ["viewer"]
    shop.owner.call("DELETE", f"/members/{key_of(shop, email).get('/me')['id']}", expect=204)
    sso(email, first)
    assert roles_of(shop, email) is None


def test_a_password_does_not_keep_a_role_that_came_by_rule(sso, shop):
    claim, ada = rule(shop, "builder"), with_password(shop.viewer)
    sso(ada.email, claim)
    assert ada.get("/me")["roles"] == ["viewer", "builder"]
    assert is_in(sign_in(ada.email))
    assert ada.get("/me")["roles"] == ["viewer"]


def test_a_rule_gains_nothing_over_the_persons_other_tenants(sso, shop, rival):
    ada = with_password(shop.builder)
    browser = sso(ada.email, rule(rival, "owner"))
    assert browser.get("/profile").wsgi_request.actor.tenant == shop.tenant
    assert ada.get("/me")["roles"] == ["builder"]
    there = key_of(rival, ada.email).get("/me")["id"]
    rival.owner.post("/keys", {"name": "theirs", "member_id": there}, expect=403)
    rival.owner.call("DELETE", f"/members/{there}", expect=204)
    assert is_in(browser)
    assert is_in(sign_in(ada.email))


@pytest.mark.parametrize("verified", [False, None, "false"])
def test_an_unverified_email_never_takes_over_an_account(sso, shop, verified):
    assert not is_in(sso(shop.owner.email, verified=verified))
    assert audited(shop, "signin.failed")
    assert is_in(sso(shop.owner.email))
    assert not is_in(sso(shop.owner.email, subject=uuid.uuid4().hex))


def test_a_listed_domain_stands_in_only_for_a_missing_claim(sso, shop, settings):
    settings.OIDC_VERIFIED_DOMAINS = [shop.owner.email.partition("@")[2]]
    assert not is_in(sso(shop.owner.email, verified=False))
    assert is_in(sso(shop.owner.email, verified=None))


def test_an_identity_is_never_linked_to_whoever_is_signed_in(sso, shop):
    sso(address(), rule(shop), browser=shop.owner.browser, start={"process": "connect"})
    assert not shop.owner.member.user.socialaccount_set.exists()


def test_signing_on_takes_back_an_account_that_an_inviter_made(sso, shop, rival):
    email = address()
    squatter = join(invite(rival, email))
    add_authenticator(squatter)
    assert is_in(sso(email, rule(shop, "operator")))
    assert not is_in(squatter)
    assert not is_in(sign_in(email))


def test_a_second_factor_also_guards_single_sign_on(sso, shop):
    ada = with_password(shop.viewer)
    _, recovery = add_authenticator(sign_in(ada.email))
    browser = sso(ada.email, rule(shop, "builder"))
    assert not is_in(browser)
    browser.post("/accounts/2fa/authenticate/", {"code": recovery[0]})
    assert is_in(browser)
    assert "builder" in ada.get("/me")["roles"]


def test_an_invited_person_may_join_by_single_sign_on_and_gets_no_password(sso, shop, inbox):
    email, browser = address(), Client()
    link = invite(shop, email, "viewer")
    assert "Use single sign-on" in browser.get(link).text
    assert sso(email, browser=browser, start={"next": link}).answer.url == link
    browser.post(link)
    assert roles_of(shop, email) == ["viewer"]
    assert browser.get("/accounts/password/change/", follow=True).redirect_chain[-1][0] == "/profile"
    assert browser.get("/accounts/2fa/totp/activate/").status_code == 200
    Client().post("/accounts/password/reset/", {"email": email})
    assert len(inbox) == 1  # the invitation


def test_a_provider_that_is_down_is_named_as_the_cause(sso, db, settings):
    settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_provider(f"http://127.0.0.1:{free_port()}")]}}
    assert "did not answer" in Client().post("/accounts/oidc/sso/login/").text
