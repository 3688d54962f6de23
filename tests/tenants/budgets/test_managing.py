import csv
import io
from decimal import Decimal
from pathlib import Path
from uuid import uuid4

import pytest
from asgiref.sync import async_to_sync
from django.core import mail

from reins.core.db.scope import rows
from runs.calls.tasks import charge_storage
from tenants.audit.models import Entry
from tenants.budgets.actions import raise_alerts
from tenants.budgets.ledger import Payer, charge
from tenants.budgets.models import Budget, Line
from tests.servers import say

GOVERNANCE = Path(__file__).parents[4] / "shared/examples/governance.yaml"
CAP = {"kind": "Budget", "name": "cap", "scope": "tenant", "period": "month", "limit_usd": 10}


@pytest.mark.skipif(not GOVERNANCE.exists(), reason="../shared/examples is absent")
def test_the_example_budget_applies(shop):
    document = GOVERNANCE.read_text().split("---")[0]
    results = [shop.owner.apply(each)["monthly"]["result"] for each in (document, document, document + "alert: false")]
    assert results == ["created", "unchanged", "updated"]


def test_owners_manage_budgets_and_those_who_see_all_runs_see_them(shop, rival):
    assert {each["name"] for each in shop.viewer.get("/budgets")["results"]} == {"tenant-monthly", "agent-daily"}
    shop.builder.apply(CAP, expect=403)
    path = "/budgets/" + shop.owner.post("/budgets", CAP, expect=201)["id"]
    assert shop.builder.apply(CAP)["cap"]["result"] == "unchanged"
    shop.owner.post("/budgets", CAP | {"limit_usd": 1}, expect=409)
    for outsider in (shop.user, rival.owner):
        outsider.get(path, expect=404)
    shop.user.get("/costs", expect=403)
    for field, changes in [
        ("limit_usd", {"limit_usd": None}),
        ("limit_usd", {"limit_usd": "NaN"}),
        ("limit_usd", {"limit_usd": -1}),
        ("agent", {"agent": "support"}),
        ("agent", {"scope": "agent", "agent": "missing"}),
        ("group", {"near": {"then": "hand_over", "group": "nobody"}}),
        ("period", {"period": "week"}),
    ]:
        assert field in str(shop.owner.call("PUT", path, CAP | changes, expect=400))
    assert shop.owner.call("PUT", path, CAP | {"limit_tokens": 5}, expect=200)["limit_tokens"] == 5

    page = shop.owner.browser
    form = page.get(f"/costs{path}/edit").context["form"].initial | {"limit_usd": "12.5", "then": "throttle"}
    assert "Slow down" in page.post(f"/costs{path}/edit", form, follow=True).text
    assert "This name is taken" in page.post("/costs/budgets/new", form | {"limit_usd": 3}).text
    assert "$12.50" in shop.viewer.browser.get("/costs/budgets").text
    assert "cap" in page.post("/apply", {"text": str(CAP), "dry_run": ""}).text
    with shop.scope():
        assert Budget.objects.get(name="cap").history.count() == 3
    shop.operator.call("DELETE", path, expect=403)
    shop.owner.call("DELETE", path, expect=204)


def test_an_alert_is_raised_once_in_a_period(shop, settings):
    settings.EMAIL_HOST = "127.0.0.1"
    shop.owner.apply(CAP)
    for usd, alerts in ((7, 0), (1, 1), (1, 1)):
        with shop.scope():
            charge("embedding", "mini@1", cost_usd=Decimal(usd))
        assert (shop.tenant.pk,) in rows("SELECT id FROM reins_tenants_spending()")
        raise_alerts(actor=shop.system)
        with shop.scope():
            assert Entry.objects.filter(action="budget.alerted").count() == alerts
    assert [(each.to, each.subject) for each in mail.outbox] == [([shop.owner.email], "The budget cap is 80% used")]
    assert "90% used" in shop.viewer.browser.get("/costs").text


def test_costs_name_the_dearest_step_and_export_as_text(shop, monkeypatch):
    monkeypatch.setattr("tenants.budgets.export.BATCH", 2)
    assert "Nothing was spent" in shop.viewer.browser.get("/costs").text
    with shop.scope():
        for agent, node, usd in [("a", "draft", "0.3"), ("b", "plan", "0.2"), ("b", "plan", "0.2"), ("a", "x", "2e-9")]:
            payer = Payer(agent=agent, agent_id=uuid4(), user="=cmd()", user_key="k")
            charge("model", "m@1", cost_usd=Decimal(usd), node=node, payer=payer)
    costs = shop.viewer.get("/costs")
    assert (costs["cost_usd"], *map(costs["rows"][0].get, ("name", "node", "calls"))) == (0.700000002, "b", "plan", 2)
    assert shop.viewer.get("/costs?by=user&agent=b")["rows"][0]["cost_usd"] == 0.4
    assert len(shop.viewer.get("/costs?by=day")["rows"]) == 30
    assert len(shop.viewer.get("/ledger?agent=a")["results"]) == 2
    for query in ("by=colour", "since=soon", "since=2001-01-01"):
        shop.viewer.get(f"/costs?{query}", expect=400)
    assert "b › plan" in shop.viewer.browser.get("/costs").text

    async def read(response):
        return b"".join([chunk async for chunk in response.streaming_content]).decode("utf-8-sig")

    shop.user.get("/ledger/export", expect=403)
    exported = list(csv.DictReader(io.StringIO(async_to_sync(read)(shop.viewer.call("GET", "/ledger/export")))))
    assert sorted(row["cost_usd"] for row in exported)[0] == "0.000000002000"
    assert [row["user"] for row in exported] == ["'=cmd()"] * 4


def test_stored_runs_are_charged_once_a_day_at_the_owners_price(shop, open_desk):
    open_desk(say("Hi.")).run()
    shop.builder.post("/prices", {"kind": "storage", "usd": 1}, expect=403)
    shop.owner.post("/prices", {"kind": "tool", "tool": "missing", "usd": 1}, expect=400)
    shop.owner.post("/prices", {"kind": "storage", "usd": 1})
    assert "$2.00" in shop.owner.browser.post("/costs/prices", {"kind": "storage", "usd": 2}, follow=True).text
    charge_storage(shop.tenant)
    charge_storage(shop.tenant)
    with shop.scope():
        line = Line.objects.get(kind="storage")
    assert (line.cost_usd, line.price_version) == (Decimal(2 * line.stored_bytes) / 10**9, "storage#2")
    assert line.stored_bytes > 500
