import pytest
from hypothesis import given
from hypothesis import strategies as st

from reins.core.errors import Invalid
from reins.core.specs import parse
from tests.desk import lookup_document, refund_document
from tools.registry.advice import warnings
from tools.registry.changes import compare
from tools.registry.spec import ToolSpec

TEXT, NUMBER = {"type": "string"}, {"type": "number"}


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def lines(*required, **properties):
    return record(lines={"type": "array", "items": record(*required, **properties)})


def spec(**changes):
    return parse(
        {"description": "A tool.", "http": {"method": "POST", "url": "https://example.com"}} | changes, ToolSpec
    )


def by_reference(**properties):
    return {"$ref": "#/$defs/Post", "$defs": {"Post": record(reply={"$ref": "#/$defs/Post"}, **properties)}}


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ({"output": lines(sku=TEXT)}, {"output": lines()}, ["lines[].sku"]),
        ({"output": lines(sku=TEXT)}, {"output": lines(sku=NUMBER)}, ["lines[].sku"]),
        ({"output": lines()}, {"output": lines(sku=TEXT)}, []),
        ({"output": lines()}, {}, ["(whole)"]),
        ({"output": by_reference(title=TEXT)}, {"output": by_reference()}, ["title"]),
        ({"output": record(a=TEXT)}, {"output": {"allOf": [record(a=TEXT), record(b=TEXT)]}}, []),
        ({"output": record(a=TEXT, b=TEXT)}, {"output": record(a=TEXT, b=TEXT), "result": {"fields": ["a"]}}, ["b"]),
        ({"input": lines(sku=TEXT)}, {"input": lines("sku", sku=TEXT)}, ["lines[].sku"]),
        ({"input": record()}, {"input": lines("sku", sku=TEXT)}, []),
        ({"input": record()}, {"input": record("a", a=TEXT), "bind": {"a": "{{ end_user }}"}}, []),
        ({"input": record(a={"type": "integer"})}, {"input": record(a=NUMBER)}, []),
        ({"input": record(a=NUMBER)}, {"input": record(a=TEXT)}, ["a"]),
    ],
)
def test_what_breaks_a_caller_is_found_at_any_depth(old, new, broken):
    assert [each.field for each in compare(spec(**old), spec(**new)) if each.breaking] == broken


SCHEMAS = st.recursive(
    st.sampled_from([TEXT, NUMBER]),
    lambda inner: (
        st.dictionaries(st.sampled_from("abc"), inner).map(lambda each: record(**each))
        | inner.map(lambda each: {"type": "array", "items": each})
    ),
    max_leaves=8,
)


@given(SCHEMAS, SCHEMAS)
def test_two_results_stand_in_for_each_other_only_if_they_are_equal(one, other):
    pair = spec(output=one), spec(output=other)
    assert any(each.breaking for each in compare(*pair) + compare(*pair[::-1])) == (one != other)


def test_a_schema_that_doubles_at_each_level_is_refused():
    levels = {str(at): record(a={"$ref": f"#/$defs/{at + 1}"}, b={"$ref": f"#/$defs/{at + 1}"}) for at in range(40)}
    with pytest.raises(Invalid, match="too many fields"):
        compare(spec(), spec(output={"$ref": "#/$defs/0", "$defs": levels}))


def test_a_false_claim_of_compatibility_is_refused_and_the_verdict_shown_either_way(shop):
    shop.builder.apply(lookup_document(output=record(total=NUMBER)))
    refusal = shop.builder.apply(lookup_document(output=record(total=TEXT), compatible=True), expect=400)
    assert "`total` changes from number to string" in refusal["detail"]
    tool = shop.builder.apply(lookup_document(output=record(total=TEXT)))["lookup_order"]
    assert "Not compatible" in shop.viewer.browser.get(f"/tools/{tool['id']}").text
    tool = shop.builder.apply(lookup_document(output=record(total=TEXT, note=TEXT), compatible=True))["lookup_order"]
    diff = f"/tool-versions/{tool['version_id']}/diff"
    assert (tool["version"], shop.viewer.get(diff)["compatible"]) == (3, True)
    assert [each["change"] for each in shop.viewer.get(f"{diff}?from=1")["changes"]] == ["retyped", "added"]
    shop.viewer.get(f"{diff}?from=9", expect=400)


@pytest.mark.parametrize(
    ("description", "missing"),
    [
        ("Orders", 4),
        ("Returns an order's status.", 3),
        ("Returns an order. Use it when asked about one. Don't guess ids. E.g. A-1001.", 0),
        ("查询订单的状态和下单时间。", 3),
        ("查询订单状态。客户询问订单时使用。不要猜测订单号。例如 A-1001。", 0),
    ],
)
def test_advice_names_what_a_description_leaves_out(description, missing):
    assert len(warnings(description)) == missing


def as_shown(page):
    form = page.context["form"]
    return {field.name: field.value() for field in form if field.value() not in (None, False)}


def test_the_form_makes_a_tool_from_a_url_and_the_api_warns_without_refusing(shop):
    browser = shop.builder.browser
    form = as_shown(browser.get("/tools/new")) | {"based_on": 0, "name": "find", "description": "Finds an order."}
    form |= {"method": "GET", "url": "https://{host}/x", "effect": "read", "secret": "key", "auth_type": "api_key"}
    form |= {"name-0": "since", "type-0": "date", "meaning-0": "From then"}
    assert "host cannot be an argument" in browser.post("/tools/new", form).context["form"].errors["url"][0]
    assert 'name="name-5"' in browser.post("/tools/new", form | {"more": ""}).text
    page = browser.post("/tools/new", form | {"url": "https://shop.example.com/orders/{id}"}, follow=True)
    assert "Give an example" in page.text
    document = page.context["version"].document
    assert document["auth"] == {"secret": "key", "type": "api_key"}
    assert document["input"] == record("id", since=TEXT | {"format": "date", "description": "From then"}, id=TEXT)
    created = shop.builder.post("/tools", refund_document(), expect=201)
    assert len(created["warnings"]) == 3
    assert shop.builder.post(f"/tools/{created['id']}/versions", refund_document(retries=1), expect=201)["warnings"]
    email = as_shown(browser.get("/tools/new/yaml?example=email")) | {"based_on": 0}
    assert "smtp://mail.example.com" in browser.post("/tools/new/yaml", email, follow=True).text


def test_the_form_keeps_what_it_does_not_show(shop):
    schema = record("amount", amount=NUMBER | {"maximum": 9}, extra={"oneOf": [TEXT, NUMBER]}, who=TEXT)
    rich = {
        "input": schema | {"additionalProperties": False},
        "auth": {"type": "oauth2_client", "secret": "key", "token_url": "https://id.example.com/token"},
        "environments": {"prod": {"base_url": "https://live.example.com"}},
        "tiers": [{"confirm": "requester", "when": "amount < 5", "daily_cap": {"per_user": 3}}],
        "rules": [{"check": "amount > 0", "message": "Above zero."}],
        "bind": {"who": "{{ end_user }}"},
        "rate_limit": {"calls": 5, "per_s": 10},
        "idempotency": {"field": "key"},
        "approvers": ["Smith, Ann"],
        "deadline": {},
    }
    tool = shop.builder.apply(refund_document(**rich))["refund_order"]
    browser, path = shop.builder.browser, f"/tools/{tool['id']}/edit"
    form = as_shown(browser.get(path))
    page = browser.post(path, form, follow=True)
    assert all(text in page.text for text in ("is unchanged", "live.example.com", "Daily cap", "Above zero."))
    before = page.context["version"].document
    assert browser.post(path, form | {"retries": 0}, follow=True).context["version"].document == before | {"retries": 0}
