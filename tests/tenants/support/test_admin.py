import re
import uuid
from decimal import Decimal

from django.contrib import admin
from django.test import Client

from runs.engine.driver import drive
from runs.overview import Figures, by_tenant
from tenants.models import Tenant, User
from tests.desk import ASK_REFUND, Desk
from tests.servers import say
from tests.tenants.support.staff import Staff, audited, fresh


def invitation_link(staff):
    return re.search(r"/accounts/join/[\w-]+", staff.get("index"))[0]


def test_the_admin_is_entered_through_the_portals_sign_in(shop, staff):
    staff.user.set_password("a long enough password")
    staff.user.save()
    visitor = Client()
    answer = visitor.post("/admin/login/", {"username": staff.user.email, "password": "a long enough password"})
    assert answer.url.startswith("/accounts/login/")
    assert visitor.get("/admin/", follow=True).redirect_chain[-1][0].startswith("/accounts/login/")
    assert shop.owner.browser.get("/admin/", follow=True).status_code == 403
    visitor.post("/accounts/login/", {"login": staff.user.email, "password": "a long enough password"})
    assert visitor.get("/admin/").status_code == 200


def test_no_library_adds_to_the_admin():
    assert {model.__module__.partition(".")[0] for model in admin.site._registry} <= {
        "tenants",
        "tools",
        "agents",
        "runs",
        "evals",
    }


def test_an_operator_invites_a_first_owner_and_then_nobody(staff):
    slug = f"t{uuid.uuid4().hex[:8]}"
    staff.post("tenants_tenant_add", name="Acme", slug=slug, email=f"wrong@{slug}.example")
    mistaken, tenant = invitation_link(staff), Tenant.objects.get(slug=slug)
    assert "already a tenant" in staff.post(
        "tenants_tenant_add", name="B", slug=slug.upper(), email="b@b.example", expect=200
    )

    owner = Staff()
    staff.post("tenants_tenant_change", tenant.pk, name="Acme", is_active="on", email=owner.user.email)
    link = invitation_link(staff)
    assert Client().get(mistaken).status_code != 200
    owner.browser.post(link, {"name": "Olive"})
    assert owner.browser.get("/support").status_code == 200

    refused = staff.post(
        "tenants_tenant_change", tenant.pk, name="Acme", is_active="on", email=staff.user.email, expect=200
    )
    assert "Only its owners add more" in refused


def test_suspending_a_tenant_stops_its_keys_and_runs_and_is_audited_there(shop, staff):
    with Desk(shop, say("Hi")) as desk:
        run, epoch = desk.submit(), fresh(shop).epoch
        staff.post("tenants_tenant_change", shop.tenant.pk, name="Renamed")
        shop.owner.get("/agents", expect=401)
        drive(shop.tenant.pk, uuid.UUID(run["id"]))
        assert desk.model.requests == []
    assert fresh(shop).epoch > epoch
    assert staff.user.email in audited(shop, "tenant.suspended")[0].actor_name
    history = staff.get("tenants_tenant_history", shop.tenant.pk)
    assert "→ Renamed" in history
    assert staff.user.email in history
    staff.post("tenants_tenant_change", shop.tenant.pk, name="Renamed", is_active="on")
    shop.owner.get("/agents")


def test_a_person_can_be_deactivated_but_not_taken_over(shop, staff):
    person = shop.builder.member.user
    staff.post("tenants_user_change", person.pk, email=staff.user.email, password="x", is_superuser="on")
    after = User.objects.get(pk=person.pk)
    assert (after.email, after.password, after.is_superuser) == (person.email, person.password, False)
    shop.builder.get("/agents", expect=401)
    assert audited(shop, "person.deactivated")
    assert "True → False" in staff.get("tenants_user_history", person.pk)
    staff.get("tenants_user_changelist", query="?is_staff__exact=1")
    staff.get("tenants_user_changelist", query="?password__startswith=p", expect=400)
    staff.post("tenants_user_add", email="new@platform.example", expect=403)
    staff.post("tenants_user_delete", person.pk, post="yes", expect=403)


def test_the_operator_flag_opens_the_admin_to_a_proven_account(shop, staff):
    person = shop.viewer.member.user
    User.objects.filter(pk=person.pk).update(is_unproven=True)
    staff.post("tenants_user_change", person.pk, is_active="on", is_staff="on", expect=200)
    assert shop.viewer.browser.get("/admin/").status_code == 302
    User.objects.filter(pk=person.pk).update(is_unproven=False)
    staff.post("tenants_user_change", person.pk, is_active="on", is_staff="on")
    assert shop.viewer.browser.get("/admin/tenants/tenant/").status_code == 200
    assert "your own access" in staff.post("tenants_user_change", staff.user.pk, is_active="on", expect=200)


def test_signing_in_adds_nothing_to_a_persons_history(staff):
    before = staff.user.history.count()
    Client().force_login(staff.user)
    assert staff.user.history.count() == before


def test_the_overview_adds_up_each_tenants_runs(shop, rival, staff):
    with Desk(shop, say("Hi"), ASK_REFUND) as desk:
        spent = sum(Decimal(str(desk.run()["cost_usd"])) for _ in range(2))
        desk.submit()
    figures = dict(by_tenant())
    ours = figures[shop.tenant]
    assert (ours.runs_today, ours.runs_month, ours.failed_today, ours.queued, ours.waiting) == (3, 3, 0, 1, 1)
    assert ours.cost_today == ours.cost_month == spent > 0
    assert ours.overdue_seconds > 0
    assert figures[rival.tenant] == Figures()
    assert "Spent this month" in staff.get("index")
