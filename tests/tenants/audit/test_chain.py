import io
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
import pytest
from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import ProgrammingError
from django.utils import timezone
from hypothesis import HealthCheck, given
from hypothesis import settings as examples
from hypothesis import strategies as st

from reins.core.db.scope import briefly, rows
from runs.retention.actions import erase_person
from tenants.audit import chain, verify
from tenants.audit.actions import erase_marks
from tenants.audit.models import Entry, Seal
from tenants.audit.tasks import seal_entries
from tests import stack
from tests.desk import ASK_REFUND
from tests.servers import say


def as_owner(cast, statements):
    with psycopg.connect(settings.DATABASE_OWNER_URL) as connection:
        connection.execute(statements.replace("OURS", f"tenant_id = '{cast.tenant.pk}'"))


def check(cast, *options):
    out = io.StringIO()
    try:
        call_command("verify_audit", cast.tenant.slug, *options, stdout=out)
    except CommandError as error:
        return False, f"{out.getvalue()}{error}"
    return True, out.getvalue()


@pytest.fixture
def five(shop, note, monkeypatch):
    """The ids at positions 1 to 5, sealed and verified in several batches."""
    for module in ("chain", "tasks", "verify"):
        monkeypatch.setattr(f"tenants.audit.{module}.BATCH", 2)
    for number in range(4):
        note(to=f"person{number}@example.com")
    while chain.seal(shop.tenant.pk):
        pass
    with shop.scope():
        return dict(Seal.objects.values_list("position", "entry_id"))


THIRD = "(SELECT entry_id FROM audit_seal WHERE OURS AND position = 3)"
REMOVE = f"DELETE FROM audit_mark WHERE entry_id = {THIRD}; DELETE FROM audit_entry WHERE id = {THIRD};"
UNSEAL = "DELETE FROM audit_seal WHERE OURS AND position = 3;"
SWAP = """UPDATE audit_seal SET position = position - 7 WHERE OURS AND position IN (3, 4);
          UPDATE audit_seal SET position = -position WHERE OURS AND position < 0"""
FORGE = f"""INSERT INTO audit_entry
                (id, tenant_id, created_at, actor_name, action, subject_type, subject_name, details, signature)
            SELECT gen_random_uuid(), tenant_id, now(), actor_name, action, '', '', details, signature
            FROM audit_entry WHERE id = {THIRD};"""


@pytest.mark.parametrize(
    ("tampering", "finding"),
    [
        (f"UPDATE audit_entry SET details = '{{}}' WHERE id = {THIRD}", "Entry 3 ({}) was edited"),
        (f"UPDATE audit_entry SET actor_name = 'Other' WHERE id = {THIRD}", "Entry 3 ({}) was edited"),
        (f"UPDATE audit_entry SET created_at = created_at + '1 us' WHERE id = {THIRD}", "Entry 3 ({}) was edited"),
        (f"UPDATE audit_mark SET digest = 'x' WHERE entry_id = {THIRD}", "Entry 3 ({}) was edited: a search mark"),
        ("UPDATE audit_seal SET digest = hash WHERE OURS AND position = 3", "Entry 3 ({}) was inserted or edited"),
        (REMOVE, "Entry 3 ({}) was removed"),
        (REMOVE + UNSEAL, "Entry 3 was removed"),
        (f"{REMOVE}{UNSEAL} UPDATE audit_seal SET position = 3 WHERE OURS AND position = 4", "Entry 3 was removed"),
        (SWAP, "Entry 3 ({}) was reordered: it is now at 4"),
        (FORGE, "was inserted"),
        (f"{FORGE} DELETE FROM audit_unsealed WHERE OURS", "was inserted"),
        ("DELETE FROM audit_seal WHERE OURS AND position >= 3", "Entry {} has no seal"),
    ],
)
def test_tampering_by_the_database_owner_is_named(shop, five, tampering, finding):
    assert verify.verify(shop.tenant) == verify.Report(checked=5)
    as_owner(shop, tampering)
    chain.seal(shop.tenant.pk)
    passed, output = check(shop)
    assert not passed
    assert finding.format(five[3]) in output


def test_the_sealer_cannot_be_made_to_bless_an_edit(shop, five):
    requeue = """WITH gone AS (DELETE FROM audit_seal WHERE OURS AND position >= 3 RETURNING *)
                 INSERT INTO audit_unsealed (id, tenant_id, created_at) SELECT entry_id, tenant_id, now() FROM gone"""
    as_owner(shop, f"UPDATE audit_entry SET details = '{{}}' WHERE id = {THIRD}; {requeue}")
    seal_entries()
    assert f"({five[3]}) was inserted, or edited before it was sealed" in check(shop)[1]


def test_a_cut_tail_shows_against_an_exported_head(shop, five, note, tmp_path):
    head = tmp_path / "head.json"
    head.write_bytes(shop.auditor.call("GET", "/audit-entries/head").content)
    assert check(shop, "--head", head)[0]
    later = "(SELECT id FROM audit_entry WHERE OURS EXCEPT SELECT entry_id FROM audit_seal)"
    as_owner(
        shop,
        f"""DELETE FROM audit_seal WHERE OURS AND position > 3; DELETE FROM audit_unsealed WHERE OURS;
            DELETE FROM audit_mark WHERE entry_id IN {later}; DELETE FROM audit_entry WHERE id IN {later}""",
    )
    assert check(shop)[0]
    done = stack.run_reins(settings.HOME, "verify_audit", shop.tenant.slug, "--head", head)
    assert (done.returncode, "cut short: the exported head is entry 5" in done.stdout) == (1, True)
    note(), seal_entries()
    assert "entry 5 is not the exported head" in check(shop, "--head", head)[1]
    assert shop.auditor.get("/audit-entries/status")["was_intact"] is False


def test_a_head_file_must_fit(shop, rival, tmp_path):
    head = tmp_path / "head.json"
    assert "Cannot read" in check(shop, "--head", head)[1]
    with head.open("w") as file:
        call_command("audit_head", rival.tenant.slug, stdout=file)
    assert check(rival, "--head", head)[0]
    assert check(shop, "--head", head) == (False, f"{head} holds no head of {shop.tenant.slug}.")
    head.write_text("nonsense")
    assert "is not what" in check(shop, "--head", head)[1]


def test_a_stalled_sealer_is_reported(shop):
    with shop.scope():
        Entry.objects.create(action="test.old", actor_name="x", created_at=timezone.now() - timedelta(minutes=2))
    assert "unsealed for over a minute: 1" in check(shop)[1]
    assert shop.auditor.get("/audit-entries/status")["is_stalled"]
    seal_entries()
    passed, output = check(shop)
    assert (passed, "sealed over a minute late: 1" in output) == (True, True)


def test_erasing_marks_keeps_the_chain_and_deleting_them_shows(shop, five):
    assert erase_marks(["Person0@example.com"], actor=shop.system) == 1
    assert shop.auditor.post("/audit-entries/search", {"value": "person0@example.com"})["results"] == []
    assert verify.verify(shop.tenant) == verify.Report(checked=5)
    as_owner(shop, f"DELETE FROM audit_mark WHERE entry_id = {THIRD}")
    passed, output = check(shop)
    assert (passed, "marks that are gone: 1" in output) == (True, True)


@pytest.mark.parametrize("table", ["audit_entry", "audit_mark", "audit_seal"])
@pytest.mark.parametrize("statement", ["DELETE FROM {}", "UPDATE {} SET created_at = now()", "TRUNCATE {}"])
def test_the_application_can_only_append(shop, table, statement):
    with pytest.raises(ProgrammingError, match="permission denied"), shop.scope():
        rows(statement.format(table))


def test_an_entry_that_commits_late_is_still_sealed(shop, note):
    written, release = threading.Event(), threading.Event()

    def slow():
        with briefly(), shop.scope():
            entry = note()
            written.set()
            release.wait(20)
        return entry

    with ThreadPoolExecutor() as pool:
        late = pool.submit(slow)
        written.wait(20)
        prompt = note()
        chain.seal(shop.tenant.pk)
        release.set()
    chain.seal(shop.tenant.pk)
    positions = [shop.auditor.get(f"/audit-entries/{each.pk}")["position"] for each in (prompt, late.result())]
    assert (positions, verify.verify(shop.tenant)) == ([2, 3], verify.Report(checked=3))


def test_several_sealers_and_writers_make_one_chain(shop, note):
    def work(_):
        with briefly():
            for _ in range(25):
                note(), chain.seal(shop.tenant.pk)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    chain.seal(shop.tenant.pk)
    assert verify.verify(shop.tenant) == verify.Report(checked=101)


TEXT = st.text(st.characters(exclude_categories=()), max_size=8)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT
JSON = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=8), inner), max_leaves=10)


@examples(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(JSON)
def test_whatever_the_details_an_untouched_entry_verifies(shop, note, value):
    note(value=value, awkward=[1e23, -0.0, 2.50, 1e-9])
    chain.seal(shop.tenant.pk)
    assert verify.verify(shop.tenant).faults == []


def test_the_scheduler_seals_a_real_run_s_receipt(shop, open_desk, worker):
    desk = open_desk(ASK_REFUND, say("Refunded."))
    run = desk.wait(desk.submit("Call 13812345678"), "WAITING_USER")
    desk.decide(run)
    desk.wait(run, "SUCCEEDED")
    stack.eventually(lambda: shop.auditor.get("/audit-entries?only=receipts")["results"][0]["position"], 20)
    assert check(shop)[0]


def test_erasing_a_person_hides_their_receipt_from_search_and_keeps_the_chain(shop, open_desk):
    desk = open_desk(ASK_REFUND, say("Refunded."))
    run = desk.run("Call 13812345678")
    desk.decide(run), desk.drive(run), chain.seal(shop.tenant.pk)
    assert len(shop.auditor.post("/audit-entries/search", {"value": "13812345678"})["results"]) == 1
    erase_person("They asked us to.", member=shop.builder.member, actor=shop.system)
    assert shop.auditor.post("/audit-entries/search", {"value": "13812345678"})["results"] == []
    assert check(shop)[0]
