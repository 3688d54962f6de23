import io
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.test import Client

from tenants.acting import acting
from tenants.actors import Actor
from tenants.members import invitations
from tenants.members.keys import create_key
from tenants.models import Member, User
from tenants.signin.models import Invitation
from tests.cast import Caller
from tests.tenants.signin.steps import address, invite, is_in, join, path_in, sign_in, with_password
from tests.tenants.signin.test_passwords import NEW, add_authenticator, reset_by_mail


def roles_of(cast, email):
    return {each["email"]: each["roles"] for each in cast.owner.get("/members")["results"]}.get(email)


def key_of(cast, email):
    with acting(cast.system):
        member = Member.objects.get(user__email=email)
        return Caller(create_key(member, "mine", actor=Actor.of(member))[1])


def test_a_link_makes_an_account_once_and_is_stored_hashed(shop):
    email = address()
    shop.builder.post("/invitations", {"email": email}, expect=403)
    link = invite(shop, email.upper(), "builder")
    with shop.scope():
        assert link[-43:] not in str(list(Invitation.objects.values()))
    assert "too short" in join(link, "short").answer.text
    assert is_in(join(link))
    assert roles_of(shop, email) == ["builder"]
    assert join(link).answer.status_code == 404
    assert "already a member" in shop.owner.post("/invitations", {"email": email}, expect=400)["detail"]


def test_revoked_replaced_expired_and_misspelt_links_do_not_open(shop, monkeypatch):
    email = address()
    replaced, revoked = invite(shop, email), invite(shop, email)
    assert Client().get(revoked).status_code == 200
    [pending] = shop.owner.get("/invitations")["results"]
    shop.owner.call("DELETE", f"/invitations/{pending['id']}", expect=204)
    monkeypatch.setattr(invitations, "LIFETIME", timedelta(0))
    for link in (replaced, revoked, invite(shop, address()), "/accounts/join/x"):
        assert join(link).answer.status_code == 404


def test_an_owners_invitations_end_with_their_role(shop):
    other = shop.person("other", "owner")
    link = path_in(other.post("/invitations", {"email": address(), "roles": ["owner"]}, expect=201)["link"])
    assert Client().get(link).status_code == 200
    shop.owner.call("PUT", f"/members/{other.member.pk}", {"roles": ["viewer"]}, expect=200)
    assert Client().get(link).status_code == 404


def test_an_existing_account_must_sign_in_to_accept(shop, rival):
    ada = with_password(rival.viewer)
    link = invite(shop, ada.email)
    assert join(link, NEW).answer.status_code == 403
    assert shop.owner.browser.post(link).status_code == 403
    assert not is_in(sign_in(ada.email, NEW))
    assert roles_of(shop, ada.email) is None
    sign_in(ada.email).post(link)
    assert roles_of(shop, ada.email) == ["user"]


@pytest.mark.parametrize("proof", ["add_member", "add_platform_operator", "reset_password", "mail"])
def test_an_inviter_who_uses_the_link_loses_the_account_once_the_address_is_trusted(shop, rival, inbox, proof):
    email = address()
    squatter = join(invite(shop, email))
    add_authenticator(squatter)
    key = key_of(shop, email)
    key.get("/me")
    if proof == "mail":
        reset_by_mail(email, inbox)
        password = NEW
    else:
        out = io.StringIO()
        call_command(proof, *([rival.tenant.slug, email, "owner"] if proof == "add_member" else [email]), stdout=out)
        password = out.getvalue().split()[-1]
    assert not is_in(squatter)
    assert not is_in(sign_in(email))
    key.get("/me", expect=401)
    assert is_in(sign_in(email, password))


def test_the_mailed_link_differs_from_the_shown_one_and_proves_the_address(shop, rival, inbox):
    email = address()
    shown = invite(shop, email)
    mailed = path_in(inbox[0])
    assert mailed != shown
    browser = join(mailed)
    assert join(shown).answer.status_code == 404
    assert not User.objects.get(email=email).is_unproven
    call_command("add_member", rival.tenant.slug, email, "user", stdout=io.StringIO())
    assert is_in(browser)
