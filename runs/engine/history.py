"""The earlier runs of a conversation, as a model sees them."""

from dataclasses import dataclass, field

import msgspec

from agents.manifest import Manifest, manifest_of
from reins.core.db.scope import briefly, tenant_scope
from runs.engine import events as e
from runs.engine import records
from runs.engine.state import State
from runs.engine.store import Claim
from runs.engine.values import as_text
from runs.models import Run
from tools.llm.messages import Assistant, Message, User

MOST_RUNS = 20


def tokens_in(messages: list[Message]) -> int:
    return len(msgspec.json.encode(messages)) // 4


@dataclass
class Exchange:
    manifest: Manifest
    events: list[e.Event]
    state: State

    def brief(self) -> list[Message]:
        ending = self.state.ending
        answer = as_text(ending.output) if isinstance(ending, e.RunSucceeded) else "(I did not finish this.)"
        return [User(as_text(self.manifest.readable(self.state.started.input))), Assistant(answer)]

    def full(self, node: str) -> list[Message]:
        step = self.state.steps.get(f"{node}#1")
        if step is None or not step.chat.messages:
            return self.brief()
        if isinstance(self.state.ending, e.RunSucceeded):
            return step.chat.messages
        if self.state.ending or self.state.cancelled:
            unanswered = "This call was interrupted before its result came in."
        else:
            unanswered = "This call is still waiting for a person or for its result. Do not make it again."
        return [*step.chat.messages, *step.results(unanswered), self.brief()[-1]]


@dataclass
class History:
    exchanges: list[Exchange] = field(default_factory=list)  # newest first

    def window(self, node: str, tokens: int) -> list[Message]:
        """Whole exchanges only, so that no call is parted from its result."""
        messages: list[Message] = []
        for exchange in self.exchanges:
            forms = (exchange.full(node), exchange.brief())
            fitting = next((form for form in forms if tokens_in(form) <= tokens), None)
            if fitting is None:
                break
            tokens -= tokens_in(fitting)
            messages[:0] = fitting
        return messages


def history_of(run: Claim) -> History:
    if not run.follows:
        return History()
    with briefly(), tenant_scope(run.tenant_id):
        earlier = Run.objects.filter(conversation=run.conversation_id, parent=None, created_at__lt=run.created_at)
        versions = dict(earlier.order_by("-created_at").values_list("pk", "version_id")[:MOST_RUNS])
        loaded = records.load(versions)
        return History(
            [
                Exchange(manifest_of(run.tenant_id, version_id), loaded[run_id], State.of(loaded[run_id]))
                for run_id, version_id in versions.items()
                if run_id in loaded
            ]
        )
