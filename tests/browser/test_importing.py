import json
import re
import tempfile

from playwright.sync_api import expect

from tests.stack import reins_up


def test_a_builder_uploads_previews_and_picks_operations(visit):
    paths = {f"/{name}": {"get": {"operationId": f"list_{name}"}, "post": {}} for name in ("orders", "users")}
    file = {
        "name": "a.json",
        "mimeType": "application/json",
        "buffer": json.dumps({"openapi": "3.1.0", "paths": paths}).encode(),
    }
    with tempfile.TemporaryDirectory(prefix="reins-test-") as home, reins_up(home, "--no-demo") as reins:
        password = re.search(r"only now: (\S+)", reins.reins("add_member", "home", "ada@home.example", "owner"))[1]
        page = visit(reins.url, "ada@home.example", password)
        page.goto("/tools/import")
        page.get_by_label("API description").set_input_files(file)
        page.get_by_role("button", name="Preview").click()
        expect(page.get_by_text("names no host")).to_be_visible()
        page.get_by_label("Base URL").fill("http://127.0.0.1:9")
        page.get_by_role("button", name="Update the preview").click()
        expect(page.get_by_role("button", name="Import (2)")).to_be_visible()
        page.get_by_label("Filter").fill("orders")
        page.get_by_role("button", name="All", exact=True).click()
        page.get_by_role("button", name="Import (3)").click()
        expect(page.get_by_text("3 new")).to_be_visible()
        expect(page.get_by_role("link", name="post_orders")).to_be_visible()
