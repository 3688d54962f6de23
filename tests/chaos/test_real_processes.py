"""Against `reins up`, through HTTP alone."""

import json
import os
import signal
import threading
from contextlib import contextmanager

import pytest
import urllib3

from reins.core.documents import dump_yaml
from tests import stack
from tests.desk import ASK_REFUND, LOOK_UP, ORDER, agent_document, lookup_document, model_document, refund_document
from tests.servers import HANG_UP, ModelServer, Service, event_stream, say

PHONE = "13912345678"


class Client:
    def __init__(self, reins, role):
        key = reins.reins("add_member", "acme", f"{role}@acme.example", role, "--api-key").split()[-1]
        self.url, self.headers = f"{reins.url}/api/v1", {"Authorization": f"Bearer {key}"}

    def call(self, method, path, **options):
        response = urllib3.request(method, self.url + path, headers=self.headers, timeout=30, **options)
        assert response.status < 300, response.data
        return response.json()

    def wait(self, run, status):
        return stack.eventually(lambda: (now := self.call("GET", f"/runs/{run}"))["status"] == status and now)

    def events(self, run, after=None):
        """Connects at once, and then yields (id, type, data)."""
        headers = self.headers | {"Accept": "text/event-stream"} | ({"Last-Event-ID": str(after)} if after else {})
        response = urllib3.request(
            "GET", f"{self.url}/runs/{run}/events", headers=headers, preload_content=False, timeout=30
        )
        assert response.headers["Content-Type"] == "text/event-stream"

        def parse():
            fields = {}
            for line in response:
                if name := line.partition(b":")[0].strip().decode():
                    fields[name] = line.partition(b": ")[2].strip().decode()
                elif fields:
                    yield fields.get("id") and int(fields["id"]), fields["event"], json.loads(fields["data"])
                    fields = {}

        return parse()


class Acme:
    def __init__(self, reins):
        self.reins = reins
        self.owner, self.operator = Client(reins, "owner"), Client(reins, "operator")

    @contextmanager
    def run(self, *turns, service=lambda request: ORDER, **refund):
        with ModelServer(*turns) as model, Service(service) as self.service:
            tools = lookup_document(self.service.url), refund_document(self.service.url, **refund)
            text = dump_yaml([model_document(model.url), *tools, agent_document()])
            *_, lookup, refund, agent = self.owner.call("POST", "/apply", body=text)["applied"]
            for tool in (lookup, refund):
                self.operator.call("POST", f"/tool-versions/{tool['version_id']}/approve")
            self.owner.call("POST", f"/versions/{agent['version_id']}/deploy", json={"environment": "dev"})
            body = {"agent": "support", "environment": "dev", "input": {"message": f"Call me on {PHONE}"}}
            yield self.owner.call("POST", "/runs", json=body)["id"]

    def approve(self, run):
        [approval] = self.owner.wait(run, "WAITING_USER")["approvals"]
        self.operator.call(
            "POST", f"/runs/{run}/approve", json={"approval_id": approval["id"], "hash": approval["hash"]}
        )

    def kill_worker(self):
        [pid_file] = (self.reins.home / "run").glob("worker*.pid")
        os.kill(int(pid_file.read_text()), signal.SIGKILL)


@pytest.fixture(scope="module")
def acme(tmp_path_factory):
    env = {"REINS_EGRESS_ALLOW": "127.0.0.1", "REINS_LEASE_SECONDS": "3"}
    with stack.reins_up(tmp_path_factory.mktemp("home"), "--no-demo", env=env) as reins:
        yield Acme(reins)


def chunk(text):
    return {"choices": [{"index": 0, "delta": {"content": text}}]}


def test_the_stream_follows_a_run_and_resumes_where_a_reader_left_off(acme):
    with acme.run(ASK_REFUND, say(f"Done, {PHONE}.")) as run:
        live = acme.owner.events(run)
        acme.approve(run)
        stored = [event for event in live if event[0]]
    assert [event[0] for event in stored] == list(range(1, len(stored) + 1))
    assert (stored[0][1], stored[-1][1]) == ("run.started", "run.succeeded")
    assert stored[-1][2]["output"] == {"message": f"Done, {PHONE}."}
    assert list(acme.owner.events(run, after=4)) == stored[4:]
    assert list(acme.owner.events(run, after=len(stored))) == []
    assert PHONE not in json.dumps(list(acme.operator.events(run)))


def test_deltas_go_only_to_the_requester_and_are_withdrawn_on_a_retry(acme):
    listening, heard = threading.Event(), threading.Event()

    def broken(request):
        def pieces():
            listening.wait(30)
            yield chunk("Half an ")
            heard.wait(30)
            yield HANG_UP

        answer = event_stream()
        answer.body = (each if each is HANG_UP else f"data: {json.dumps(each)}\n\n".encode() for each in pieces())
        return answer

    with acme.run(broken, say("A whole answer.")) as run:
        own, other = acme.owner.events(run), acme.operator.events(run)
        assert next(own)[1] == next(other)[1] == "run.started"
        listening.set()
        assert next(event for event in own if event[1] == "delta")[::2] == (None, {"call": 2, "text": "Half an "})
        heard.set()
        assert [event[1] for event in own][:2] == ["reset", "model.failed"]
        assert all(event[0] for event in other)


@pytest.mark.parametrize(
    ("refund", "status", "sent"), [({}, "WAITING_USER", 1), ({"idempotency": {"header": "Key"}}, "SUCCEEDED", 2)]
)
def test_a_worker_killed_during_a_write_does_not_repeat_it(acme, refund, status, sent):
    def kill_once(request):
        if len(acme.service.requests) == 1:
            acme.kill_worker()
        return {}

    with acme.run(ASK_REFUND, say("Done."), service=kill_once, **refund) as run:
        acme.approve(run)
        stack.eventually(lambda: acme.service.requests)
        acme.owner.wait(run, status)
    assert len(acme.service.requests) == sent
    assert len({request.headers["Key"] for request in acme.service.requests}) == 1


def test_a_call_that_outlasts_the_lease_keeps_its_worker(acme):
    with acme.run(LOOK_UP, say("."), service=lambda request: threading.Event().wait(4.5) or ORDER) as run:
        acme.owner.wait(run, "SUCCEEDED")
    assert len(acme.service.requests) == 1


def test_a_phone_number_is_nowhere_in_plain_text_under_the_home(acme):
    with acme.run(LOOK_UP, say(f"Calling {PHONE}."), service=lambda request: {"phone": PHONE}) as run:
        assert PHONE in acme.owner.wait(run, "SUCCEEDED")["output"]["message"]
    contents = [path.read_bytes() for path in acme.reins.home.rglob("*") if path.is_file()]
    assert any(b"139****5678" in content for content in contents)
    assert not any(PHONE.encode() in content for content in contents)
