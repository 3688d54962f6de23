"""Stands between a plan and the world: see `runs.engine.script`. Like the run's state, it is a fold over the events."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from agents.manifest import Manifest
from reins.core.db.scope import briefly, tenant_scope
from runs.engine import events as e
from runs.engine import flow, staging
from runs.engine.divergence import Alignment
from runs.engine.events.rehearsal import CallStaged, Diverged, Staging, WouldWait
from runs.engine.history import History
from runs.engine.model_attempt import Attempt
from runs.engine.plan import Perform, Plan, Stop
from runs.engine.recording import Recording, counterpart, history_before, name_of
from runs.engine.script import Script, plausible
from runs.engine.store import Claim
from runs.engine.use import Use
from runs.models import Run, Status

NOBODY = "the rehearsal"


@dataclass
class Stage:
    """What a rehearsal reads once."""

    script: Script
    recording: Recording | None = None
    from_seq: int = 0
    history: History | None = None  # in place of the run's own

    @classmethod
    def of(cls, run: Claim, started: e.RunStarted) -> "Stage":
        script = msgspec.convert(started.rehearsal, Script)
        if script.source is None:
            return cls(script)
        with briefly(), tenant_scope(run.tenant_id):
            source_id, from_seq = counterpart(run.id, script.source, script.from_seq)
            if source_id is None or (source := Run.objects.filter(pk=source_id).first()) is None:
                return cls(script)
            history = history_before(source)
            recording = Recording(source, history, masked=script.masked)
        return cls(script, recording, from_seq, None if script.masked or run.follows else history)


class Rehearsal:
    def __init__(self, stage: Stage, manifest: Manifest, events: list[e.Event]) -> None:
        self.script, self.recording = stage.script, stage.recording
        self.alignment = stage.recording and Alignment(
            stage.recording, manifest, masked=stage.script.masked, from_seq=stage.from_seq
        )
        self.staged: dict[int, CallStaged] = {}  # the open calls that are not being made
        self._diverged = False
        self._halt = ""
        self._struck: Counter[int] = Counter()
        self._places: dict[int, tuple[str, str]] = {}  # the step and node of each tool call and question
        self._unreal: list[e.Event] = []  # of the present plan
        for event in events:
            self.learn(event)

    def learn(self, event: e.Event) -> None:
        if self.alignment:
            self.alignment.learn(event)
        match event:
            case CallStaged():
                self.staged[event.call] = event
                self._struck[event.entry] += event.how in ("timeout", "failure", "garbage")
            case Diverged():
                self._diverged = True
                if self.script.on_divergence == "stop":
                    self._halt = f"The replay stopped where it diverged: a different {event.difference}."
            case WouldWait():
                self._halt = f"A real run would now wait for a person. {event.error}"
            case e.ToolRequested() | e.QuestionAsked():
                self._places[event.call] = event.step, event.node
            case e.ModelSettled() | e.UseEvent() | e.WorkClosed():
                self.staged.pop(event.call, None)

    def emit(self, plan: Plan, event: e.Event) -> None:
        if isinstance(event, e.Charged) and (
            event.kind == "approval" or self.stages(plan, plan.state.uses[event.call])
        ):
            event = staging.free(event)
        comparing = self.script.model == "recorded" and not (self._diverged or self._halt)
        found = self.alignment.difference(event) if comparing and self.alignment else None
        if isinstance(event, e.Ending) and found:  # an ending must come last
            self._diverge(plan, event, *found, seq=plan.next_number + 1)
            found = None
        plan.append(event)
        if found:
            self._diverge(plan, event, *found, seq=plan.state.seq)
            if self._halt and not isinstance(event, e.Intent):
                raise Stop(e.RunFailed(error=self._halt, error_class="policy"))

    def _diverge(self, plan: Plan, event: e.Event, difference: Any, source_seq: int, *, seq: int) -> None:
        step, node = getattr(event, "step", ""), getattr(event, "node", "")
        plan.append(Diverged(step=step, node=node, difference=difference, seq=seq, source_seq=source_seq))

    def _fault(self, plan: Plan, node: str, tool: str, *, own: bool) -> tuple[Staging, int] | None:
        """`own` is false for the tools that a model calls, which a fault at its node leaves alone."""
        for index, fault in enumerate(self.script.faults):
            here = not fault.node or (fault.node == node and plan.run.parent_id is None)
            aimed = here and (fault.tool == tool if fault.tool else own)
            if aimed and (fault.always or not self._struck[index]):
                return fault.kind, index
        return None

    def _twin(self, use: Use) -> int:
        return self.alignment.twins.get(use.call, 0) if self.alignment else 0

    def stages(self, plan: Plan, use: Use) -> tuple[Staging, int] | None:
        """How the use's next attempt is answered, or None if it is really sent."""
        (step, node), tool = self._places[use.call], name_of(use.tool)
        if fault := self._fault(plan, node, tool, own=plan.state.steps[step].chat.reply is None):
            return fault
        for index, given in enumerate(self.script.results):
            if given.tool == tool and all(use.arguments.get(name) == each for name, each in given.arguments.items()):
                return "given", index
        if self.recording and (seq := self.recording.outcomes.get(self._twin(use))):
            return "recorded", seq
        if plan.manifest.tools[use.tool].spec.writes:
            return "simulated", 0
        return None if self.script.reads == "live" else ("refused", 0)

    @property
    def replays_models(self) -> bool:
        """No model is called from here on, unless the run diverges and may go on live."""
        return self.script.model == "recorded" and not (self._diverged and self.script.on_divergence == "live")

    def _staging(self, plan: Plan, intent: e.Intent) -> tuple[Staging, int] | None:
        if isinstance(intent, e.StatusAsked):
            return "refused", 0
        if isinstance(intent, e.ToolStarted):
            return self.stages(plan, plan.state.uses[intent.call])
        if isinstance(intent, e.ModelRequested):
            if fault := not intent.summarizes and self._fault(plan, intent.node, "", own=True):
                return fault
            if not self.replays_models or (self.alignment is None and self.script.on_divergence == "live"):
                return None
            turn = self.alignment.turn(intent.step) if self.alignment and not intent.summarizes else None
            return ("recorded", turn.answered) if turn and turn.answered and not self._halt else ("refused", 0)
        if not isinstance(intent, e.WorkStarted):
            return "refused", 0
        if fault := self._fault(plan, intent.node, "", own=True):
            return fault
        if intent.kind != "retrieve":
            return None
        if self.recording and (seq := self.recording.searches.get(intent.step)):
            return "recorded", seq
        return None if self.script.reads == "live" else ("refused", 0)

    def start(self, plan: Plan, intent: e.Intent, perform: Perform) -> bool:
        """Emits the intent. True if the call is really to be made."""
        self.emit(plan, intent)
        if (found := self._staging(plan, intent)) is None:
            return True
        if isinstance(perform, Attempt) and plan.calls_models:
            perform.traffic.leave(perform.holder, unused_tokens=perform.intent.reserved_tokens)
        if isinstance(intent, e.ModelRequested):
            intent.reserved_usd, intent.reserved_tokens = intent.reserved_usd * 0, 0
        self._unreal.append(intent)
        how, number = found
        step, node = self._places.get(intent.call) or (intent.step, intent.node)  # type: ignore[attr-defined]
        staged = CallStaged(step=step, node=node, call=intent.call, how=how)
        if how == "recorded" and self.recording:
            staged.source_seq, staged.fetched_at = number, self.recording.times[number]
        else:
            staged.entry = number
        plan.append(staged)
        if self._halt:
            raise Stop(e.RunFailed(error=self._halt, error_class="policy"))
        return False

    def close(self, plan: Plan, intent: e.Intent) -> None:
        """Of a staged call. Any worker finds the same result, so a crash loses nothing."""
        staged = self.staged[intent.call]
        if recorded := self.recording and self.recording.events.get(staged.source_seq):
            ours = {"tool": plan.state.uses[intent.call].tool} if hasattr(recorded, "tool") else {}
            event = staging.free(recorded, call=intent.call, **ours)
        else:
            given = self.script.results[staged.entry] if staged.how == "given" else None
            how = "refused" if staged.how == "recorded" else staged.how  # the source was purged meanwhile
            event = staging.free(staging.invented(plan, intent, how, given))
        self._unreal.append(event)
        plan.append(event)

    def decide(self, plan: Plan) -> Status:
        """As `flow.decide`, but it answers for people."""
        while True:
            if self._halt:
                plan.standing = replace(plan.standing, refusal=self._halt, halted=False)
            seen, plan.wake_at = len(plan.events), None
            status = flow.decide(plan)
            if plan.state.ending or self._halt:
                return status
            asked = [event for event in plan.events[seen:] if isinstance(event, e.ApprovalRequested)]
            for request in asked:
                plan.append(self._decision(plan, request))
            if not asked and not (status == Status.WAITING_USER and self._recover(plan)):
                return status

    def _decision(self, plan: Plan, request: e.ApprovalRequested) -> e.Event:
        use, node = plan.state.uses[request.call], self._places[request.call][1]
        this: dict[str, Any] = {"call": use.call, "approval_id": request.approval_id, "hash": use.hash, "by": NOBODY}
        told = next((each for each in self.script.answers if each.to in (node, name_of(use.tool))), None)
        if not told and self.recording:
            twin = self._twin(use)
            if (edit := self.recording.edits.get(twin)) and use.edit is None:
                return msgspec.structs.replace(edit, **this | {"hash": edit.hash}, tool=use.tool)
            if recorded := self.recording.decisions.get(twin):
                return msgspec.structs.replace(recorded, **this)
        if not (told.approve if told else self.script.approve):
            return e.ApprovalRejected(**this)
        form = None if use.tool else use.arguments.get("form")
        return e.ApprovalGranted(**this, values=(told and told.values) or (form and plausible(form)))

    def _recover(self, plan: Plan) -> bool:
        """Settles a hold as the source's was, or else ends the run."""
        state, recording = plan.state, self.recording
        recorded: Any = None
        if uses := state.held_uses:
            (step, node), error = self._places[uses[0].call], uses[0].held
            if recording and (recorded := recording.settlements.get(self._twin(uses[0]))):
                recorded = msgspec.structs.replace(recorded, call=uses[0].call)
        elif (steps := state.held_steps) and steps[0].failure:
            step, node, error = steps[0].key, steps[0].node, steps[0].failure.error
            recorded = recording and recording.recoveries.get(step)
        else:
            step = node = error = ""
        plan.append(recorded or WouldWait(step=step, node=node, error=error))
        return True

    def billable(self, plan: Plan) -> Plan:
        """The plan as the ledger sees it: without staged calls, and without decisions."""
        unreal, self._unreal = {id(event) for event in self._unreal}, []
        events = [event for event in plan.events if id(event) not in unreal]
        return replace(plan, events=events, run=msgspec.structs.replace(plan.run, events=[]))
