import re

from playwright.sync_api import expect

from tests import stack
from tests.browser.conftest import browser, visit

__all__ = ["browser", "visit"]


def test_presets_tick_the_boxes_and_the_dialog_reopens_on_what_is_shared(visit, tmp_path):
    with stack.reins_up(tmp_path / "home", "--no-demo") as reins:
        password = re.search(r"now: (\S+)", reins.reins("add_member", "shop", "ada@example.com", "owner"))[1]
        page = visit(reins.url, "ada@example.com", password)
        page.goto("/projects/new")
        page.get_by_label("Name").fill("web")
        page.get_by_role("button", name="Create").click()
        page.get_by_role("link", name="Members and access").click()
        page.wait_for_load_state()
        page.get_by_role("button", name="Share", exact=True).click()
        page.get_by_label("Member or group").select_option(label="Everyone")
        page.get_by_role("button", name="Watch").click()
        page.get_by_label("See tools").uncheck()
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("Changed what is shared")).to_be_visible()
        page.wait_for_load_state()
        page.get_by_role("button", name="Change").click()
        ticked = page.locator("[name=permissions]:checked").all()
        assert [box.get_attribute("value") for box in ticked] == ["view_agent", "view_runs", "view_knowledge"]
