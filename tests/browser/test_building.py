import re
import tempfile

from playwright.sync_api import expect

from tests.servers import ModelServer, say
from tests.stack import reins_up


def test_one_person_goes_from_an_empty_tenant_to_a_chat_without_yaml(visit):
    with (
        ModelServer(say("Soak the beans overnight.")) as server,
        tempfile.TemporaryDirectory(prefix="reins-test-") as home,
        reins_up(home, "--no-demo", env={"REINS_EGRESS_ALLOW": server.host}) as reins,
    ):
        password = re.search(r"only now: (\S+)", reins.reins("add_member", "home", "ada@home.example", "owner"))[1]
        page = visit(reins.url, "ada@home.example", password)
        page.get_by_label("Main").get_by_role("link", name="Agents").click()
        page.get_by_role("link", name="Connect a model").click()
        page.get_by_label("Base URL").fill(server.url)
        page.get_by_label("Model", exact=True).fill("small")
        page.get_by_role("button", name="Connect").click()

        page.get_by_label("Name").fill("cook")
        page.get_by_label("Prompt").fill("You answer questions about cooking.")
        page.get_by_role("button", name="Save and try in dev").click()

        page.locator("#composer").get_by_role("textbox").fill("How do I cook beans?")
        page.get_by_role("button", name="Send").click()
        expect(page.get_by_text("Soak the beans overnight.")).to_be_visible(timeout=60_000)
        assert "You answer questions about cooking." in server.requests[0].json["messages"][0]["content"]
        page.close()
