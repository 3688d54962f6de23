import io
import json
from datetime import timedelta

import openpyxl
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from evals.datasets import exporting, importing
from evals.datasets.spec import Case
from reins.core.specs import parse, plain
from tests.desk import LOOK_UP, agent_document, lookup_document
from tests.evals.datasets.pages import case, dataset, filled, submit
from tests.servers import say

RICH = {
    "input": {"message": "Two\nlines ", "count": 3},
    "name": "rich",
    "earlier": [{"message": "Hi"}, {"message": "x", "count": 1}],
    "expect": {
        "equals": {"message": "=1+1"},
        "contains": [" a, b", "c"],
        "tools": ["lookup_order", {"name": "refund_order", "arguments": {"amount": 5}}],
        "no_answer": False,
    },
    "tags": ["a,b"],
    "high_risk": True,
    "tool_results": [{"tool": "lookup_order", "result": {"total": 1}, "status": 404}],
    "faults": [{"at": "answer", "kind": "garbage", "once": True}],
    "approvals": "reject",
    "budget_usd": 0.0,
}


def cases_of(person, pk):
    version = person.get(f"/datasets/{pk}")["version_id"]
    cases = person.get(f"/dataset-versions/{version}")["document"]["cases"]
    for each in cases:
        assert each["expect"].pop("status") == ["SUCCEEDED"]
    return cases


def upload(person, pk, name, data, *, expect=200, **fields):
    answer = person.client.post(f"/api/v1/datasets/{pk}/import", {"file": SimpleUploadedFile(name, data), **fields})
    assert answer.status_code == expect, answer.text
    return answer.json()


def test_only_builders_save_and_bad_cases_are_named(shop, rival):
    pk = shop.builder.post("/datasets", dataset(case("Hi")), expect=201)["id"]
    shop.builder.post(f"/datasets/{pk}/versions", dataset(case("Ho")), expect=201)
    shop.operator.post(f"/datasets/{pk}/cases", {"case": case("Hey")}, expect=403)
    shop.builder.post(f"/datasets/{pk}/cases", {"case": case("Hey")})
    shop.builder.post(f"/datasets/{pk}/cases", {"number": 1, "case": None, "based_on": 2}, expect=409)
    assert [each["size"] for each in shop.operator.get(f"/datasets/{pk}/versions")["results"]] == [2, 1, 1]
    for outsider in (shop.user, rival.owner):
        outsider.get(f"/datasets/{pk}", expect=404)
    bad = dataset(case("a", pattern="(?=a)"), case("b", code="1 +"), case("c", status=["OK"]), RICH, RICH)
    fields = [each["field"] for each in shop.builder.apply(bad, expect=400)["errors"]]
    assert fields == ["cases[0].expect.pattern", "cases[1].expect.code", "cases[2].expect.status", "cases[4].name"]


def test_the_form_changes_only_what_was_edited(shop):
    pk, browser = shop.builder.apply(dataset(RICH))["orders"]["id"], shop.builder.browser
    url = f"/datasets/{pk}/case"
    assert "orders@1 is unchanged" in submit(browser, f"{url}?number=1", {}).text
    left_open = filled(browser, f"{url}?number=1")
    page = submit(browser, f"{url}?number=1", {"expect.contains": "00123\r\n<b>", "faults-0-at": ""}).text
    assert "0 removed, 1 changed, 0 added" in page
    edited = {key: RICH[key] for key in RICH.keys() - {"faults"}}
    assert cases_of(shop.builder, pk) == [edited | {"expect": RICH["expect"] | {"contains": ["00123", "<b>"]}}]
    assert "saved meanwhile" in browser.post(f"{url}?number=1", left_open | {"name": "other"}).text

    assert "Write this as JSON" in submit(browser, url, {"input.message": "Hi", "calls-0-arguments": "{"}).text
    submit(browser, url, {"input.message": "Hi", "no_calls": "on"})
    browser.post(f"{url}/remove", {"number": 1, "based_on": 3})
    assert cases_of(shop.builder, pk) == [case("Hi", tools=[])]


def test_an_import_keeps_cells_as_typed_and_names_rows_and_columns(shop):
    pk = shop.builder.apply(dataset())["orders"]["id"]
    text = "\ufeffQuestion;Expected;Tools;High risk;Note\n00123;NA;none;yes;x\n1234567890123456789;ok;a, b;maybe;y\n"
    errors = upload(shop.builder, pk, "a.csv", text.encode(), expect=400)["errors"]
    assert [(each["document"], each["field"]) for each in errors] == [("", "mapping.note"), ("Row 3", "high risk")]
    upload(shop.builder, pk, "a.csv", text.replace("maybe", "").encode(), mapping=json.dumps({"Note": "name"}))
    expected = [
        case("00123", contains=["NA"], tools=[]) | {"name": "x", "high_risk": True},
        case("1234567890123456789", contains=["ok"], tools=["a", "b"]) | {"name": "y"},
    ]
    assert cases_of(shop.builder, pk) == expected

    version = shop.builder.apply(dataset(*expected, RICH, case("=cmd()")))["orders"]["version_id"]
    for kind in exporting.TYPES:
        file = shop.builder.call("GET", f"/dataset-versions/{version}/export?as={kind}").content
        assert upload(shop.builder, pk, f"a.{kind}", file, replace="true")["saved"]["result"] == "unchanged"


def test_the_portal_previews_a_workbook_in_the_agents_types(open_desk, shop):
    schema = {"type": "object", "properties": {"orderId": {"type": "string"}, "count": {"type": "integer"}}}
    desk, browser = open_desk(agent={"input": schema}), shop.builder.browser
    pk = shop.builder.apply(dataset())["orders"]["id"]
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["Order ID", "Count", "Wanted"], ["007", 0, "shipped"]):
        book.active.append(row)
    book.save(file)
    chosen = {"file": SimpleUploadedFile("a.xlsx", file.getvalue()), "agent": desk.applied["support"]["version_id"]}
    url = browser.post(f"/datasets/{pk}/import", chosen).url
    assert "left out: wanted" in browser.get(url).text
    submit(browser, url, {"column2": "expect.contains", "import": ""})
    assert cases_of(shop.builder, pk) == [
        {"input": {"orderId": "007", "count": 0}, "expect": {"contains": ["shipped"]}}
    ]


TEXT = st.text("=+-@[]{}\",;' \n\rnoe1中", min_size=1, max_size=6) | st.sampled_from(["none", '["a"]', "{}"])


@settings(max_examples=60)
@given(TEXT, st.lists(TEXT, max_size=2), TEXT, st.lists(TEXT, max_size=2))
def test_any_text_comes_back_from_csv(message, contains, equals, tools):
    original = parse(
        case(message, contains=contains, equals=equals, tools=tools) | {"earlier": [{"message": equals}]}, Case
    )
    table = importing.read_file("a.csv", exporting.as_csv([plain(original)]).encode())
    assert importing.preview(table).complete() == [original]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in table.rows[0].cells.values())


def test_ten_thousand_cases_are_imported_paged_and_compared(shop):
    pk = shop.builder.apply(dataset())["orders"]["id"]
    text = "message,contains\n" + "".join(f"Where is order {n}? {'Please. ' * 20},shipped\n" for n in range(10_000))
    upload(shop.builder, pk, "a.csv", text.encode())
    assert "at most 10,000" in shop.builder.post(f"/datasets/{pk}/cases", {"case": case("Hi")}, expect=400)["detail"]
    shop.builder.post(f"/datasets/{pk}/cases", {"number": 5000, "case": None})
    page = shop.builder.browser.get(f"/datasets/{pk}?page=200").text
    assert "order 9999?" in page
    assert "1 removed, 0 changed, 0 added" in page


def test_a_conversation_is_captured_masked(open_desk, shop):
    desk = open_desk(
        say("Hello."), LOOK_UP, say("Shipped."), service=lambda _: {"email": "ann.lee@example.org", "n": 1}
    )
    first = desk.run("Call me on +1 415 555 2671")
    run = desk.run("Where is A-1042?", conversation_id=first["conversation_id"])
    shop.operator.post(f"/runs/{run['id']}/capture", {}, expect=403)
    shop.builder.post(f"/runs/{desk.submit()['id']}/capture", {}, expect=409)
    page = shop.builder.browser.post(f"/runs/{run['id']}/capture", follow=True).text
    assert "Masking changed earlier[0].message, lookup_order.result.email." in page
    again = shop.builder.post(f"/runs/{run['id']}/capture", {}, expect=201)
    (found,) = cases_of(shop.builder, again["dataset_id"])
    assert (found["input"], len(found["earlier"])) == ({"message": "Where is A-1042?"}, 1)
    assert found["expect"] == {"tools": [{"name": "lookup_order", "arguments": {"order_id": "A-1042"}}]}
    assert found["tool_results"][0]["result"]["n"] == 1
    assert "ann.lee" not in str(found)
    assert "555 2671" not in str(found)


def test_a_dataset_goes_stale_as_its_agent_moves_on(open_desk, shop, monkeypatch):
    open_desk()
    recorded = case("Hi") | {"tool_results": [{"tool": "lookup_order", "result": {"total": "80"}}]}
    gate = {"kind": "Gate", "name": "main", "agent": "support", "datasets": ["orders"]}
    saved = shop.owner.apply(dataset(case("Refund", tools=["refund_order"]), recorded), gate)["orders"]

    def stale():
        (use,) = shop.operator.get(f"/dataset-versions/{saved['version_id']}/uses")["uses"]
        return [(each["message"][:36], each["cases"]) for each in use["stale"]]

    assert stale() == []
    output, schema = ({"type": "object", "properties": {name: {"type": "number"}}} for name in ("total", "order"))
    shop.builder.apply(lookup_document(output=output), agent_document(tools=["lookup_order"], input=schema))
    assert stale() == [
        ("The agent has no input field `messag", [1, 2]),
        ("The agent has no tool `refund_order`", [1]),
        ("A recorded result no longer fits the", [2]),
    ]
    assert "has gone stale" in shop.builder.browser.get(f"/datasets/{saved['id']}").text
    later = timezone.now() + timedelta(days=61)
    monkeypatch.setattr(timezone, "now", lambda: later)
    assert stale()[0] == ("It is unchanged for 61 days, in whic", [])
