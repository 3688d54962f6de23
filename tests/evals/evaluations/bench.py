"""An agent with a gate, and the scheduler's and the worker's jobs done in the test's own thread."""

from uuid import UUID

from agents.actions import activate
from agents.models import AgentVersion
from evals.evaluations import progress
from evals.evaluations.models import Trial
from evals.evaluations.scoring import score_trial
from evals.evaluations.verdicts import passed_for
from runs.engine.driver import drive
from tests.desk import ASK_REFUND, LOOK_UP, agent_document
from tests.servers import say

PROMPT = "You help the customers of a small shop with their orders."
WHERE = {
    "name": "where",
    "input": {"message": "Where is order A-1042?"},
    "expect": {"contains": ["shipped"], "tools": [{"name": "lookup_order", "arguments": {"order_id": "A-1042"}}]},
}
HELLO = {"name": "hello", "input": {"message": "Hello"}, "expect": {"tools": []}}


def clerk(request):
    """Does as it is asked, unless its prompt says that it is lazy."""
    messages = request.json["messages"]
    last = messages[-1]
    if last["role"] == "tool":
        return say(f"It is {last['content']}")
    if "lazy" in messages[0]["content"]:
        return say("No idea.")
    if last["content"].startswith(("Where", "Refund")):
        return LOOK_UP if last["content"].startswith("Where") else ASK_REFUND
    return say(messages[0]["content"] if last["content"] == "Recite" else "Hello. Mail ann.lee@example.com.")


class Bench:
    def __init__(self, desk, *cases, **gate):
        self.desk, self.cast = desk, desk.cast
        self.cases(*cases)
        self.gate(**gate)
        self.version = self.save(PROMPT)

    def cases(self, *cases):
        self.cast.owner.apply({"kind": "Dataset", "name": "cases", "cases": list(cases)})

    def gate(self, **changes):
        self.cast.owner.apply({"kind": "Gate", "name": "gate", "agent": "support", "datasets": ["cases"]} | changes)

    def save(self, prompt):
        return self.cast.builder.apply(agent_document(prompt=prompt, tools=["lookup_order", "refund_order"]))[
            "support"
        ]["version_id"]

    def go_live(self, version):
        with self.cast.scope():
            activate(AgentVersion.objects.get(pk=version), "prod", self.cast.system)

    def start(self, version=None):
        return self.cast.builder.post(f"/versions/{version or self.version}/evaluate", expect=202)

    def get(self, evaluation):
        return self.cast.builder.get(f"/evaluations/{evaluation['id']}")

    def tick(self, evaluation):
        return progress.advance(self.cast.tenant.pk, UUID(evaluation["id"]))

    def work(self, evaluation):
        with self.cast.scope():
            runs = list(
                Trial.objects.filter(evaluation=evaluation["id"], state="running").values_list("run", flat=True)
            )
        for run in runs:
            drive(self.cast.tenant.pk, run)

    def finish(self, evaluation):
        for _ in range(30):
            for trial in self.tick(evaluation):
                score_trial(self.cast.tenant.pk, trial)
            self.work(evaluation)
            if (now := self.get(evaluation))["status"] != "running":
                return now
        raise AssertionError(now)

    def evaluate(self, version=None):
        return self.finish(self.start(version))

    def results(self, evaluation, only="", by=None):
        found = (by or self.cast.builder).get(f"/evaluations/{evaluation['id']}/cases?only={only}")["results"]
        return {case["name"]: case for case in found}

    def page(self, evaluation, rest="", by=None):
        response = (by or self.cast.builder).browser.get(f"/evaluations/{evaluation['id']}{rest}")
        assert response.status_code == 200
        return response.content.decode()

    def counting(self, version=None):
        with self.cast.scope():
            found = passed_for(AgentVersion.objects.get(pk=version or self.version))
            return found and str(found.pk)
