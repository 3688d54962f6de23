"""A deployed support agent, with a model and a shop that the test controls."""

from contextlib import ExitStack
from uuid import UUID

from runs.engine.driver import drive
from runs.models import Event, Run
from tests.servers import ModelServer, Service, call
from tests.stack import eventually

ORDER = {"status": "shipped", "total": 80}
REFUND = {"order_id": "A-1042", "amount": 25}
LOOK_UP = call(("lookup_order", {"order_id": "A-1042"}))
ASK_REFUND = call(("refund_order", REFUND))


def model_document(url, **changes):
    price = {"input": 1, "output": 4}
    return {"kind": "Model", "name": "default", "base_url": url, "model": "m", "price": price} | changes


def lookup_document(url="http://127.0.0.1:9", **changes):
    return {
        "kind": "Tool",
        "name": "lookup_order",
        "description": "Returns an order.",
        "effect": "read",
        "http": {"method": "GET", "url": url + "/orders/{order_id}"},
        "input": {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]},
    } | changes


def refund_document(url="http://127.0.0.1:9", **changes):
    properties = {"order_id": {"type": "string"}, "amount": {"type": "number", "maximum": 500}}
    return {
        "kind": "Tool",
        "name": "refund_order",
        "description": "Refunds an order.",
        "effect": "write",
        "http": {"method": "POST", "url": f"{url}/refunds"},
        "input": {"type": "object", "properties": properties, "required": ["order_id", "amount"]},
    } | changes


def agent_document(**changes):
    simple = {} if "flow" in changes else {"prompt": "You help customers.", "tools": ["lookup_order", "refund_order"]}
    return {"kind": "Agent", "name": "support", "model": "default"} | simple | changes


class Desk(ExitStack):
    """The builder starts runs and the operator decides. `model`, `lookup`, `refund` and `agent` change a document."""

    def __init__(self, cast, *turns, service=None, model=None, lookup=None, refund=None, agent=None):
        super().__init__()
        self.cast = cast
        self.model = self.enter_context(ModelServer(*turns))
        self.service = self.enter_context(Service(service or (lambda request: ORDER)))
        self.applied = cast.owner.apply(
            model_document(self.model.url, **model or {}),
            lookup_document(self.service.url, **lookup or {}),
            refund_document(self.service.url, **refund or {}),
            agent_document(**agent or {}),
        )
        for tool in ("lookup_order", "refund_order"):
            cast.operator.post(f"/tool-versions/{self.applied[tool]['version_id']}/approve")
        cast.owner.post(f"/versions/{self.applied['support']['version_id']}/deploy", {"environment": "dev"})

    @property
    def writes(self):
        return [request for request in self.service.requests if request.method != "GET"]

    @property
    def told(self):
        """The last message that the model was sent."""
        return self.model.requests[-1].json["messages"][-1]["content"]

    def submit(self, message="Hello", *, by=None, headers=None, expect=202, **changes):
        body = {"agent": "support", "environment": "dev", "input": {"message": message}} | changes
        return (by or self.cast.builder).post("/runs", body, expect=expect, headers=headers)

    def get(self, run, by=None):
        return (by or self.cast.builder).get(f"/runs/{run['id']}")

    def drive(self, run, by=None):
        """Do a worker's job in this thread."""
        drive(self.cast.tenant.pk, UUID(run["id"]))
        return self.get(run, by)

    def run(self, message="Hello", *, by=None, **changes):
        return self.drive(self.submit(message, by=by, **changes), by)

    def wait(self, run, *statuses, seconds=20):
        """For a real worker."""
        return eventually(lambda: (now := self.get(run))["status"] in statuses and now, seconds)

    def decide(self, run, verb="approve", *, index=0, by=None, expect=200, **changes):
        approval = self.get(run, self.cast.owner)["approvals"][index]
        body = {"approval_id": approval["id"], "hash": approval["hash"]} | changes
        return (by or self.cast.operator).post(f"/runs/{run['id']}/{verb}", body, expect=expect)

    def row(self, run):
        with self.cast.scope():
            return Run.objects.get(pk=run["id"])

    def events(self, run):
        with self.cast.scope():
            return list(Event.objects.filter(run=run["id"]).order_by("seq"))

    def types(self, run):
        return [event.type for event in self.events(run)]
