"""What a past run was told, arranged for looking up. Retries that it got over are left out."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec
from msgspec.structs import asdict, replace

from agents.manifest import Manifest, manifest_of
from reins.core.masking import HIDDEN, summary
from runs.engine import events as e
from runs.engine import records
from runs.engine.events.guard import ModelCalledUnseen
from runs.engine.history import History, history_of
from runs.engine.redaction import Redactor, scrubbed
from runs.engine.store import Claim
from runs.engine.values import as_text, parsed
from runs.engine.veil import prose_in
from runs.models import Event, Run

WHOLE = 10**8  # as a limit of characters
EVERYTHING_BEFORE = 2**31


def name_of(reference: str) -> str:
    return reference.partition("@")[0]


@dataclass
class Turn:
    seq: int
    said: str | None
    answered: int = 0


def _masked_text(text: str, redactor: Redactor, schema: Any = None) -> str:
    value = parsed(text)
    if isinstance(value, str):
        return redactor.text(text, WHOLE)
    return msgspec.json.encode(redactor.json(value, schema)).decode()


def _masked(event: e.Event, redactor: Redactor) -> e.Event:
    schema = event.schema(redactor.manifest)
    if isinstance(event, e.ModelCalled):
        calls = [
            replace(each, arguments=_masked_text(each.arguments, redactor), echo={}) for each in event.message.calls
        ]
        text = _masked_text(event.message.text, redactor)
        return replace(event, message=replace(event.message, text=text, calls=calls, reasoning="", echo={}))
    if isinstance(event, e.ToolCompleted):
        return replace(event, result=_masked_text(event.result, redactor, schema))
    hidden = {
        name: _masked_text(value, redactor)
        if isinstance(value, str)
        else redactor.json(value, schema if name == event.structured else None)
        for name in event.private
        if (value := getattr(event, name))
    }
    return replace(event, **hidden)


def _without_prose(text: str) -> str:
    value = parsed(text)
    if isinstance(value, dict | list):
        return msgspec.json.encode(scrubbed(value, set(prose_in(value)))).decode()
    return text and HIDDEN


def _keep_unseen(run: Run, events: list[Any], *, hide_prose: bool) -> None:
    """A reply that the source's record does not show is not shown by its replay's either."""
    unseen = run.events.filter(type="model.called", data__summary="", seq__lte=len(events))
    for seq in unseen.values_list("seq", flat=True):
        events[seq - 1] = reply = ModelCalledUnseen(**asdict(events[seq - 1]))
        is_verdict = "~" in events[reply.call - 1].step  # of a guardrail's judge
        if hide_prose and not is_verdict:
            reply.message = replace(reply.message, text=_without_prose(reply.message.text))


class Recording:
    """Make it in the tenant's scope. With its originals gone, it holds nothing."""

    def __init__(self, run: Run, history: History, *, masked: bool) -> None:
        self.manifest: Manifest = manifest_of(run.tenant_id, run.version_id)
        events = records.load([run.pk]).get(run.pk, [])
        # Whoever replays another's run may not be a reader of the documents that its replies drew on.
        _keep_unseen(run, events, hide_prose=masked and self.manifest.draws_on_knowledge)
        if masked:
            redactor = redactor_for(self.manifest, history)
            for event in events:
                redactor.learn(event)
            events = [_masked(event, redactor) for event in events]
        self.events: dict[int, Any] = dict(enumerate(events, 1))
        self.times: dict[int, datetime] = dict(run.events.values_list("seq", "at"))
        self.turns: defaultdict[str, list[Turn]] = defaultdict(list)  # these five by step
        self.requests: defaultdict[str, list[int]] = defaultdict(list)
        self.completions: dict[str, int] = {}
        self.searches: dict[str, int] = {}
        self.recoveries: dict[str, e.NodeRecovered] = {}
        self.by_tool: defaultdict[str, list[int]] = defaultdict(list)
        self.outcomes: dict[int, int] = {}  # these four by call
        self.decisions: dict[int, e.ApprovalGranted | e.ApprovalRejected] = {}
        self.edits: dict[int, e.ToolEdited] = {}
        self.settlements: dict[int, e.OutcomeDecided] = {}
        for seq, event in self.events.items():
            self._index(seq, event)

    def _index(self, seq: int, event: e.Event) -> None:
        match event:
            case e.ModelRequested(summarizes=None):
                turns = self.turns[event.step]
                if not turns or isinstance(self.events.get(turns[-1].answered), e.ModelCalled):
                    turns.append(Turn(seq, event.said))
            case e.ModelCalled() | e.ModelFailed(retry_at=None) if not self.events[event.call].summarizes:
                self.turns[self.events[event.call].step][-1].answered = seq
            case e.ToolRequested() | e.QuestionAsked():
                self.requests[event.step].append(seq)
                self.by_tool[name_of(getattr(event, "tool", ""))].append(seq)
            case e.ToolCompleted() | e.ToolFailed(retry_at=None) | e.ToolRefused() | e.OutcomeUnknown():
                self.outcomes[event.call] = seq
            case e.ApprovalGranted() | e.ApprovalRejected():
                self.decisions[event.call] = event
            case e.ToolEdited():
                self.edits[event.call] = event
            case e.OutcomeDecided() if event.action != "retry":
                self.settlements[event.call] = event
            case e.NodeRecovered() if event.action != "retry":
                self.recoveries[event.step] = event
            case e.NodeCompleted():
                self.completions[event.step] = seq
            case e.WorkDone() | e.WorkFailed(retry_at=None) if self.events[event.call].kind == "retrieve":
                self.searches[event.step] = seq


def redactor_for(manifest: Manifest, history: History) -> Redactor:
    redactor = Redactor(manifest)
    for exchange in history.exchanges:
        for event in exchange.events:
            redactor.learn(event, exchange.manifest)
    return redactor


def history_before(source: Run) -> History:
    """As the source would read it now: a document that has since been closed to its requester is withdrawn."""
    reader = ("tenant_id", "version_id", "requester_id", "environment")
    fields = dict.fromkeys(Claim.__struct_fields__) | {
        name: getattr(source, name) for name in (*reader, "conversation_id", "follows", "created_at")
    }
    return history_of(Claim(**fields))  # type: ignore[arg-type]


def alike(ours: Any, theirs: Any, *, masked: bool) -> bool:
    """Masking a text and filling a template with masked values can differ, so both sides are masked once more."""
    return bool(ours == theirs or (masked and summary(as_text(ours), WHOLE) == summary(as_text(theirs), WHOLE)))


def counterpart(run_id: UUID, source_id: UUID, from_seq: int) -> tuple[UUID | None, int]:
    """The source's run that stands where this one does among called agents, and where comparing starts in it."""
    parent_id = Run.objects.values_list("parent", flat=True).get(pk=run_id)
    if parent_id is None:
        return source_id, from_seq
    caller, from_seq = counterpart(parent_id, source_id, from_seq)
    requests = Event.objects.filter(type="agent.requested")
    step = requests.get(run=parent_id, data__run_id=str(run_id)).data["step"]
    found = caller and requests.filter(run=caller, data__step=step).order_by("seq").last()
    if not found:
        return None, 0
    return UUID(found.data["run_id"]), EVERYTHING_BEFORE if found.seq < from_seq else 0
