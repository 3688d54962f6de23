import pytest
from hypothesis import given
from hypothesis import strategies as st

from reins.core.errors import Invalid
from tenants.support.egress import allowed, normalise
from tenants.support.models import EgressRule
from tests.servers import ModelServer, say
from tests.tenants.support.staff import audited, fresh
from tools.llm import gateway
from tools.llm.messages import ModelError, Prompt, User
from tools.llm.spec import ModelSpec


def rules(cast):
    return allowed(cast.tenant.pk, fresh(cast).epoch)


def test_a_rule_opens_a_private_address_to_one_tenant_until_it_is_removed(shop, rival, staff, settings):
    settings.EGRESS_ALLOW = []
    with ModelServer(say("Hi")) as server:
        target = server.url.split("/")[2]

        def call(cast):
            spec = ModelSpec(base_url=server.url, model="m")
            return gateway.complete(spec, Prompt("", [User("Hello")]), allow=rules(cast))

        with pytest.raises(ModelError, match="egress rule in the admin"):
            call(shop)
        staff.post("support_egressrule_add", target=target, applies_to=shop.tenant.pk)
        call(shop)
        with pytest.raises(ModelError, match="not a public address"):
            call(rival)
        staff.post("support_egressrule_delete", EgressRule.objects.get(target=target).pk, post="yes")
        with pytest.raises(ModelError, match="not a public address"):
            call(shop)
        assert len(server.requests) == 1
    assert (len(audited(shop, "egress.closed")), audited(rival, "egress.opened")) == (1, [])


def test_narrowing_a_rule_takes_it_from_the_other_tenants(shop, rival, staff):
    assert rules(shop) == rules(rival) == ()
    staff.post("support_egressrule_add", target=" CRM.example:8443 ")
    assert rules(shop) == rules(rival) == ("crm.example:8443",)
    rule = EgressRule.objects.get(target="crm.example:8443")
    staff.post("support_egressrule_change", rule.pk, target=rule.target, applies_to=shop.tenant.pk)
    assert (rules(shop), rules(rival)) == (("crm.example:8443",), ())
    assert shop.tenant.name in staff.get("support_egressrule_history", rule.pk)


def test_a_malformed_rule_is_refused_beside_its_field(staff):
    page = staff.post("support_egressrule_add", target="https://crm.example/api", note="Kept as typed", expect=200)
    assert "and no scheme" in page
    assert "Kept as typed" in page


@pytest.mark.parametrize(
    "target", ["*", "*.example", "a b", "a:0", "a:70000", "192.0.2.3/24", "192.0.2", "a..b", "[x]"]
)
def test_what_would_not_match_as_meant_is_refused(target):
    with pytest.raises(Invalid):
        normalise(target)


@given(st.ip_addresses().map(str) | st.text("ab1.:[]/-", max_size=12))
def test_a_target_is_refused_or_stays_as_it_was_stored(target):
    try:
        stored = normalise(target)
    except Invalid:
        return
    assert normalise(stored) == stored
