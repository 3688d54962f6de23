"""Times sealing, verifying, reading and exporting a long log: `python -m tests.tenants.audit.benchmark [ENTRIES]`."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import msgspec
import psutil
import urllib3

from tests import stack
from tests.in_process import set_up_django


def timed(label, work, times=1):
    seconds, cpu = [], time.process_time()
    for _ in range(times):
        began = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - began)
    cpu = (time.process_time() - cpu) / times
    print(f"{label:<42}{statistics.median(seconds) * 1000:>10,.1f} ms{cpu * 1000:>10,.1f} ms of CPU here", flush=True)
    return result


def fill(cast, count):
    from reins.core.db.fields import new_id
    from reins.core.db.scope import rows
    from tenants.audit.log import Draft, marks

    for start in range(0, count, 2000):
        drafts = [
            Draft(
                actor_id=cast.builder.member.pk,
                actor_name="builder",
                key_id=None,
                action=f"test.kind_{number % 20}",
                subject_type="runs.run",
                subject_id=new_id(),
                subject_name=f"refund_order@1 in run {number}",
                details={
                    "message": "Please refund my order. " * 8,
                    "arguments": {"order": f"A-{number}", "amount": 2.5},
                },
                marks=marks(cast.tenant.pk, [f"A-{number}"]),
            )
            for number in range(start, min(count, start + 2000))
        ]
        with cast.scope():
            rows("SELECT reins_record(%s)", [msgspec.json.encode(drafts).decode()])


def measure(home, count):
    from django.core.management import call_command
    from django.test.utils import setup_test_environment

    from tenants.audit.tasks import seal_entries
    from tenants.audit.verify import verify
    from tests.cast import Cast

    setup_test_environment()
    call_command("migrate", verbosity=0)
    cast = Cast()
    auditor = cast.auditor
    fill(cast, count)
    timed(f"Seal {count:,}", seal_entries)
    report = timed("Verify", lambda: verify(cast.tenant))
    assert (report.checked > count, report.faults) == (True, [])
    timed("The sealer, idle", seal_entries, 50)
    filters = (
        "action=test.kind_3",
        "only=denials",
        "only=self_decided",
        f"actor={auditor.member.pk}",
        "subject=absent",
    )
    for query in ("", *filters):
        timed(f"List page {query[:20]}", lambda query=query: auditor.browser.get(f"/audit?{query}"), 7)
    found = timed("Search by value", lambda: auditor.post("/audit-entries/search", {"value": "A-77"}), 7)
    assert len(found["results"]) == 1
    return auditor.key


def export(reins, key, kind):
    processes = psutil.Process(reins.pid).children(recursive=True)
    web = [process for process in processes if "web" in process.cmdline()]
    web += [child for process in web for child in process.children(recursive=True)]
    url, memory, size = f"{reins.url}/api/v1/audit-entries/export?type={kind}", [], 0
    response = urllib3.request("GET", url, headers={"Authorization": f"Bearer {key}"}, preload_content=False)
    for chunk in response.stream(1_000_000):
        size += len(chunk)
        memory.append(sum(process.memory_info().rss for process in web))
    print(f"  {size / 1e6:.0f} MB, while the web server grew by {(max(memory) - memory[0]) / 1e6:.0f} MB")


def main(count=200_000):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        set_up_django(home, {})
        from django.db import connection

        with stack.services(home):
            key = measure(home, int(count))
            connection.close()
            connection.close_pool()
        with stack.reins_up(home, "--no-demo") as reins:
            for kind in ("csv", "jsonl"):
                timed(f"Export as {kind}", lambda kind=kind: export(reins, key, kind))


if __name__ == "__main__":
    main(*sys.argv[1:])
