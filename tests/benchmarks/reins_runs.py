"""Reins with one worker process and everything on: policies, permissions, budgets, masking, encryption and audit."""

import time
from concurrent.futures import ThreadPoolExecutor

import urllib3

from agents.models import Agent
from runs.actions import start_run
from runs.models import Run
from tests.benchmarks import reference
from tests.cast import Cast


class Reins:
    def __init__(self, server_url, api_url, *, stream):
        self.cast = cast = Cast()
        self.api_url = api_url
        applied = cast.owner.apply(*reference.documents(server_url, stream=stream))
        cast.operator.post(f"/tool-versions/{applied['lookup_order']['version_id']}/approve")
        cast.builder.post(f"/versions/{applied['reference']['version_id']}/deploy", {"environment": "test"})
        self.actor = cast.builder.actor
        with cast.scope():
            self.agent = Agent.objects.get()
        self.pool = urllib3.PoolManager(maxsize=4, retries=urllib3.Retry(20, allowed_methods=None))

    def in_process(self, count):
        self._wait(
            [start_run(self.agent, "test", {"message": reference.MESSAGE}, actor=self.actor).pk for _ in range(count)]
        )

    def through_api(self, count):
        body = {"agent": "reference", "environment": "test", "input": {"message": reference.MESSAGE}}
        headers = {"Authorization": f"Bearer {self.cast.builder.key}"}

        def post(_):
            return self.pool.request("POST", f"{self.api_url}/api/v1/runs", json=body, headers=headers).json()["id"]

        with ThreadPoolExecutor(4) as clients:
            self._wait(list(clients.map(post, range(count))))

    def _wait(self, ids):
        runs = Run.objects.filter(pk__gte=min(ids))
        while True:
            with self.cast.scope():
                if not runs.filter(finished_at=None).exists():
                    assert not runs.exclude(status="SUCCEEDED", tokens=1000).exists(), runs.values("status", "error")[
                        :3
                    ]
                    return
            time.sleep(0.02)
