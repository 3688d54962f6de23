"""`python -m tests.benchmarks.flows`: parallel calls, a long tool loop, a long list, and runs that wait for people."""

import io
import random
import statistics
import string
import tempfile
import time
from pathlib import Path

from django.core.management import call_command
from django.test.utils import setup_test_environment

from tests import stack
from tests.in_process import set_up_django

WAITING = 10_000


def seconds(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def drive_timed(desk):
    run = desk.submit()
    took = seconds(lambda: desk.drive(run))
    assert desk.get(run)["status"] == "SUCCEEDED"
    return run, took


def parallel_calls(open_desk):
    from tests.runs.test_flows import flow, group, look_up

    agent = flow(all=group(**{name: look_up(name) for name in "abc"}))
    with open_desk(service=lambda request: time.sleep(1) or {}, agent=agent) as desk:
        print(f"three parallel 1 s tools: {statistics.median(drive_timed(desk)[1] for _ in range(3)):.2f} s")


def long_loop(open_desk):
    from reins.core.db.scope import rows
    from tests.servers import call, say

    def model(request):
        turn = sum(message["role"] == "tool" for message in request.json["messages"])
        return call(("lookup_order", {"order_id": f"A-{turn}"})) if turn < 50 else say("Done.")

    def result(request):
        return {"text": "".join(random.choices(string.ascii_lowercase + "     ", k=1012))}

    with open_desk(model, service=result, agent={"max_turns": 60, "budget": {"run_usd": 10}}) as desk:
        drive_timed(desk)
        run, _ = drive_timed(desk)
        times = [event.at.timestamp() for event in desk.events(run) if event.type == "model.requested"]
        with desk.cast.scope():
            sql = "SELECT sum(pg_column_size(t.*)) FROM {} t WHERE run_id = %s"
            stored = sum(rows(sql.format(table), [run["id"]])[0][0] for table in ("runs_event", "runs_original"))
    first, last = (times[10] - times[0]) * 100, (times[50] - times[40]) * 100
    print(f"50 turns, 1 KB results: {stored / 1000:.0f} KB; {first:.1f} ms a turn at first, {last:.1f} ms at last")


def long_list(open_desk):
    from tests.runs.test_flows import flow, look_up

    for count in (100, 1000):
        each = {"type": "for_each", "items": list(range(count)), "nodes": {"one": look_up("A-{{ item }}")}}
        with open_desk(agent=flow(each=each)) as desk:
            print(f"for_each of {count} calls: {drive_timed(desk)[1] * 1000 / count:.1f} ms an item")


def waiting_runs(open_desk):
    from runs.actions import find_agent, start_run
    from runs.engine.driver import drive
    from runs.models import Run
    from tests.runs.test_flows import flow

    with open_desk(agent=flow(ask={"type": "approval", "message": "Go on?"})) as desk:
        cast, actor = desk.cast, desk.cast.builder.actor
        with cast.scope():
            agent = find_agent("support", actor)
        for _ in range(WAITING):
            drive(cast.tenant.pk, start_run(agent, "dev", {"message": "Hi"}, actor=actor).pk)
        with cast.scope():
            parked = Run.objects.filter(status="WAITING_USER", lease_until=None, wake_at=None).count()
        print(f"{parked} of {WAITING} runs wait for approval with no lease and no wake time")


def main():
    with tempfile.TemporaryDirectory() as home:
        set_up_django(Path(home), {"REINS_EGRESS_ALLOW": "127.0.0.1"})
        setup_test_environment()
        with stack.services(home):
            call_command("migrate", stdout=io.StringIO())
            from tests.cast import Cast
            from tests.desk import Desk

            for measure in (parallel_calls, long_loop, long_list, waiting_runs):
                measure(lambda *turns, **options: Desk(Cast(), *turns, **options))


if __name__ == "__main__":
    main()
