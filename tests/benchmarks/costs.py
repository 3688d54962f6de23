"""Times the cost pages over a long ledger: python -m tests.benchmarks.costs [LINES]"""

import io
import sys
import tempfile
import time
from pathlib import Path

from tests import stack
from tests.in_process import set_up_django

# 30 days, 20 agents with 5 nodes each, 3 models and 5,000 users, each of whom keeps to one agent.
FILL = """
INSERT INTO budgets_line (
    id, tenant_id, created_at, day, kind, subject, project, agent_id, agent, version_id, version, node, environment,
    attempt, "user", user_key, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens,
    stored_bytes, cost_usd, price_version, estimated)
SELECT lpad(to_hex(n), 32, '0')::uuid, reins_tenant(), now(), current_date - n / 5000 %% 30, 'model',
    'model-' || n %% 3, '', md5('a' || n %% 20)::uuid, 'agent-' || n %% 20, md5('v' || n %% 20)::uuid,
    'agent-' || n %% 20 || '@1', 'step-' || n / 20 %% 5, 'prod', 1, 'Person ' || n %% 5000, (n %% 5000)::text, 900, 100,
    0, 0, 0, 0, (1 + n %% 20) * (1 + n / 20 %% 5) * (4 + n / 5000 %% 30 %% 7) / 1e6, '', false
FROM generate_series(1, %s) n;
INSERT INTO budgets_tally (tenant_id, day, project, agent_id, agent, version_id, version, node, kind, subject,
    calls, tokens, cost_usd, estimated_usd, saved_usd)
SELECT tenant_id, day, project, agent_id, agent, version_id, version, node, kind, subject,
    count(*), sum(input_tokens + output_tokens), sum(cost_usd), 0, 0
FROM budgets_line GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10;
INSERT INTO budgets_usertally (tenant_id, day, agent, user_key, "user", calls, tokens, cost_usd)
SELECT tenant_id, day, agent, user_key, "user", count(*), sum(input_tokens + output_tokens), sum(cost_usd)
FROM budgets_line GROUP BY 1, 2, 3, 4, 5;
SELECT 1
"""


def measure(lines):
    from django.core.management import call_command
    from django.db import connection
    from django.test.utils import setup_test_environment

    from tests.cast import Cast

    setup_test_environment()
    call_command("migrate", stdout=io.StringIO())
    shop = Cast()
    with shop.scope(), connection.cursor() as cursor:
        cursor.execute(FILL, [lines])
    for path in ("/costs", "/costs?agent=agent-3", "/costs/budgets", "/api/v1/costs", "/api/v1/ledger"):
        client = shop.owner.client if path.startswith("/api") else shop.owner.browser
        times = []
        for _ in range(5):
            began = time.perf_counter()
            assert client.get(path).status_code == 200
            times.append(time.perf_counter() - began)
        print(f"{path:24}{sorted(times)[2] * 1000:6.0f} ms")
    connection.close()
    connection.close_pool()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        set_up_django(Path(folder), {})
        with stack.services(folder):
            measure(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
