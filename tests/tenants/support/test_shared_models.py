import uuid

import pytest
from django.utils import timezone
from msgspec.structs import replace

from tests.cast import Cast
from tests.desk import Desk, agent_document, model_document
from tests.servers import ModelServer, say
from tests.tenants.support.staff import audited, fresh
from tools.llm.credentials import key_for
from tools.llm.messages import ModelError
from tools.llm.models import ModelVersion, SharedModel

KEY = "sk-platform-0123456789abcdef"
URL = "http://127.0.0.1:9/v1"


class Offer:
    def __init__(self, staff, cast):
        self.staff, self.name = staff, f"m{uuid.uuid4().hex[:8]}"
        self.form = {"name": self.name, "base_url": URL, "model": "big", "input_price": 3, "output_price": 15}
        self.form |= {"max_output_tokens": 1024, "timeout_s": 60, "chosen": [cast.tenant.slug]}
        staff.post("llm_sharedmodel_add", **self.form, key=KEY)
        self.pk = SharedModel.objects.get(name=self.name).pk

    def change(self, **changes):
        return self.staff.post("llm_sharedmodel_change", self.pk, **self.form | changes)

    def specs(self, cast):
        with cast.scope():
            versions = ModelVersion.objects.filter(resource__name=f"platform-{self.name}").order_by("number")
            return [version.spec for version in versions]


@pytest.fixture
def offer(staff, shop):
    offer = Offer(staff, shop)
    yield offer
    SharedModel.objects.filter(pk=offer.pk).update(for_all=False)


def key(cast, spec):
    return key_for(cast.tenant.pk, spec, "dev", since=timezone.now(), epoch=fresh(cast).epoch)


def test_a_chosen_tenant_pins_a_shared_model_and_nobody_reads_its_key(shop, rival, staff, offer):
    agent = agent_document(model=f"platform-{offer.name}", tools=[])
    shop.builder.apply(agent)
    rival.builder.apply(agent, expect=400)
    [spec] = offer.specs(shop)
    assert key(shop, spec) == KEY
    with pytest.raises(ModelError, match="does not offer"):
        key(rival, spec)
    pages = [staff.get(f"llm_sharedmodel_{page}", offer.pk) for page in ("change", "history")]
    assert KEY not in str([pages, shop.owner.get("/models"), list(SharedModel.history.values())])


def test_a_tenant_cannot_edit_reprice_or_imitate_it(shop, offer):
    for forged, field in (({"name": f"platform-{offer.name}"}, "name"), ({"shared": offer.name}, "shared")):
        assert shop.owner.apply(model_document(URL, **forged), expect=400)["errors"][0]["field"] == field
    shop.owner.apply(model_document(URL))
    [spec] = offer.specs(shop)
    for change in ({"price": None}, {"model": "dearer"}, {"base_url": "http://127.0.0.1:10"}):
        with pytest.raises(ModelError):
            key(shop, replace(spec, **change))


def test_a_new_price_is_a_new_version_and_a_new_key_is_not(shop, offer):
    offer.change(key=KEY + "2")
    offer.change(input_price=4)
    assert [(spec.price.input, key(shop, spec)) for spec in offer.specs(shop)] == [(3, KEY + "2"), (4, KEY + "2")]


def test_runs_call_it_with_the_platforms_key_until_it_is_withdrawn(shop, offer):
    with ModelServer(say("Hi"), say("Hi again")) as provider:
        offer.change(base_url=provider.url, key=KEY)
        with Desk(shop, agent={"model": f"platform-{offer.name}"}) as desk:
            assert desk.run()["cost_usd"] > 0
            offer.change(base_url=provider.url, chosen=[])
            assert "does not offer" in str(desk.run()["error"])
            found = shop.builder.post(f"/versions/{desk.applied['support']['version_id']}/validate")
            assert (found["valid"], "has withdrawn" in str(found["errors"])) == (False, True)
        assert [request.headers["Authorization"] for request in provider.requests] == [f"Bearer {KEY}"]
    assert audited(shop, "model.withdrawn")


def test_its_key_does_not_follow_it_to_another_address(shop, offer):
    moved = "http://127.0.0.1:10/v1"
    assert "Enter it again" in offer.change(base_url=moved, expect=200)
    offer.change(base_url=moved, key=KEY + "2")
    old, new = offer.specs(shop)
    assert key(shop, new) == KEY + "2"
    with pytest.raises(ModelError, match="moved"):
        key(shop, old)


def test_an_offer_to_all_reaches_later_tenants_too(rival, offer):
    offer.change(for_all="on")
    assert [key(cast, offer.specs(cast)[0]) for cast in (rival, Cast())] == [KEY, KEY]
