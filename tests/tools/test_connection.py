from decimal import Decimal

from django.db import connection

from tenants.audit.models import Entry
from tenants.budgets.models import Line
from tests.desk import model_document
from tests.servers import Answer, ModelServer, say
from tools.llm import gateway
from tools.llm.presets import PRESETS


def test_an_owner_tests_a_connection_outside_any_transaction(shop, rival, monkeypatch):
    complete, in_transaction = gateway.complete, []

    def watched(*arguments, **options):
        in_transaction.append(connection.in_atomic_block)
        return complete(*arguments, **options)

    monkeypatch.setattr(gateway, "complete", watched)
    with ModelServer(say("OK"), Answer(401), say("OK")) as server:
        model = shop.owner.apply(model_document(server.url))["default"]
        path = f"/models/{model['id']}/test"
        shop.builder.post(path, {}, expect=403)
        rival.owner.post(path, {}, expect=404)
        shop.owner.post(path, {"version": 9}, expect=400)
        good, bad = shop.owner.post(path, {}), shop.owner.post(path, {})
        page = shop.owner.browser.post(f"/model-versions/{model['version_id']}/test", follow=True)
    assert (good["ok"], good["served_by"], good["cost_usd"]) == (True, "m", "0.00018")
    assert (bad["ok"], "Check the model's secret" in bad["error"]) == (False, True)
    assert "m answered in" in page.text
    assert in_transaction == [False] * 3
    with shop.scope():
        assert Entry.objects.filter(action="model.tested").count() == 3
        assert sum(line.cost_usd for line in Line.objects.filter(kind="test")) == Decimal("0.00036")


def test_each_preset_fills_the_form_and_limits_are_saved(shop):
    browser = shop.owner.browser
    for name, preset in PRESETS.items():
        assert preset.initial.get("base_url", "") in browser.get(f"/models/new?preset={name}").text
    form = {"name": "claude", "model": "c", "base_url": "http://127.0.0.1:9", "max_output_tokens": 9, "based_on": 0}
    form |= {"input_price": 1, "output_price": 2, "provider": "anthropic", "concurrency": 4, "timeout_s": 25}
    address = browser.post("/models/new", form).url
    [version] = shop.owner.get(f"{address}/versions")["results"]
    assert (version["document"]["provider"], version["document"]["limits"]) == ("anthropic", {"concurrency": 4})
