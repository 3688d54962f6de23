"""Workers are killed and frozen, PostgreSQL crashes and Valkey forgets everything, while 500 runs each make a write."""

import os
import signal
import subprocess
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import redis
import urllib3

from reins.core.documents import dump_yaml
from reins.site.home import Home
from tests import stack
from tests.chaos.test_real_processes import Client
from tests.desk import ORDER, agent_document, lookup_document, model_document, refund_document
from tests.runs.test_flows import flow, group, look_up, refund
from tests.servers import ModelServer, Service, say

RUNS = 500
LEASE = 2
PATIENCE = 240


def insist(client, method, path, headers=None, **options):
    """As an integration would: again after a server's error or a limit, but the web process must always answer."""

    def attempt():
        response = urllib3.request(
            method, client.url + path, headers=client.headers | (headers or {}), timeout=60, retries=False, **options
        )
        return response.status < 500 and response.status != 429 and [response]

    return stack.eventually(attempt, PATIENCE)[0]


def listed(client, path):
    while path:
        page = insist(client, "GET", path).json()
        yield from page["results"]
        path = page["next"] and page["next"].removeprefix(client.url)


def deploy(owner, operator, model, shop):
    """An even order is refunded under an idempotency key, and an odd one without."""
    arguments = {"order_id": "{{ input.message }}", "amount": 5}
    nodes = flow(
        gather=group(order=look_up(), reason={"type": "llm"}) | {"next": "route"},
        route={"type": "branch", "cases": [{"when": "input.message|int is even", "next": "keyed"}], "else": "plain"},
        keyed=refund(tool="keyed_refund", arguments=arguments, next="answer"),
        plain=refund(arguments=arguments, next="answer"),
        answer={"type": "llm"},
    )
    keyed = refund_document(shop.url, name="keyed_refund", idempotency={"header": "Key"})
    documents = [model_document(model.url), lookup_document(shop.url), refund_document(shop.url), keyed]
    applied = owner.call("POST", "/apply", body=dump_yaml([*documents, agent_document(**nodes)]))["applied"]
    for each in applied:
        if each["kind"] == "Tool":
            operator.call("POST", f"/tool-versions/{each['version_id']}/approve")
    owner.call("POST", f"/versions/{applied[-1]['version_id']}/deploy", json={"environment": "dev"})


@contextmanager
def second_worker(reins):
    env = stack.environment(reins.home, reins.env)
    with subprocess.Popen([*stack.REINS, "worker"], env=env, stderr=subprocess.DEVNULL) as worker:
        try:
            yield worker
        finally:
            worker.kill()


def pid(reins, name):
    return int(next((reins.home / "run").glob(f"{name}*.pid")).read_text())


def mischief(reins, other_worker):
    """By the number of the write in whose middle each strikes."""

    def freeze():
        other_worker.send_signal(signal.SIGSTOP)
        threading.Timer(3 * LEASE, other_worker.send_signal, [signal.SIGCONT]).start()

    def flush():
        with redis.Redis.from_url(Home(Path(reins.home), stack.environment(reins.home)).redis_url) as valkey:
            valkey.flushall()

    return {
        30: lambda: os.kill(pid(reins, "worker"), signal.SIGKILL),
        130: freeze,
        220: lambda: os.kill(pid(reins, "postgres"), signal.SIGQUIT),  # no checkpoint, so it must recover
        300: flush,
        380: other_worker.kill,
    }


def test_no_run_is_lost_or_stuck_and_no_write_is_repeated(tmp_path):
    writes, lock = [], threading.Lock()

    def serve(request):
        if request.method == "POST":
            with lock:
                writes.append(request)
                strikes.pop(len(writes), lambda: None)()
        time.sleep(0.15)  # so that each strike finds calls in flight
        return ORDER

    def submit(number):
        body = {"agent": "support", "environment": "dev", "input": {"message": str(number)}}
        response = insist(owner, "POST", "/runs", {"Idempotency-Key": str(number)}, json=body)
        assert response.status == 202, response.data
        return response.json()["id"]

    def approve(approval):
        body = {"approval_id": approval["id"], "hash": approval["hash"]}
        assert insist(operator, "POST", f"/runs/{approval['run_id']}/approve", json=body).status in (200, 409)

    def at_rest():
        if pending := insist(operator, "GET", "/approvals?status=pending").json()["results"]:
            list(approving.map(approve, pending))
            return None
        time.sleep(0.5)
        runs = list(listed(owner, "/runs?limit=200")) if all(each.done() for each in submitted) else []
        return all(run["finished_at"] or run["error"] for run in runs) and {run["id"]: run for run in runs}

    env = {"REINS_EGRESS_ALLOW": "127.0.0.1", "REINS_LEASE_SECONDS": str(LEASE)}
    with (
        stack.reins_up(tmp_path, "--no-demo", env=env) as reins,
        second_worker(reins) as other_worker,
        ModelServer(say("Done.")) as model,
        Service(serve) as shop,
        ThreadPoolExecutor(2) as submitting,
        ThreadPoolExecutor(3) as approving,
    ):
        owner, operator = Client(reins, "owner"), Client(reins, "operator")
        deploy(owner, operator, model, shop)
        strikes, before = (
            mischief(reins, other_worker),
            {name: pid(reins, name) for name in ("web", "scheduler", "postgres")},
        )
        submitted = [submitting.submit(submit, number) for number in range(RUNS)]
        runs = stack.eventually(at_rest, PATIENCE)
        restarted = [name for name, old in before.items() if pid(reins, name) != old]

    assert (strikes, restarted, len(runs)) == ({}, ["postgres"], RUNS)
    keys = defaultdict(list)
    for write in writes:
        keys[int(write.json["order_id"])].append(write.headers["Key"])
    for number, started in enumerate(submitted):
        run, made = runs[started.result()], keys[number] if number % 2 else set(keys[number])
        if run["status"] == "SUCCEEDED":
            assert len(made) == 1, run
        else:
            assert (run["status"], run["error"][:15], number % 2) == ("WAITING_USER", "Outcome unknown", 1), run
            assert len(made) <= 1, run
    print(Counter(run["status"] for run in runs.values()), len(writes), "writes sent")
