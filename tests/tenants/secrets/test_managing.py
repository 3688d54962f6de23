import pytest
from hypothesis import given
from hypothesis import strategies as st

from reins.core.errors import Invalid
from reins.core.http.client import _fields
from tenants.secrets.checks import clean_value

VALUE = "tangerine-observatory"
BODY = {"name": "shop_api", "value": VALUE, "environments": ["dev", "prod"], "hosts": ["api.test"]}


def test_only_an_owner_changes_secrets_and_outsiders_see_none(shop, rival):
    shop.builder.post("/secrets", BODY, expect=403)
    dev, prod = shop.owner.post("/secrets", BODY)["secrets"]
    assert (dev["environment"], prod["environment"]) == ("dev", "prod")
    assert (len(shop.builder.get("/secrets")["results"]), shop.viewer.get("/secrets")["results"]) == (2, [])
    for verb, body in (("hosts", {"hosts": ["api.test:443"]}), ("revoke", {"version": 1})):
        for caller, status in ((shop.builder, 403), (shop.auditor, 403), (rival.owner, 404), (shop.owner, 200)):
            caller.post(f"/secrets/{dev['id']}/{verb}", body, expect=status)
    actions = [each["action"] for each in shop.auditor.get(f"/audit-entries?subject={dev['id']}")["results"]]
    assert [each for each in actions if each != "access.denied"] == [
        "secret.revoked",
        "secret.narrowed",
        "secret.created",
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"value": f"{VALUE}\nX-Other: 1"}, "line break"),
        ({"value": f"{VALUE}\u200b"}, "invisible"),
        ({"value": f" {VALUE}"}, "space"),
        ({"value": "\n"}, "empty"),
        ({"value": VALUE * 400}, "longer than 8000"),
        ({"name": "../up"}, "letters, digits"),
        ({"hosts": []}, "Name 1 to 50 hosts"),
        ({"hosts": ["*.test"]}, "no wildcards"),
        ({"hosts": [f"https://me:{VALUE}@api.test"]}, "Host 1"),
        ({"environments": []}, "Choose one or more"),
    ],
)
def test_bad_input_is_refused_without_repeating_the_value(shop, change, cause):
    answer = shop.owner.post("/secrets", BODY | change, expect=400)
    assert (answer["errors"][0]["field"], shop.owner.get("/secrets")["results"]) == (*change, [])
    assert cause in answer["detail"]
    assert VALUE not in str(answer)


@given(st.text())
def test_any_accepted_value_can_go_in_a_header(text):
    try:
        value = clean_value(text)
    except Invalid:
        return
    assert _fields({"X-Key": value})["X-Key"].encode("latin-1").decode().strip() == text.rstrip("\r\n")


def test_the_pages_add_rotate_and_revoke_without_ever_showing_the_value(shop):
    browser, pages = shop.owner.browser, []

    def shown(response):
        assert response.status_code == 200
        pages.append(response.content.decode())
        return pages[-1]

    assert "No secrets yet" in shown(browser.get("/secrets"))
    form = BODY | {"environments": ["dev"]}
    assert "no wildcards" in shown(browser.post("/secrets/new", form | {"hosts": "*"}))
    assert "Version 1 of shop_api in dev is live" in shown(browser.post("/secrets/new", form, follow=True))
    path = f"/secrets/{shop.owner.get('/secrets')['results'][0]['id']}"
    wider = {"hosts": "api.test\r\neu.test"}
    assert "enter the value again" in shown(browser.post(f"{path}/change", wider))
    assert "For runs in flight" in shown(browser.post(f"{path}/change", wider | {"value": VALUE}, follow=True))
    assert "Revoke" not in shown(shop.builder.browser.get(path))
    assert shop.builder.browser.post(f"{path}/revoke", {"version": 2}).status_code == 403
    assert browser.post(f"{path}/revoke", {"version": "x"}).status_code == 404
    browser.post(f"{path}/revoke", {"version": 2})
    assert "no live value" in shown(browser.get(path))
    assert "eu.test" in shown(browser.get(path.replace("secrets", "history/secret")))
    assert VALUE not in f"{pages} {shop.auditor.get('/audit-entries')}"
