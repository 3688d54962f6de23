import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from reins.core.db.scope import briefly
from reins.core.errors import Conflict
from tenants.members.actions import add_member, remove_member, set_roles
from tenants.models import Member, Tenant
from tests.cast import Caller


def mint(caller, expect=201, **body):
    answer = caller.post("/keys", {"name": "test", **body}, expect=expect)
    return Caller(answer["key"]) if expect == 201 else answer


def days(count):
    return (timezone.now() + timedelta(days=count)).isoformat()


def test_removal_ends_session_keys_groups_and_grants_for_good(shop):
    ada, owner = shop.viewer, shop.owner
    group = owner.post("/groups", {"name": "Support"}, expect=201)["id"]
    project = owner.post("/projects", {"name": "web"}, expect=201)["id"]
    owner.post(f"/groups/{group}/add", {"member_id": str(ada.member.pk)}, expect=204)
    owner.post(f"/projects/{project}/share", {"member": ada.email, "permissions": ["edit_agent"]})
    assert ada.browser.get("/keys").status_code == 200
    shop.builder.call("DELETE", f"/members/{ada.member.pk}", expect=404)
    shop.auditor.call("DELETE", f"/members/{ada.member.pk}", expect=403)
    epoch = Tenant.objects.get(pk=shop.tenant.pk).epoch
    owner.call("DELETE", f"/members/{ada.member.pk}", expect=204)
    assert Tenant.objects.get(pk=shop.tenant.pk).epoch > epoch
    assert ada.browser.get("/keys").status_code == 403
    assert add_member(ada.email, ["user"], actor=shop.system).roles == ["user"]
    ada.get("/me", expect=401)
    assert owner.get(f"/groups/{group}/members")["results"] == []
    assert owner.get(f"/projects/{project}/grants")["results"] == []


def test_the_last_owner_stays(shop):
    path = f"/members/{shop.owner.member.pk}"
    shop.owner.call("DELETE", path, expect=409)
    shop.owner.call("PUT", path, {"roles": ["viewer"]}, expect=409)
    shop.person("heir", "owner")
    shop.owner.call("PUT", path, {"roles": []}, expect=400)
    shop.owner.call("PUT", path, {"roles": ["viewer"]}, expect=200)


@pytest.mark.parametrize("change", [remove_member, lambda member, actor: set_roles(member, ["user"], actor=actor)])
def test_owners_who_all_leave_at_once_leave_one_behind(shop, change):
    actors = [shop.person(f"owner{number}", "owner").actor for number in range(4)]
    together = threading.Barrier(4)

    def leave(actor):
        together.wait()
        with briefly():
            change(actor.member, actor=actor)

    with ThreadPoolExecutor(4) as pool:
        refusals = [each.exception() for each in [pool.submit(leave, actor) for actor in actors]]
    assert [type(each) for each in refusals if each] == [Conflict]
    with shop.scope():
        assert Member.objects.current().filter(roles__contains=["owner"]).count() == 1


def test_a_service_account_has_keys_but_no_sign_in_and_no_say(shop):
    for role in ("approver", "operator", "owner"):
        shop.owner.post("/service-accounts", {"name": "crm", "roles": [role]}, expect=400)
    account = shop.owner.post("/service-accounts", {"name": "crm"}, expect=201)
    shop.owner.call("PUT", f"/members/{account['id']}", {"roles": ["owner"]}, expect=400)
    mint(shop.auditor, 403, member_id=account["id"])
    key = mint(shop.owner, member_id=account["id"])
    assert (key.get("/me")["name"], key.get("/me")["email"]) == ("crm", None)
    mint(key, 403)
    with shop.scope():
        member = Member.objects.select_related("user").get(pk=account["id"])
    assert member.keyholders == [shop.owner.member.pk]
    shop.owner.post("/invitations", {"email": member.user.email}, expect=400)
    member.user.set_password("set by mistake")
    member.user.save()
    answer = Client().post("/accounts/login/", {"login": member.user.email, "password": "set by mistake"})
    assert answer.url == "/accounts/inactive/"


def test_a_key_is_shown_once_notes_its_use_and_can_be_revoked(shop):
    key = mint(shop.user, scopes=["read"])
    mint(shop.owner, 403, member_id=str(shop.user.member.pk))
    path = f"/keys/{key.get('/me')['key']['id']}"
    assert shop.user.get(path)["last_used_at"]
    assert key.key not in str(shop.owner.get("/keys"))
    shop.builder.call("DELETE", path, expect=404)
    shop.auditor.call("DELETE", path, expect=403)
    key.call("DELETE", path, expect=403)
    shop.user.call("DELETE", path, expect=204)
    key.get("/me", expect=401)


def test_a_key_never_mints_a_wider_or_longer_one(shop):
    mint(mint(shop.owner, scopes=["read", "run"]), 403, scopes=["read"])
    mint(shop.owner, 400, expires_at=days(-1))
    parent = mint(shop.owner, scopes=["manage", "read"], expires_at=days(2))
    for wider in ({"scopes": []}, {"scopes": ["read", "run"]}, {"expires_at": None}, {"expires_at": days(3)}):
        mint(parent, 403, **{"scopes": ["read"], "expires_at": days(1), **wider})
    assert "edit_agent" not in mint(parent, scopes=["read"], expires_at=days(1)).get("/me")["permissions"]


def test_group_names_cannot_pass_for_another_approver_and_everyone_is_built_in(shop):
    group = shop.owner.post("/groups", {"name": "Finance"}, expect=201)["id"]
    for name in ("FINANCE", "everyone", shop.approver.email, "a\u202eb"):
        shop.owner.post("/groups", {"name": name}, expect=400)
    assert shop.owner.call("PUT", f"/groups/{group}", {"name": "finance"}, expect=200)["name"] == "finance"
    [everyone] = shop.owner.get("/groups?name=Everyone")["results"]
    shop.owner.call("DELETE", f"/groups/{everyone['id']}", expect=409)
    shop.owner.call("PUT", f"/groups/{everyone['id']}", {"name": "All"}, expect=409)


def test_a_group_is_deleted_only_when_nothing_relies_on_it(shop):
    group = shop.owner.post("/groups", {"name": "Finance"}, expect=201)["id"]
    project = shop.owner.post("/projects", {"name": "web"}, expect=201)["id"]
    rule = shop.owner.post("/sso-rules", {"claim": "finance", "group_ids": [group]}, expect=201)["id"]
    shop.owner.post(f"/projects/{project}/share", {"group": "finance", "permissions": ["use_agent"]})
    assert "rule" in shop.owner.call("DELETE", f"/groups/{group}", expect=409)["detail"]
    shop.owner.call("DELETE", f"/sso-rules/{rule}", expect=204)
    assert "web is shared" in shop.owner.call("DELETE", f"/groups/{group}", expect=409)["detail"]
    shop.owner.call("DELETE", f"/projects/{project}", expect=204)
    shop.owner.call("DELETE", f"/groups/{group}", expect=204)


def test_an_owner_does_it_all_through_the_pages(shop):
    def submit(path, **fields):
        assert shop.owner.browser.get(path).status_code in (200, 405)
        page = shop.owner.browser.post(path, fields, follow=True, headers={"Referer": "/members"})
        assert page.status_code == 200
        assert "field-error" not in page.text
        return page

    account = submit("/members/service-accounts/new", name="<b>crm</b>", roles=["viewer"]).context["object"]
    key = Caller(submit(f"/members/{account.pk}/keys/new", name="prod", expires_at=30).context["secret"])
    assert "<b>crm" not in submit(f"/members/{account.pk}", roles=["builder"]).text
    assert key.get("/me")["roles"] == ["builder"]
    group = submit("/members/groups/new", name="Bots").context["object"]
    submit(f"/members/groups/{group.pk}/add", member=account.pk)
    assert "Choose a member" in submit(f"/members/groups/{group.pk}/add", member="x").text
    assert list(submit(f"/members/groups/{group.pk}", name="Robots").context["members"]) == [account]
    assert "Robots" in submit("/members/rules/new", claim="bots", groups=[group.pk]).text
    assert "/accounts/join/" in submit("/members/invitations/new", email="new@example.com", roles=["user"]).text
    assert "new@example.com" in shop.owner.browser.get("/members/invitations").text
    submit(f"/keys/{key.get('/me')['key']['id']}/revoke")
    key.get("/me", expect=401)
    assert "Removed" in submit(f"/members/{account.pk}/remove").text


def test_lists_take_a_fixed_number_of_queries(shop):
    project = shop.owner.post("/projects", {"name": "web"}, expect=201)["id"]

    def queries(name):
        person = shop.person(name, "viewer")
        shop.owner.post(f"/projects/{project}/share", {"member": person.email, "permissions": ["edit_agent"]})
        with CaptureQueriesContext(connection) as made:
            for page in ("/members", "/members/groups", f"/access/project/{project}"):
                assert shop.owner.browser.get(page).status_code == 200
            for call in ("/members", "/keys", f"/projects/{project}/access"):
                shop.owner.get(call)
        return len(made)

    queries("warm")
    assert queries("one") == queries("two") > 0
