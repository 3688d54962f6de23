from datetime import timedelta

import pytest
from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.utils import timezone

from reins.core.db.security import belongs_to_tenant
from tenants.members.actions import add_member
from tenants.models import Project
from tenants.support.admin.visits import ContentAdmin
from tenants.support.models import SupportGrant
from tests.desk import ASK_REFUND, Desk
from tests.tenants.support.staff import Staff, audited

PHONE = "+44 20 7946 0958"


@pytest.fixture
def content(shop):
    """A row, where a run leaves one, of each kind that the admin can show, by the start of its routes' names."""
    with Desk(shop, ASK_REFUND) as desk:
        desk.run(f"Refund me, and call {PHONE}")
    with shop.scope():
        Project.objects.create(name="Checkout")
        models = [model for model in admin.site._registry if belongs_to_tenant(model)]
        assert all(isinstance(admin.site._registry[model], ContentAdmin) for model in models)
        return {f"{model._meta.app_label}_{model._meta.model_name}": model.objects.first() for model in models}


def routes(content):
    for name, row in content.items():
        yield (f"{name}_changelist",)
        if row:
            yield f"{name}_change", row.pk
        if hasattr(row, "history"):
            yield f"{name}_history", row.pk


def test_a_superuser_sees_content_only_while_a_grant_is_in_force(shop, staff, content):
    def visit_all(expect):
        return [staff.get(*route, expect=expect) for route in routes(content)]

    visit_all(404)
    grant = staff.ask(shop)
    assert grant["status"] == "pending"
    visit_all(404)
    assert shop.owner.post(f"/support-grants/{grant['id']}/approve")["status"] == "active"
    pages = visit_all(200)
    assert "Refund me, and call" in "".join(pages)
    assert PHONE not in "".join(pages)
    shop.owner.post(f"/support-grants/{grant['id']}/revoke")
    visit_all(404)

    uses = shop.auditor.get(f"/support-grants/{grant['id']}/uses")["results"]
    assert len(uses) == len(pages) == len(audited(shop, "support.used"))
    assert "Agent: support" in [use["page"] for use in uses]
    assert "Agent: support" in shop.auditor.browser.get(f"/support/{grant['id']}").text


def test_a_grant_changes_nothing_and_leaves_nothing_in_the_admins_log(shop, staff, content):
    staff.enter(shop)
    for name, row in content.items():
        staff.post(f"{name}_add", expect=403)
        if row:
            staff.post(f"{name}_change", row.pk, name="x", expect=403)
            staff.post(f"{name}_delete", row.pk, post="yes", expect=403)
    assert not LogEntry.objects.filter(user=staff.user).exists()
    staff.get("runs_run_changelist", query="?status__exact=WAITING_USER&q=support")
    staff.get("runs_run_changelist", query="?request_digest__startswith=a", expect=400)


def test_the_admins_shared_views_show_no_content(shop, staff, content):
    staff.enter(shop)
    query = "?app_label=runs&model_name=run&field_name=agent"
    assert staff.browser.get(f"/admin/autocomplete/{query}").status_code == 404
    assert staff.browser.get(f"/admin/r/1/{content['agents_agent'].pk}/").status_code == 404
    assert "refund_order" not in staff.get("search", query="?s=refund&extended=1") + staff.get("index")


def test_a_grant_is_for_one_operator_and_one_tenant(shop, rival, staff, content):
    staff.enter(rival)
    for route in routes(content):
        assert "refund_order" not in staff.get(*route, expect=404 if route[1:] else 200)
    staff.post("support_enter", shop.tenant.pk)
    staff.get("runs_run_changelist", expect=404)
    colleague = Staff()
    colleague.post("support_enter", rival.tenant.pk)
    colleague.get("runs_run_changelist", expect=404)


def test_a_grant_ends_at_its_expiry_or_when_given_up(shop, staff):
    grant = staff.enter(shop)
    staff.get("agents_agent_changelist")
    with shop.scope():
        row = SupportGrant.objects.get()
        assert row.expires_at - row.started_at == timedelta(hours=2)
        SupportGrant.objects.update(expires_at=timezone.now())
    staff.get("agents_agent_changelist", expect=404)
    shop.owner.post(f"/support-grants/{grant['id']}/approve", expect=409)
    staff.enter(shop)
    staff.get("agents_agent_changelist")
    staff.post("support_end", shop.tenant.pk)
    staff.get("agents_agent_changelist", expect=404)


@pytest.mark.parametrize(("reason", "hours"), [(" ", 1), ("Why", 0), ("Why", 73), ("x" * 501, 1)])
def test_a_grant_needs_a_reason_and_at_most_72_hours(shop, staff, reason, hours):
    staff.post("support_access", shop.tenant.pk, reason=reason, hours=hours, expect=200)
    assert shop.owner.get("/support-grants")["results"] == []
    assert staff.ask(shop, "Why", 72)["hours"] == 72


def test_only_owners_decide_and_only_they_and_auditors_see(shop, rival, staff):
    path = f"/support-grants/{staff.ask(shop)['id']}"
    for verb in ("approve", "revoke"):
        shop.auditor.post(f"{path}/{verb}", expect=403)
        shop.operator.post(f"{path}/{verb}", expect=404)
        rival.owner.post(f"{path}/{verb}", expect=404)
    assert "Ticket 812" in shop.auditor.browser.get("/support").text
    assert shop.builder.browser.get("/support").status_code == 403
    shop.owner.browser.post(f"{path.replace('-grants', '')}/approve")
    assert shop.auditor.get(path)["approved_by"] == "owner"


def test_an_operator_who_is_an_owner_cannot_approve_their_own_request(shop):
    staff = Staff()
    add_member(staff.user.email, ["owner"], actor=shop.system)
    assert staff.browser.post(f"/support/{staff.ask(shop)['id']}/approve").status_code == 403


def test_owners_may_let_operators_open_their_own_grants(shop, staff):
    assert shop.auditor.get("/support-policy") == {"needs_approval": True}
    shop.auditor.call("PUT", "/support-policy", {"needs_approval": False}, expect=403)
    shop.owner.call("PUT", "/support-policy", {"needs_approval": False}, expect=200)
    assert staff.ask(shop)["status"] == "active"
    staff.get("agents_agent_changelist")
    shop.owner.browser.post("/support/policy", {"approval": "yes"})
    changes = [entry.details["after"]["needs_approval"] for entry in audited(shop, "support.policy_changed")]
    assert changes == [False, True]
