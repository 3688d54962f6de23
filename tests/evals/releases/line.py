"""A desk with a gate, on which a test does the workers' and the scheduler's jobs itself."""

from uuid import UUID

from evals.evaluations import progress
from evals.evaluations.scoring import score_trial
from evals.releases.models import Release
from evals.releases.watching import watch
from runs.engine.driver import drive
from runs.models import Run
from tenants.audit.models import Entry
from tests.desk import ASK_REFUND, LOOK_UP, agent_document
from tests.servers import Answer, say

DATASET = {
    "kind": "Dataset",
    "name": "basics",
    "cases": [{"input": {"message": "Hi"}, "expect": {"contains": ["Done"]}}],
}


def answer(request):
    """A `rude` version fails its evaluation. A `fragile` one passes, and fails on real messages."""
    messages = request.json["messages"]
    prompt, last = messages[0]["content"], messages[-1]
    if "rude" in prompt:
        return say("No.")
    if last["role"] == "tool" or last["content"] == "Hi":
        return say("Done.")
    if "fragile" in prompt:
        return Answer(400, {"error": {"message": "Cannot."}})
    return {"Where?": LOOK_UP, "Refund": ASK_REFUND}.get(last["content"], say("Done."))


def gate(rollout, **changes):
    thresholds = {"task_success": {"min": 0.9}}
    named = {"kind": "Gate", "name": "support", "agent": "support"}
    return named | {"datasets": ["basics"], "thresholds": thresholds, "rollout": rollout} | changes


class Line:
    def __init__(self, desk):
        self.desk, self.shop = desk, desk.cast
        self.first = desk.applied["support"]["version_id"]
        self.shop.builder.apply(DATASET)

    def set_gate(self, rollout, **changes):
        self.shop.operator.apply(gate(rollout, **changes))

    def save(self, prompt, by=None, **changes):
        return (by or self.shop.builder).apply(agent_document(prompt=prompt, **changes))["support"]["version_id"]

    def work(self):
        with self.shop.scope():
            waiting = list(Run.objects.filter(status="QUEUED").values_list("pk", flat=True))
        for pk in waiting:
            drive(self.shop.tenant.pk, pk)

    def evaluate(self, version):
        pk = self.shop.builder.post(f"/versions/{version}/evaluate", expect=202)["id"]
        for _ in range(10):
            for trial in progress.advance(self.shop.tenant.pk, UUID(pk), among=1):
                score_trial(self.shop.tenant.pk, trial)
            self.work()
            if (status := self.shop.builder.get(f"/evaluations/{pk}")["status"]) != "running":
                return status
        raise AssertionError("The evaluation did not end.")

    def request(self, version, *, by=None, expect=202, environment="prod"):
        found = (by or self.shop.builder).post(
            f"/versions/{version}/deploy", {"environment": environment}, expect=expect
        )
        return f"/releases/{found['release_id']}" if expect == 202 else found["detail"]

    def release(self, version):
        assert self.evaluate(version) == "passed"
        release = self.request(version)
        self.shop.operator.post(f"{release}/approve")
        return release

    def watch(self, release):
        with self.shop.scope():
            watch(Release.objects.get(pk=release.rpartition("/")[2]), actor=self.shop.system)
        self.work()
        return self.shop.operator.get(release)

    def run(self, message="Thanks", *, by=None, **changes):
        return self.desk.run(message, by=by or self.shop.owner, environment="prod", **changes)

    def served(self, **changes):
        return self.run(**changes)["agent_version_id"]

    def state(self, version):
        return self.shop.owner.get(f"/versions/{version}")["state"]

    def audit(self, action):
        with self.shop.scope():
            return list(Entry.objects.filter(action=action).order_by("id"))
