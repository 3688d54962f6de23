import csv
import io
import json

from django.core.files.uploadedfile import SimpleUploadedFile

from reins.core.db.scope import rows
from runs.batches import tasks
from tests.runs.test_flows import end, flow
from tests.runs.test_rehearsals import PHONE, finish

FIELDS = {"order_id": {"type": "string"}, "amount": {"type": "number", "maximum": 500}, "note": {"type": "string"}}
ECHO = flow(done=end(order="{{ input.order_id }}", twice="{{ input.amount * 2 }}")) | {
    "input": {"type": "object", "properties": FIELDS, "required": ["order_id", "amount"]}
}


def upload(person, text, *, expect=201):
    body = {"agent": "support", "environment": "dev", "file": SimpleUploadedFile("orders.csv", text.encode())}
    response = person.client.post("/api/v1/batches", body)
    assert response.status_code == expect, response.content
    return f"/batches/{response.json().get('id')}"


def turn(desk):
    tasks.feed(desk.cast.tenant.pk)
    finish(desk)


def stored(shop):
    with shop.scope():
        return str([rows(f"SELECT * FROM {table}") for table in ("batches_batch", "batches_row", "runs_event")])


def test_a_table_becomes_runs_and_results_with_its_cells_as_typed(open_desk, shop):
    desk = open_desk(agent=ECHO)
    table = f"May\n\nOrder ID;Sum;Note\n00123;1.5;Call {PHONE}\nNA;2;\n1234567890123456789;3;\n=1+1;4;\n"
    upload(shop.operator, table, expect=403)
    batch = upload(shop.builder, table)
    assert shop.builder.post(f"{batch}/preview", {}, expect=400)["errors"][0]["field"] == "mapping.amount"
    assert "Choose a column" in shop.builder.browser.get(batch).text
    body = {"mapping": {"order_id": "Order ID", "amount": "sum", "note": "note"}}
    assert shop.builder.post(f"{batch}/preview", body)["inputs"][1] == {"order_id": "NA", "amount": 2}
    shop.owner.post(f"{batch}/start", body, expect=404)
    assert "555 2671" not in stored(shop)
    shop.builder.post(f"{batch}/start", body, expect=202)
    shop.builder.post(f"{batch}/start", body, expect=409)
    assert "555 2671" not in stored(shop)
    turn(desk)
    turn(desk)
    done = shop.builder.get(batch)
    assert (done["status"], done["progress"]["succeeded"]) == ("finished", 4)
    assert "4 of 4 ended" in shop.builder.browser.get(batch).text
    assert batch in shop.viewer.browser.get("/batches").text

    results = list(
        csv.DictReader(io.StringIO(shop.builder.browser.get(f"{batch}/results").content.decode("utf-8-sig")))
    )
    assert [(each["row"], each["output.order"]) for each in results] == [
        ("4", "00123"),
        ("5", "NA"),
        ("6", "1234567890123456789"),
        ("7", "'=1+1"),
    ]
    assert results[0]["input.note"] == f"Call {PHONE}"
    masked = shop.viewer.call("GET", f"{batch}/results?as=jsonl").content.decode()
    assert "555 2671" not in masked
    assert json.loads(masked.splitlines()[0])["output"] == {"order": "00123", "twice": 3}
    with shop.scope():
        assert rows("SELECT DISTINCT reins_lane(tenant_id, id) FROM runs_run") == [("batch",)]


def test_mistakes_are_named_by_row_and_column_and_nothing_starts(open_desk, shop):
    desk = open_desk(agent=ECHO)
    batch = upload(shop.builder, "order_id;amount\nA;1\nB;1,5\n;2\nD;900\n")
    errors = shop.builder.post(f"{batch}/start", {}, expect=400)["errors"]
    assert [(each["document"], each["field"]) for each in errors] == [
        ("Row 3", "amount"),
        ("Row 4", "order_id"),
        ("Row 5", "amount"),
    ]
    assert "3 rows do not fit" in shop.builder.browser.get(batch).text
    turn(desk)
    assert shop.builder.get("/runs")["results"] == []


def test_rows_start_a_few_at_a_time_and_a_cancel_stops_the_rest(open_desk, shop, monkeypatch):
    monkeypatch.setattr(tasks, "WINDOW", 2)
    desk = open_desk(agent=ECHO)
    file = SimpleUploadedFile("orders.csv", b"order_id,amount\n" + b"A,1\n" * 7)
    form = {"agent": desk.applied["support"]["id"], "environment": "dev", "file": file}
    batch = shop.builder.browser.post("/batches/new", form).url
    assert "Start 7 runs" in shop.builder.browser.get(batch).text
    shop.builder.browser.post(
        f"{batch}/start", {"field.order_id": "order_id", "field.amount": "amount", "field.note": ""}
    )
    turn(desk)
    tasks.feed(shop.tenant.pk)
    tasks.feed(shop.tenant.pk)
    shop.viewer.post(f"{batch}/cancel", expect=403)
    shop.operator.post(f"{batch}/cancel")
    turn(desk)
    progress = shop.builder.get(batch)["progress"]
    assert (progress["succeeded"], progress["cancelled"], progress["not_started"]) == (2, 2, 3)
