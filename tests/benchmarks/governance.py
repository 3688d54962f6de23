"""How soon a kill switch aborts a call, and how the calls list reads a long history.

Run with `pytest -s tests/benchmarks/governance.py`. `RUNS` sets the history's length.
"""

import os
import threading
import time

import psycopg
from django.conf import settings

from tests.desk import LOOK_UP, ORDER
from tests.servers import say
from tests.tools.registry.test_switches import seconds_to_abort

RUNS = int(os.environ.get("RUNS", "1000000"))
COPIES = """
    SET CONSTRAINTS ALL IMMEDIATE;
    CREATE TEMP TABLE copies AS
    SELECT (lpad(to_hex((extract(epoch FROM now()) * 1000)::bigint - 60000 - ({runs} - n) * 500::bigint), 12, '0')
            || substr(md5(n::text), 1, 20))::uuid AS id FROM generate_series(1, {runs}) n;
    INSERT INTO runs_run ({columns}, id) SELECT {columns}, c.id FROM runs_run r, copies c WHERE r.id = '{run}';
    INSERT INTO runs_event (tenant_id, run_id, seq, type, at, data, digest)
    SELECT tenant_id, c.id, seq, type, at, data, digest FROM copies c, runs_event
    WHERE run_id = '{run}' AND type IN ('tool.requested', 'tool.completed');
    ANALYZE runs_run, runs_event;
"""


def test_abort(shop, open_desk):
    released = threading.Event()
    desk = open_desk(*[LOOK_UP] * 10, service=lambda _: released.wait(120) and ORDER, lookup={"timeout_s": 600})
    times = [seconds_to_abort(shop, desk, *switch)[1] for switch in [("tenant", ""), ("agent", "support")] * 5]
    released.set()
    print(f"\nAborted and recorded after {min(times):.2f} to {max(times):.2f} s")


def test_history(shop, open_desk):
    from runs.models import Run

    desk = open_desk(LOOK_UP, say("Done"))
    run = desk.run()
    columns = ", ".join(f'"{field.column}"' for field in Run._meta.concrete_fields if not field.primary_key)
    with psycopg.connect(settings.DATABASE_OWNER_URL) as owner:
        owner.execute(COPIES.format(runs=RUNS, columns=columns, run=run["id"]))
    for path in ("tool-calls", "tool-calls?tool=lookup_order", "tool-calls?status=unknown", "tool-versions"):
        shop.viewer.get(f"/{path}")
        began = time.perf_counter()
        shop.viewer.get(f"/{path}")
        print(f"\n{path} over {RUNS:,} runs: {(time.perf_counter() - began) * 1000:.0f} ms")
