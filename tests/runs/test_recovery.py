"""Crashes, duplicates and events that land between a worker's read and its commit."""

import threading
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import psycopg
import pytest
from django.db import IntegrityError
from django.utils import timezone

from runs.engine import store
from runs.engine.driver import drive
from runs.models import Run
from tests.desk import ASK_REFUND, LOOK_UP, ORDER
from tests.servers import say

pytestmark = pytest.mark.usefixtures("instant_retries")
COMMITS = 7  # of the story below


class Crash(BaseException):
    pass


def story(request):
    """Answers by how far the conversation has come, so that asking again changes nothing."""
    results = [message for message in request.json["messages"] if message["role"] == "tool"]
    return [LOOK_UP, ASK_REFUND, say("Refunded.")][len(results)]


def expire_lease(desk, run):
    with desk.cast.scope():
        Run.objects.filter(pk=run["id"], lease_until__isnull=False).update(lease_until=timezone.now())


def finish(desk, run):
    for _ in range(5):
        try:
            now = desk.drive(run)
        except Crash:
            expire_lease(desk, run)
            continue
        if any(approval["status"] == "pending" for approval in now["approvals"]):
            desk.decide(run)
    return desk.get(run)


def at_commit(monkeypatch, number, *, before=lambda: None, after=lambda: None):
    commit, numbers = store.commit, iter(range(1000))

    def hooked(*args):
        now = next(numbers) == number
        if now:
            before()
        accepted = commit(*args)
        if now:
            after()
        return accepted

    monkeypatch.setattr(store, "commit", hooked)


def raising(error):
    def fail():
        raise error

    return fail


@pytest.mark.parametrize("deduplicates", [False, True])
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_crash_at_any_commit_never_repeats_a_write(open_desk, monkeypatch, when, deduplicates):
    desk = open_desk(story, refund={"idempotency": {"header": "Key"}} if deduplicates else {})
    held = 0
    for number in range(COMMITS + 1):
        desk.service.requests.clear()
        with monkeypatch.context() as patch:
            at_commit(patch, number, **{when: raising(Crash)})
            run = finish(desk, desk.submit())
        events = desk.events(run)
        assert [event.seq for event in events] == list(range(1, len(events) + 1))
        assert run["cost_usd"] == pytest.approx(sum(float(event.data.get("cost_usd", 0)) for event in events))
        assert desk.row(run).reserved_usd == 0
        if run["status"] == "SUCCEEDED":
            assert len({write.headers["Key"] for write in desk.writes} if deduplicates else desk.writes) == 1
        else:
            held += 1
            assert "Outcome unknown" in run["error"]
            assert len(desk.writes) <= 1
    assert held == (0 if deduplicates else 1)


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("number", [1, 5])
def test_results_survive_a_database_that_is_briefly_away(open_desk, monkeypatch, when, number):
    desk = open_desk(story)
    at_commit(monkeypatch, number, **{when: raising(psycopg.OperationalError)})
    run = finish(desk, desk.submit())
    assert (run["status"], len(desk.writes), len(desk.model.requests)) == ("SUCCEEDED", 1, 3)


def test_no_call_starts_after_a_cancel_at_any_moment(open_desk, shop, monkeypatch):
    desk = open_desk(story)
    for number in range(COMMITS):
        run, calls = desk.submit(), []

        def cancel(run=run, calls=calls):
            assert shop.builder.post(f"/runs/{run['id']}/cancel")["status"] == "CANCELLED"
            calls.append(len(desk.model.requests) + len(desk.service.requests))

        with monkeypatch.context() as patch:
            at_commit(patch, number, before=cancel)
            ended = finish(desk, run)
        assert (ended["status"], desk.types(run)[-1], desk.row(run).reserved_usd) == ("CANCELLED", "run.cancelled", 0)
        assert calls == [len(desk.model.requests) + len(desk.service.requests)]
        assert "pending" not in [approval["status"] for approval in ended["approvals"]]


def test_a_cancel_breaks_off_the_model_call(open_desk, shop):
    released = threading.Event()

    def hang(request):
        shop.builder.post(f"/runs/{run['id']}/cancel")
        released.wait()
        return say("Too late.")

    desk = open_desk(hang)
    run = desk.submit()
    desk.drive(run)
    released.set()
    assert desk.types(run)[-3:] == ["cancel.requested", "model.failed", "run.cancelled"]


def test_a_write_under_way_at_a_cancel_is_still_recorded(open_desk, shop):
    def cancel_meanwhile(request):
        shop.builder.post(f"/runs/{run['id']}/cancel")
        threading.Event().wait(0.8)  # long enough for the watcher to notice
        return {"id": "R-1"}

    desk = open_desk(ASK_REFUND, service=cancel_meanwhile)
    run = desk.submit()
    finish(desk, run)
    assert desk.types(run)[-3:] == ["cancel.requested", "tool.completed", "run.cancelled"]


def test_an_approval_that_lands_just_before_parking_is_not_lost(open_desk, monkeypatch):
    desk = open_desk(story)
    run = desk.run()
    at_commit(monkeypatch, 0, before=lambda: desk.decide(run))
    assert desk.drive(run)["status"] == "SUCCEEDED"


def test_a_worker_that_was_replaced_can_write_nothing(open_desk):
    def freeze(request):
        expire_lease(desk, run)
        drive(desk.cast.tenant.pk, UUID(run["id"]))
        return say("From the frozen worker.")

    desk = open_desk(freeze, say("From its successor."))
    run = desk.submit()
    assert desk.drive(run)["output"] == {"message": "From its successor."}
    assert desk.types(run).count("model.called") == 1


def test_repeated_messages_run_it_once(open_desk):
    desk = open_desk(LOOK_UP, say("."))
    run = desk.submit()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(drive, [desk.cast.tenant.pk] * 8, [UUID(run["id"])] * 8))
    assert (desk.get(run)["status"], len(desk.model.requests), len(desk.service.requests)) == ("SUCCEEDED", 2, 1)


def test_a_pause_lets_the_call_finish_and_starts_no_other(open_desk, shop):
    def pause(request):
        assert desk.get(run)["status"] == "WAITING_TOOL"
        shop.operator.post(f"/runs/{run['id']}/pause")
        return ORDER

    desk = open_desk(LOOK_UP, say("."), service=pause)
    run = desk.submit()
    assert (desk.drive(run)["status"], len(desk.model.requests)) == ("PAUSED", 1)
    shop.builder.post(f"/runs/{run['id']}/resume", expect=403)
    assert shop.operator.post(f"/runs/{run['id']}/resume")["status"] == "QUEUED"
    assert (desk.drive(run)["status"], len(desk.service.requests)) == ("SUCCEEDED", 1)


def test_an_ended_run_stays_ended(open_desk, shop):
    desk = open_desk(say("."))
    run = desk.run()
    for verb in ("cancel", "pause", "resume"):
        shop.operator.post(f"/runs/{run['id']}/{verb}", expect=409)
    with pytest.raises(IntegrityError, match="cannot become"), shop.scope():
        Run.objects.filter(pk=run["id"]).update(status="RUNNING")
