import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from uuid import UUID

from reins.core import valkey
from reins.core.db.scope import rows
from runs.batches.models import Background
from runs.engine import store
from runs.engine.lanes import Shares
from runs.engine.waking import QUEUES
from runs.models import Run
from tests import stack
from tests.desk import ORDER, agent_document
from tests.runs.test_flows import flow, look_up
from tests.runs.test_rehearsals import finish
from tests.servers import say
from tests.tenants.support.staff import Staff


def claim(shop, run):
    return store.claim(shop.tenant.pk, UUID(run["id"]))


def offered(shop):
    return [str(run_id) for run_id, _ in store.offer_seats(shop.tenant.pk)]


def limit(desk, most, by=None, expect=200):
    path = f"/agents/{desk.applied['support']['id']}/concurrency"
    (by or desk.cast.builder).call("PUT", path, {"runs_at_once": most}, expect=expect)


@contextmanager
def process(*arguments):
    child = subprocess.Popen([*stack.REINS, *arguments])
    try:
        yield child
    finally:
        child.kill()
        child.wait()


def test_an_agents_limit_is_exact_and_a_crash_gives_its_seat_back(open_desk, shop):
    desk = open_desk(say("Hi."))
    limit(desk, 3, shop.operator, expect=403)
    limit(desk, 3)
    runs = [desk.submit() for _ in range(9)]
    with ThreadPoolExecutor(9) as workers:
        held = [each for each in workers.map(lambda run: claim(shop, run), runs) if each]
    assert (len(held), offered(shop)) == (3, [])
    assert (
        "3 working, 6 waiting" in shop.builder.browser.get(f"/agents/{desk.applied['support']['id']}/concurrency").text
    )

    with shop.scope():
        Run.objects.filter(pk=held[0].id).update(lease_until="2020-01-01T00:00Z")
    [lucky] = offered(shop)
    assert (offered(shop), claim(shop, desk.submit())) == ([], None)
    assert desk.drive({"id": lucky})["status"] == "SUCCEEDED"

    limit(desk, 1)
    waiting = desk.submit()
    assert desk.drive(waiting)["status"] == "QUEUED"
    shop.builder.post(f"/runs/{waiting['id']}/cancel")
    assert desk.drive(waiting)["finished_at"]


def test_an_operator_limits_a_tenant_and_batch_runs_wait_behind_the_others(open_desk, shop):
    desk = open_desk(say("Hi."))
    staff = Staff()
    staff.post("batches_capacity_add", applies_to=shop.tenant.pk, runs_at_once=1, is_key="on")
    queued = valkey.client().llen(QUEUES["key"])
    first, background, later = (desk.submit() for _ in range(3))
    assert valkey.client().llen(QUEUES["key"]) == queued + 3
    with shop.scope():
        Background.objects.create(run_id=background["id"])
    assert [bool(claim(shop, run)) for run in (first, background, later)] == [True, False, False]
    staff.post("batches_capacity_change", shop.tenant.pk, runs_at_once=2)
    assert offered(shop) == [later["id"]]
    queued = valkey.client().llen(QUEUES["batch"])
    desk.drive(later)
    assert valkey.client().llen(QUEUES["batch"]) == queued + 1


def test_a_called_agent_keeps_its_callers_lane_and_needs_no_second_seat(open_desk, shop):
    desk = open_desk(say("Hi."))
    Staff().post("batches_capacity_add", applies_to=shop.tenant.pk, runs_at_once=1)
    boss = shop.owner.apply(agent_document(name="boss", **flow(hand={"type": "agent", "agent": "support"})))["boss"]
    shop.owner.post(f"/versions/{boss['version_id']}/deploy", {"environment": "dev"})
    run = desk.submit(agent="boss")
    with shop.scope():
        Background.objects.create(run_id=run["id"])
    queued = valkey.client().llen(QUEUES["interactive"])
    finish(desk)
    assert (desk.get(run)["status"], valkey.client().llen(QUEUES["interactive"])) == ("SUCCEEDED", queued)
    with shop.scope():
        assert rows("SELECT * FROM batches_seat") == []


def test_threads_are_kept_for_interactive_work_and_key_tenants():
    shares, taken = Shares(), dict.fromkeys(("batch", "interactive", "key"), 0)
    for lane in taken:
        while shares.has_room(lane):
            shares.take(lane)
            taken[lane] += 1
    assert taken == {"batch": 32, "interactive": 80, "key": 16}


def test_a_worker_keeps_threads_from_batch_runs_and_hands_its_runs_on_when_told_to_stop(open_desk, shop, monkeypatch):
    gate = threading.Event()
    nodes = flow(first=look_up("{{ input.message }}", next="second", timeout_s=120), second=look_up("after"))
    desk = open_desk(service=lambda request: (request.path != "/orders/slow" or gate.wait(120)) and ORDER, agent=nodes)
    desk.callback(gate.set)
    with shop.scope():
        background = [desk.submit("slow") for _ in range(2)]
        Background.objects.bulk_create(Background(run_id=run["id"]) for run in background)
        valkey.client().delete(*QUEUES.values())
    with process("worker", "--threads", "4") as worker:
        stack.eventually(lambda: desk.service.requests)
        desk.wait(desk.submit("quick"), "SUCCEEDED")
        assert [desk.get(run)["status"] for run in background] == ["WAITING_TOOL", "QUEUED"]
        worker.terminate()
        threading.Timer(1, gate.set).start()
        assert worker.wait(60) == 0
    parked = desk.row(background[0])
    assert (parked.lease_until, parked.finished_at, len(desk.service.requests)) == (None, None, 3)
    with shop.scope():
        assert rows("SELECT wake_at <= now() FROM runs_run WHERE id = %s", [parked.pk]) == [(True,)]
    assert desk.drive(background[0])["status"] == "SUCCEEDED"
    assert [request.path for request in desk.service.requests[3:]] == ["/orders/after"]
