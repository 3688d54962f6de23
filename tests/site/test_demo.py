import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import urllib3
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from agents.models import Agent, AgentVersion, Deployment
from reins.site.demo.load import load
from reins.site.demo.shop import RefundRequest, Refused, Server, Shop
from runs import reading
from runs.actions import start_run
from runs.approvals.actions import decide
from runs.engine.driver import drive
from runs.models import Event
from tenants.acting import acting
from tenants.actions import create_tenant
from tenants.actors import Actor
from tenants.audit.models import Entry
from tenants.models import Member, Tenant
from tenants.resources.actions import apply
from tenants.roles import Role
from tenants.secrets.models import Secret
from tools.llm.models import ModelVersion

BUILDER = "builder@shop.example"
LOCAL = {"REINS_MODEL_URL": "http://127.0.0.1:9/v1", "REINS_MODEL": "small"}


@contextmanager
def serving(file):
    with Server(0, file) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def url(tmp_path):
    with serving(tmp_path / "shop") as url:
        yield url


def refund(url, amount, key="", order="A-1042"):
    body = {"order_id": order, "amount": amount, "customer": BUILDER}
    return urllib3.request("POST", f"{url}/refunds", json=body, headers={"Idempotency-Key": key})


def refunded(url):
    return [each["amount"] for each in urllib3.request("GET", f"{url}/refunds").json()["refunds"]]


def test_one_key_makes_one_refund_even_at_once_and_after_a_restart(tmp_path):
    with serving(tmp_path / "shop") as url, ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: refund(url, 25, "k").json()["refund_id"], range(8))) == {"R-1"}
    with serving(tmp_path / "shop") as url:
        assert refund(url, 25, "k").json()["refund_id"] == "R-1"
        assert "another refund" in refund(url, 26, "k").json()["error"]
        assert refunded(url) == [25]
    assert b"example.com" not in (tmp_path / "shop").read_bytes()


@pytest.mark.parametrize(
    ("amount", "order", "status"),
    [(80.01, "A-1042", 422), (0.001, "A-1042", 422), (-1, "A-1042", 400), ("5", "A-1042", 400), (5, "A-1", 404)],
)
def test_the_shop_refuses_a_bad_refund(url, amount, order, status):
    assert refund(url, amount, order=order).status == status
    assert refund(url, 80).status == 201
    assert refunded(url) == [80]


@examples(max_examples=50)
@given(st.lists(st.integers(1, 9000), max_size=8))
def test_refunds_are_made_exactly_while_they_fit_the_total(amounts):
    shop, left = Shop(":memory:"), 8000
    for cents in amounts:
        if cents > left:
            with pytest.raises(Refused):
                shop.refund(RefundRequest("A-1042", cents / 100, BUILDER), None)
        else:
            shop.refund(RefundRequest("A-1042", cents / 100, BUILDER), None)
            left -= cents
    assert shop.order("A-1042", BUILDER)["refundable"] == left / 100


class Demo:
    def __init__(self, url, environment=None):
        self.url, self.slug = url, f"t{uuid.uuid4().hex[:12]}"
        self.first = self.load(environment)
        self.system = Actor.system(Tenant.objects.get(slug=self.slug), "tests")

    def load(self, environment=None, url=None):
        return load(url or self.url, environment or {}, self.slug)

    def actor(self, role):
        with acting(self.system):
            return Actor.of(Member.objects.get(roles=[role])).refreshed()

    def deployed(self):
        with acting(self.system):
            versions = {each.environment: each.version for each in Deployment.objects.filter(agent__name="support")}
            return {name: [str(each), each.spec.model, *each.spec.tools] for name, each in versions.items()}

    def edit(self, version_type, name, **changes):
        owner = self.actor("owner")
        with acting(owner):
            version = version_type.find(version_type.objects.all(), name)
            apply([{"kind": version.resource.kind, "name": name, **version.document, **changes}], actor=owner)

    def ask(self, message, approve=True, role="builder", agent="support"):
        user, operator = self.actor(role), self.actor("operator")
        with acting(user):
            self.run = run = start_run(Agent.objects.get(name=agent), "prod", {"message": message}, actor=user)
        drive(run.tenant_id, run.pk)
        with acting(user):
            questions = list(run.approvals.filter(confirm="requester"))
            for question in questions:
                decide(question, question.hash, approve=True, actor=user)
        if questions:
            drive(run.tenant_id, run.pk)
        with acting(operator):
            for approval in run.approvals.filter(status="pending"):
                decide(approval, approval.hash, approve=approve, reason="Too late.", actor=operator)
        drive(run.tenant_id, run.pk)
        with acting(user):
            run.refresh_from_db()
            assert run.status == "SUCCEEDED", run.error
            return reading.output_of(run, user)["message"]


@pytest.fixture
def demo(db, url, settings, monkeypatch):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    monkeypatch.setattr("reins.core.http.Abort.wait", lambda self, seconds: self.triggered)  # no pacing
    return Demo(url)


@pytest.mark.parametrize(
    ("message", "said", "amounts"),
    [
        ("Refund 25 dollars on order A-1042", "refunded $25.00", [25]),
        ("For a-1042 please refund $12.50.", "refunded $12.50", [12.5]),
        ("I want a refund for A-1042, it came 3 days late", "refunded $80.00", [80]),
        ("Refund $1,000 on A-1042", "more than I can refund", []),
        ("Please don't refund A-1042", "won't ask", []),
        ("Has A-1042 been refunded?", "$0.00 has been refunded", []),
        ("Where is order A-1043?", "is shipped", []),
        ("Refund 5 dollars on A-9", "can't find", []),
        ("Then refund it", "Which order", []),
        ("Hello there", "scripted stand-in", []),
    ],
)
def test_the_script_says_only_what_happened(demo, message, said, amounts):
    assert said in demo.ask(message)
    assert refunded(demo.url) == amounts


def test_a_rejected_refund_is_explained_and_the_customer_is_masked(demo):
    assert "not approved" in (answer := demo.ask("Refund the rest of A-1042", approve=False))
    assert "Too late." in answer
    assert refunded(demo.url) == []
    with acting(demo.system):
        result = Event.objects.get(run=demo.run, type="tool.completed").data["summary"]
    assert "phone" in result
    assert not any(private in result for private in ("Ada Moreno", "555 0143", "ada.moreno@"))


def test_nobody_sees_or_refunds_the_order_of_another(demo):
    assert "A-1044, A-1045" in demo.ask("Refund 25 dollars on order A-1042", role="user")
    assert (refund(demo.url, 5, order="A-1044").status, refunded(demo.url)) == (404, [])
    assert "refunded $5.00" in demo.ask("Refund 5 dollars on order A-1044", role="user")


def test_the_after_sales_flow_cites_the_policies_that_one_may_read_and_refunds(demo):
    assert demo.ask("Can I return an item?", role="user", agent="after-sales").endswith("cannot be returned. [S1]")
    assert "up to $20" in demo.ask("What is the goodwill limit?", agent="after-sales")
    assert "I don't know" in demo.ask("What is the goodwill limit?", role="user", agent="after-sales")
    assert "refunded $129.00" in demo.ask("I want a refund for A-1043", agent="after-sales")
    assert refunded(demo.url) == [129]


def test_loading_again_changes_nothing_and_says_nothing(demo):
    assert list(demo.first.passwords.keys() ^ set(Role)) == []
    with acting(demo.system):
        entries = Entry.objects.count()
    again = demo.load()
    assert (again.passwords, again.key, again.notes) == ({}, "", [])
    with acting(demo.system):
        assert Entry.objects.count() == entries


def test_the_agent_follows_the_model_variables_and_the_shop(demo):
    demo.load(LOCAL)
    assert demo.deployed()["prod"] == ["support@2", "default@2", "lookup_order@1", "refund_order@1"]
    demo.load(LOCAL, url="http://127.0.0.1:9")
    now = ["support@3", "default@2", "lookup_order@2", "refund_order@2"]
    assert demo.deployed() == {"dev": now, "prod": now}


def test_what_people_edited_stays(demo):
    demo.edit(ModelVersion, "default", max_output_tokens=77)
    assert demo.load().notes == []
    assert "default@2 was edited" in demo.load(LOCAL, url="http://127.0.0.1:9").notes[0]
    assert demo.deployed()["dev"] == ["support@2", "default@1", "lookup_order@2", "refund_order@2"]
    demo.edit(AgentVersion, "support", prompt="Be brief.")
    assert "support@3 was edited" in demo.load().notes[0]
    with acting(demo.system):
        assert AgentVersion.objects.filter(resource__name="support").count() == 3


def test_an_anthropic_key_becomes_a_secret_for_its_host(demo):
    demo.load({"ANTHROPIC_API_KEY": "test-key-0123456789"})
    assert demo.deployed()["prod"][:2] == ["support@2", "default@2"]
    with acting(demo.system):
        assert Secret.objects.get(environment="prod").hosts == ["api.anthropic.com"]


def test_an_openai_key_becomes_a_secret_once(demo):
    for key in ("sk-first-0123456789", "sk-first-0123456789", "sk-second-0123456789"):
        demo.load({"OPENAI_API_KEY": key})
    assert demo.deployed()["prod"][:2] == ["support@2", "default@2"]
    with acting(demo.system):
        secret = Secret.objects.get(environment="prod")
    assert (secret.version, secret.hosts) == (2, ["api.openai.com"])


def test_a_tenant_of_the_same_name_is_left_alone(db):
    tenant = create_tenant(f"t{uuid.uuid4().hex[:12]}", by="tests")
    assert "was not loaded" in load("http://127.0.0.1:9", {}, tenant.slug).notes[0]


def test_half_a_model_setting_is_refused(db, settings, monkeypatch):
    settings.DEMO_SHOP_URL = "http://127.0.0.1:9"
    monkeypatch.setenv("REINS_MODEL", "small")
    with pytest.raises(CommandError, match="REINS_MODEL is set but REINS_MODEL_URL is not"):
        call_command("load_demo")
