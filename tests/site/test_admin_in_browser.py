"""The admin and the API browser under the content security policy: `visit` fails on any console error."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import browser, visit  # noqa: F401
from tests.cast import Cast
from tests.desk import ASK_REFUND, LOOK_UP, Desk
from tests.tenants.support.staff import Staff

PASSWORD = "a long enough password"


@pytest.fixture(scope="module")
def people(address):
    shop, operator = Cast(), Staff().user
    with Desk(shop, LOOK_UP, ASK_REFUND) as desk:
        desk.run("Refund order A-1042")
    for person in (operator, shop.owner.member.user):
        person.set_password(PASSWORD)
        person.save()
    return shop, operator


def test_an_operator_asks_an_owner_approves_and_sees_what_was_opened(people, address, visit):  # noqa: F811
    shop, operator = people
    owner = visit(f"http://{address}", shop.owner.email, PASSWORD)
    owner.get_by_role("button", name="Settings").click()
    owner.get_by_role("link", name="Support access").click()
    admin = visit(f"http://{address}")
    admin.goto("/admin/")
    admin.fill("[name=login]", operator.email)
    admin.fill("[name=password]", PASSWORD)
    admin.press("[name=password]", "Enter")
    expect(admin.get_by_text("Spent this month")).to_be_visible()
    for path in (
        "llm/sharedmodel/add",
        "support/egressrule/add",
        "support/quota",
        "tenants/user",
        "tenants/tenant/add",
    ):
        assert admin.goto(f"/admin/{path}/").ok
    admin.goto(f"/admin/tenants/tenant/?q={shop.tenant.slug}")
    admin.get_by_role("link", name="Support access").click()
    admin.fill("[name=reason]", "Ticket 812: refunds never finish")
    admin.get_by_role("button", name="Ask the owners").click()
    expect(admin.get_by_role("button", name="End it now")).to_be_visible()

    owner.reload()
    owner.get_by_role("link", name="Ticket 812").click()
    owner.get_by_role("button", name="Approve").click()
    expect(owner.get_by_role("button", name="Revoke")).to_be_visible()

    admin.reload()
    admin.get_by_role("button", name="Look inside").click()
    admin.locator("#result_list tbody a").first.click()
    admin.get_by_text("approval.requested").click()
    expect(admin.locator("details[open]")).to_contain_text("hash")
    owner.reload()
    expect(owner.get_by_text("Run: run")).to_be_visible()


def test_the_api_browser_makes_a_call(people, address, visit):  # noqa: F811
    page = visit(f"http://{address}")
    page.goto("/api/v1/docs")
    page.get_by_role("button", name="Authorize").click()
    page.locator(".auth-container input").fill(people[0].owner.key)
    page.locator(".auth-container .authorize").click()
    page.locator(".auth-container .btn-done").click()
    page.locator('[data-path="/api/v1/agents"]').first.click()  # only the calls in view are drawn
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"results"')
