import csv
import io
import json
from dataclasses import replace
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from reins.core.errors import Denied
from tenants.audit import chain
from tenants.audit.models import Entry
from tenants.models import Member
from tests.desk import ASK_REFUND, LOOK_UP
from tests.servers import say


def ids(answer):
    return [each["id"] for each in answer["results"]]


@async_to_sync
async def chunks(response):
    return [chunk async for chunk in response.streaming_content]


def test_a_receipt_is_found_by_what_it_masks_and_links_to_its_run(shop, rival, open_desk):
    desk = open_desk(LOOK_UP, ASK_REFUND, say("Refunded."))
    run = desk.run("Refund <b>me</b>. I am Mia@example.com, 138 1234 5678 or (415) 555-2671")
    desk.decide(run), desk.drive(run)
    [receipt] = ids(shop.auditor.get("/audit-entries?only=receipts"))
    for value in ("mia@EXAMPLE.com ", "+86 138-1234-5678", "13812345678", "4155552671", "14155552671", "a-1042"):
        assert ids(shop.auditor.post("/audit-entries/search", {"value": value})) == [receipt], value
    assert ids(shop.auditor.post("/audit-entries/search", {"value": "13812345679"})) == []
    assert ids(rival.auditor.post("/audit-entries/search", {"value": "13812345678"})) == []

    found = shop.auditor.browser.post("/audit/search", {"value": "13812345678"}, follow=True)
    page = shop.auditor.browser.get(f"/audit/{receipt}").content.decode()
    assert f"/audit/{receipt}" in found.content.decode()
    for expected in (f"/runs/{run['id']}", "lookup_order@1", "operator", "138****5678", "&lt;b&gt;me", "HTTP 200"):
        assert expected in page
    assert "13812345678" not in f"{found.redirect_chain} {page} {shop.auditor.get('/audit-entries')}"


def test_a_search_of_any_entry_s_details_continues_by_get(shop, note):
    wanted = [str(note(to="mia@example.com").pk) for _ in range(3)]
    note(to="other@example.com")
    first = shop.auditor.post("/audit-entries/search?limit=2", {"value": "mia@example.com"})
    assert "mia" not in first["next"]
    assert ids(first) + ids(shop.auditor.get(first["next"].partition("/api/v1")[2])) == wanted[::-1]
    shop.auditor.post("/audit-entries/search", {"value": "x" * 301}, expect=400)


def test_filters(shop, note):
    shop.viewer.get("/audit-entries", expect=403)
    alone, _ = note("tool.approved", self_decided=True), note("tool.approved", self_decided=False)

    def found(query):
        return shop.auditor.get(f"/audit-entries?{query}")

    assert [each["actor_name"] for each in found("only=denials")["results"]] == ["viewer"]
    assert ids(found(f"actor={shop.viewer.member.pk}")) == ids(found("only=denials"))
    assert (ids(found("only=self_decided")), len(ids(found("action=tool.approved")))) == ([str(alone.pk)], 2)
    assert [each["action"] for each in found("subject=VIEW")["results"]] == ["member.added"]
    since, until = (f"{alone.created_at + timedelta(microseconds=n):%Y-%m-%dT%H:%M:%S.%fZ}" for n in (0, 1))
    assert ids(found(f"since={since}&until={until}")) == [str(alone.pk)]
    for bad in ("since=soon", "match=x", "only=x", "actor=x", "subject=%00"):
        shop.auditor.get(f"/audit-entries?{bad}", expect=400)
        shop.auditor.get(f"/audit-entries/export?{bad}", expect=400)
        assert shop.auditor.browser.get(f"/audit?{bad}").status_code == 200


def test_only_readers_of_the_log_get_in(shop, rival, note):
    entry = note()
    for api, page in (("", ""), ("/export", "/export"), ("/head", "/head"), ("/status", "")):
        for person, status in ((shop.builder, 403), (shop.auditor, 200)):
            assert person.call("GET", f"/audit-entries{api}").status_code == status
            assert person.browser.get(f"/audit{page}").status_code == status
    shop.builder.post("/audit-entries/search", {"value": "x"}, expect=403)
    for person, status in ((shop.builder, 404), (rival.auditor, 404), (shop.auditor, 200)):
        person.get(f"/audit-entries/{entry.pk}", expect=status)
        assert person.browser.get(f"/audit/{entry.pk}").status_code == status


def test_the_list_s_queries_do_not_grow_with_it(shop, note):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            shop.auditor.browser.get("/audit")
        return len(captured)

    queries()
    few = queries()
    for number in range(60):
        note(f"test.number_{number}", actor=shop.auditor.actor)
    assert queries() == few


def test_an_export_streams_every_entry_once_and_is_audited(shop, monkeypatch):
    monkeypatch.setattr("tenants.audit.export.BATCH", 2)
    with shop.scope():
        same = {"action": "test.tied", "actor_name": "x", "created_at": timezone.now()}
        written = sorted(str(Entry.objects.create(**same, details={"said": "退款\n"}).pk) for _ in range(5))
    chain.seal(shop.tenant.pk)
    parts = chunks(shop.auditor.call("GET", "/audit-entries/export?type=jsonl&action=test.tied"))
    lines = [json.loads(line) for line in b"".join(parts).splitlines()]
    assert ([line["id"] for line in lines], len(list(filter(None, parts)))) == (written, 3)
    assert (lines[0]["position"], lines[0]["details"]) == (2, {"said": "退款\n"})
    [exported] = shop.auditor.get("/audit-entries?action=audit.exported")["results"]
    assert exported["details"] == {"format": "jsonl", "filters": {"action": "test.tied"}}


def test_a_spreadsheet_reads_no_cell_as_a_formula(shop, note):
    names = ["=1+1", " +1", "-1", "@A1", "\tx", "＝1"]
    for name in [*names, '林, "Lin"']:
        note(actor=replace(shop.system, name=name))
    text = b"".join(chunks(shop.auditor.browser.get("/audit/export?action=test.noted"))).decode("utf-8-sig")
    assert [row["actor_name"] for row in csv.DictReader(io.StringIO(text))] == [*(f"'{n}" for n in names), '林, "Lin"']


def test_an_export_ends_with_its_reader_s_access(shop):
    response = shop.auditor.call("GET", "/audit-entries/export")
    with shop.scope():
        Member.objects.filter(pk=shop.auditor.member.pk).update(removed_at=timezone.now())
    with pytest.raises(Denied):
        chunks(response)


def test_history_shows_who_changed_which_field_to_editors_and_auditors(shop, rival, open_desk):
    tool = open_desk(say(".")).applied["lookup_order"]["id"]
    shop.operator.post(f"/tools/{tool}/disable", {"reason": "It is slow"})
    path = f"/history/tool/{tool}"
    newest = shop.builder.get(f"{path}?limit=1")
    [change] = newest["results"]
    assert (change["by"], change["kind"]) == ("operator", "changed")
    assert change["differences"] == [{"field": "disabled_reason", "before": "", "after": "It is slow"}]
    assert shop.builder.get(newest["next"].partition("/api/v1")[2])["results"][0]["kind"] == "created"
    for person, status in ((shop.auditor, 200), (shop.viewer, 403), (shop.user, 404), (rival.owner, 404)):
        person.get(path, expect=status)
        assert person.browser.get(path).status_code == status
    shop.auditor.get(f"/history/entry/{tool}", expect=404)

    [entry] = ids(shop.auditor.get("/audit-entries?action=tool.disabled"))
    page = shop.auditor.browser.get(f"/audit/{entry}").content.decode()
    assert path in page
    assert "<ins>+ disabled: It is slow</ins>" in page


def test_every_entry_and_history_of_a_working_tenant_renders(shop, open_desk):
    from tenants.audit.history import tracked

    open_desk(say("."))
    with shop.scope():
        paths = [entry.get_absolute_url() for entry in Entry.objects.all()]
        paths += [f"/history/{kind}/{each.pk}" for kind, model in tracked().items() for each in model.objects.all()]
    assert any("deployment" in path for path in paths)
    assert {path: shop.owner.browser.get(path).status_code for path in paths} == dict.fromkeys(paths, 200)
