"""The pages on which models, tools and agents are built."""

import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.forms import ModelMultipleChoiceField, MultipleChoiceField
from django.test.utils import CaptureQueriesContext

from agents.actions import activate
from agents.models import AgentUserGrant, AgentVersion
from reins.core.documents import dump_yaml
from tenants.secrets.models import Secret
from tests.servers import ModelServer, say

MODEL = {"kind": "Model", "name": "default", "provider": "scripted", "script": [{"say": "Hello."}]}
TOOL = {
    "kind": "Tool",
    "name": "lookup",
    "description": "Finds <b>an order</b>.",
    "effect": "read",
    "http": {"method": "GET", "url": "https://shop.example/orders"},
    "input": {
        "type": "object",
        "properties": {"order": {"type": "object", "properties": {"id": {"maxLength": 9}}}, "anything": True},
    },
}
AGENT = {
    "kind": "Agent",
    "name": "support",
    "model": "default",
    "prompt": "Be courteous.\nBe brief.\n",
    "tools": ["lookup"],
    "examples": ["Where is A-1?"],
    "budget": {"run_usd": 0.25, "run_tokens": 9000},
}


@pytest.fixture
def built(shop):
    return shop.owner.apply(MODEL) | shop.builder.apply(TOOL, AGENT)


@pytest.fixture
def agent(built):
    return f"/agents/{built['support']['id']}"


@pytest.fixture
def connection_form():
    with ModelServer(say("Hello.")) as server:
        fields = {"name": "local", "base_url": server.url, "model": "small", "max_output_tokens": 512, "based_on": 0}
        yield fields | {"input_price": 0, "output_price": 0}


def as_shown(person, path):
    """What a browser would send if nothing were typed."""
    form = person.browser.get(path).context["form"]
    return {
        field.name: field.value()
        or ([] if isinstance(field.field, MultipleChoiceField | ModelMultipleChoiceField) else "")
        for field in form
    }


def newest(person, path):
    return max(person.get(f"{path}/versions")["results"], key=lambda version: version["number"])


def test_saving_the_form_untouched_makes_no_version(shop, agent):
    shop.builder.apply(TOOL | {"description": "Newer."})
    form = as_shown(shop.builder, f"{agent}/edit")
    form["prompt"] = form["prompt"].replace("\n", "\r\n")
    assert "support@1 is unchanged" in shop.builder.browser.post(f"{agent}/edit", form, follow=True).text


def test_the_form_keeps_what_it_does_not_show(shop, agent):
    shop.builder.browser.post(f"{agent}/edit", as_shown(shop.builder, f"{agent}/edit") | {"run_usd": "2"})
    document = newest(shop.builder, agent)["document"]
    assert (document["examples"], document["budget"]) == (["Where is A-1?"], {"run_usd": "2", "run_tokens": 9000})


def test_a_colleagues_save_is_shown_before_it_can_be_replaced(shop, agent):
    mine = as_shown(shop.builder, f"{agent}/edit") | {"prompt": "Mine."}
    shop.owner.apply(AGENT | {"prompt": "Theirs."})
    page = shop.builder.browser.post(f"{agent}/edit", mine)
    assert all(text in page.text for text in ("saved meanwhile", "+ prompt: Theirs.", "Mine."))
    assert newest(shop.builder, agent)["document"]["prompt"] == "Theirs."
    shop.builder.browser.post(f"{agent}/edit", mine | {"based_on": page.context["form"]["based_on"].value()})
    assert newest(shop.builder, agent)["document"]["prompt"] == "Mine."


def test_a_new_agent_cannot_take_an_existing_name(shop, agent):
    form = {"name": "support", "model": "default@1", "max_turns": 3, "run_usd": 1, "based_on": 0}
    assert "This name is taken." in shop.builder.browser.post("/agents/new", form).text
    assert shop.builder.browser.post("/agents/new", form | {"name": "sales"}).status_code == 302


def test_trying_deploys_to_dev_or_keeps_the_version_and_says_why_not(shop, agent):
    form = as_shown(shop.owner, f"{agent}/edit") | {"prompt": "New.", "try": ""}
    assert "lookup@1 is not approved yet" in shop.owner.browser.post(f"{agent}/edit", form, follow=True).text
    assert (newest(shop.owner, agent)["number"], shop.owner.get(agent)["deployments"]) == (2, {})
    assert shop.builder.browser.post(f"{agent}/edit", form).url == f"{agent}/chat?environment=dev"
    assert shop.owner.get(agent)["deployments"] == {"dev": newest(shop.owner, agent)["id"]}


def test_one_click_moves_the_pins_to_the_newest_versions(shop, built, agent):
    assert "Newer versions exist" not in shop.builder.browser.get(agent).text
    shop.builder.apply(TOOL | {"description": "Newer."})
    assert "lookup@2" in shop.builder.browser.get(agent).text
    update = f"/agents/versions/{built['support']['version_id']}/update"
    assert shop.viewer.browser.post(update).status_code == 403
    shop.builder.browser.post(update)
    assert newest(shop.builder, agent)["document"]["tools"] == ["lookup@2"]


@pytest.mark.parametrize(("environment", "said"), [("dev", "deployed to dev"), ("prod", "no passed"), ("x", "Choose")])
def test_deploying_says_what_happened(shop, built, agent, environment, said):
    shop.builder.browser.post(f"/agents/versions/{built['support']['version_id']}/deploy", {"environment": environment})
    assert said in shop.builder.browser.get(agent).text


def test_prompts_reach_only_those_who_may_read_them(shop, agent):
    second = shop.builder.apply(AGENT | {"prompt": "Be courteous always."})["support"]
    for path in (agent, f"/agents/versions/{second['version_id']}", f"{agent}/edit", f"{agent}/yaml"):
        assert "Be courteous" in shop.builder.browser.get(path).text
        assert "Be courteous" not in shop.viewer.browser.get(path).text


def test_every_tab_says_when_the_model_is_scripted(shop, agent, connection_form):
    tabs = (agent, f"{agent}/versions", f"{agent}/chat")
    assert all("Connect a real model" in shop.owner.browser.get(tab).text for tab in tabs)
    editor = shop.owner.browser.post(f"/models/new?next={agent}/edit", connection_form).url
    shop.owner.browser.post(editor, as_shown(shop.owner, editor))
    assert not any("fixed script" in shop.owner.browser.get(tab).text for tab in tabs)


def test_a_private_address_is_refused_with_the_fix(shop, settings, connection_form):
    host = connection_form["base_url"].split("/")[2]
    settings.EGRESS_ALLOW = []
    page = shop.owner.browser.post("/models/new", connection_form | {"api_key": "hush-hush"})
    assert f"REINS_EGRESS_ALLOW={host}" in page.text
    assert "hush-hush" not in page.text
    settings.EGRESS_ALLOW = [host]
    assert shop.owner.browser.post("/models/new", connection_form).status_code == 302


def test_a_model_without_a_known_price_needs_one(shop, connection_form):
    page = shop.owner.browser.post("/models/new", connection_form | {"input_price": "", "output_price": ""})
    assert "No list price is known" in page.text


def test_a_key_becomes_a_secret_for_that_host_alone(shop, connection_form):
    assert shop.builder.browser.post("/models/new", connection_form).status_code == 403
    model = shop.owner.browser.post("/models/new", connection_form | {"api_key": "hush-hush"}).url
    with shop.scope():
        secret = Secret.objects.get(environment="dev")
    assert secret.hosts == [connection_form["base_url"].split("/")[2]]
    shop.owner.browser.post(f"{model}/edit", connection_form | {"model": "large", "based_on": 1})
    assert newest(shop.owner, model)["document"]["secret"] == secret.name
    with ModelServer(say("Hello.")) as other:
        shop.owner.browser.post(f"{model}/edit", connection_form | {"base_url": other.url, "based_on": 2})
    assert "secret" not in newest(shop.owner, model)["document"]
    assert "large" in shop.viewer.browser.get(f"{model}?version=2").text


def test_an_operator_approves_disables_and_rejects_a_tool(shop, built):
    tool, version = f"/tools/{built['lookup']['id']}", f"/tools/versions/{built['lookup']['version_id']}"
    browser = shop.operator.browser
    assert "1 tool awaits approval" in browser.get("/tools").text
    assert all(text in browser.get(tool).text for text in ("order.id", "up to 9 characters", "&lt;b&gt;an order"))
    assert shop.builder.browser.post(f"{version}/approve").status_code == 403
    browser.post(f"{version}/approve")
    assert "awaits" not in browser.get("/tools").text
    browser.post(f"{tool}/disable", {"reason": " "})
    assert "Say why" in browser.get(tool).text
    browser.post(f"{tool}/disable", {"reason": "Outage"})
    assert "No agent can call this tool: Outage" in browser.get(tool).text
    browser.post(f"{tool}/enable")
    browser.post(f"{version}/reject", {"reason": "Too broad"})
    page = browser.get(tool)
    assert (page.context["version"].status, page.context["object"].disabled_reason) == ("rejected", "")


@pytest.mark.parametrize("path", ["/tools/new/yaml", "/agents/new/yaml"])
def test_each_editors_example_saves(shop, built, path):
    form = as_shown(shop.builder, path) | {"based_on": 0}
    assert "Saved" in shop.builder.browser.post(path, form, follow=True).text


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("name: [", ", column "),
        ("- a", "one document"),
        ("name: other", "cannot rename"),
        ("kind: Agent", "another kind"),
    ],
)
def test_the_yaml_editor_names_the_fault_and_keeps_the_text(shop, built, text, said):
    page = shop.builder.browser.post(f"/tools/{built['lookup']['id']}/yaml", {"text": text, "based_on": 1})
    assert said in page.text
    assert f"{text}</textarea>" in page.text


def test_apply_reports_first_and_then_saves_all_or_nothing(shop):
    browser, text = shop.owner.browser, dump_yaml([MODEL, TOOL, AGENT])
    assert "support@1" in browser.post("/apply", {"text": text, "dry_run": ""}).text
    page = browser.post("/apply", {"text": text.replace("effect: read", "effect: reads"), "apply": ""})
    assert "document 2 (Tool lookup): effect" in page.text
    assert "effect: reads" in page.text
    assert shop.owner.get("/models")["results"] == []
    browser.post("/apply", {"file": SimpleUploadedFile("shop.yaml", text.encode()), "apply": ""})
    assert len(shop.owner.get("/agents")["results"]) == 1


@pytest.mark.parametrize("path", ["/agents", "/tools", "/models"])
def test_a_longer_list_takes_no_more_queries(shop, built, path):
    browser = shop.owner.browser
    with CaptureQueriesContext(connection) as short:
        browser.get(path)
    expected = len(short)
    shop.owner.apply(*(each | {"name": f"n{number}"} for each in (MODEL, TOOL, AGENT) for number in range(51)))
    with CaptureQueriesContext(connection) as long:
        assert 'href="?page=2"' in browser.get(path).text
    assert len(long) == expected
    assert ">n9<" in browser.get(f"{path}?page=2").text


def test_the_menu_offers_only_what_a_person_may_open(shop):
    assert 'href="/tools" aria-current="page"' in shop.viewer.browser.get("/tools").text
    assert 'href="/tools"' not in shop.user.browser.get("/agents").text


def test_someone_who_may_only_use_an_agent_sees_its_release_and_its_chat(shop, built, agent):
    shop.operator.post(f"/tool-versions/{built['lookup']['version_id']}/approve")
    with shop.scope():
        version = AgentVersion.objects.get()
        activate(version, "prod", shop.system)
        use = Permission.objects.get(codename="use_agent", content_type__model="agent")
        AgentUserGrant.objects.create(user=shop.user.member.user, permission=use, content_object=version.resource)
    shop.builder.apply(AGENT | {"description": "Unreleased plans"})
    assert shop.user.browser.get(agent).url == f"{agent}/chat"
    for path in ("/agents", f"{agent}/chat"):
        assert "Unreleased plans" in shop.builder.browser.get(path).text
        assert "Unreleased plans" not in shop.user.browser.get(path).text


def test_the_memory_switch_keeps_a_policy_and_turns_it_off_and_on(shop, agent):
    def save(**changes):
        shop.builder.browser.post(f"{agent}/edit", as_shown(shop.builder, f"{agent}/edit") | changes)
        return newest(shop.builder, agent)["document"].get("memory")

    shop.builder.apply(AGENT | {"memory": {"days": 7}})
    assert save(prompt="Changed.")["days"] == 7
    assert save(remembers="") is None
    assert "preference" in save(remembers="on")["kinds"]
