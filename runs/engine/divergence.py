"""Lines a rehearsal's events up with its source's, and says where they differ."""

from collections import Counter
from typing import Any

from agents.manifest import Manifest
from agents.nodes import LlmNode
from runs.engine import events as e
from runs.engine.events.rehearsal import Difference
from runs.engine.recording import Recording, Turn, alike, name_of


def brief_of(manifest: Manifest, name: str) -> dict[str, Any] | None:
    """All of a model's prompt that is not data. Equal data has been checked on the way there."""
    node = manifest.nodes.get(name)
    if not isinstance(node, LlmNode):
        return None
    tools = [manifest.tools[reference].offer for reference in node.tools]
    return {
        "model": node.model or manifest.spec.model,
        "prompt": node.prompt,
        "tools": [{"name": tool.name, "description": tool.description, "input": tool.input} for tool in tools],
        "output": node.output,
    }


class Alignment:
    def __init__(self, recording: Recording, manifest: Manifest, *, masked: bool, from_seq: int) -> None:
        self.recording, self.manifest, self.masked, self.from_seq = recording, manifest, masked, from_seq
        self._replies: Counter[str] = Counter()
        self._requests: Counter[str] = Counter()
        self._asking: dict[int, str] = {}
        self.twins: dict[int, int] = {}  # the source's call for each of ours

    def turn(self, step: str) -> Turn | None:
        turns, index = self.recording.turns[step], self._replies[step]
        return turns[index] if index < len(turns) else None

    def _request(self, step: str) -> int:
        requests, index = self.recording.requests[step], self._requests[step]
        return requests[index] if index < len(requests) else 0

    def _same_call(self, event: e.ToolRequested | e.QuestionAsked, seq: int) -> Difference | None:
        theirs = self.recording.events[seq]
        if name_of(getattr(theirs, "tool", "")) != name_of(getattr(event, "tool", "")):
            return "call"
        return None if alike(event.arguments, theirs.arguments, masked=self.masked) else "arguments"

    def _twin(self, event: e.ToolRequested | e.QuestionAsked) -> int:
        """The call in the same place if it is the same, or else an equal one from anywhere, unused ones first."""
        if seq := self._request(event.step):
            difference = self._same_call(event, seq)
            if difference is None or (difference == "arguments" and seq < self.from_seq):
                return seq
        named = self.recording.by_tool[name_of(getattr(event, "tool", ""))]
        equal = [seq for seq in named if not self._same_call(event, seq)]
        used = set(self.twins.values())
        return next((seq for seq in equal if seq not in used), equal[-1] if equal else 0)

    def learn(self, event: e.Event) -> None:
        if isinstance(event, e.ModelRequested) and not event.summarizes:
            self._asking[event.call] = event.step
        elif isinstance(event, e.ModelCalled) and event.call in self._asking:
            self._replies[self._asking.pop(event.call)] += 1
        elif isinstance(event, e.ToolRequested | e.QuestionAsked):
            self.twins[event.call] = self._twin(event)
            self._requests[event.step] += 1

    def difference(self, event: e.Event) -> tuple[Difference, int] | None:
        """Of an event that is not yet learnt, with the number of its counterpart if it has one."""
        found, seq = self._compare(event)
        return (found, seq) if found and (found == "call" or seq >= self.from_seq) else None

    def _compare(self, event: e.Event) -> tuple[Difference | None, int]:
        recording, masked = self.recording, self.masked
        match event:
            case e.ModelRequested(summarizes=None):
                turn = self.turn(event.step)
                if turn is None or not turn.answered:
                    return "call", 0
                same = brief_of(self.manifest, event.node) == brief_of(recording.manifest, event.node)
                same = same and (event.said is None or alike(event.said, turn.said, masked=masked))
                return None if same else "prompt", turn.seq
            case e.ToolRequested() | e.QuestionAsked():
                seq = self._request(event.step)
                return self._same_call(event, seq) if seq else "call", seq
            case e.NodeCompleted() if seq := recording.completions.get(event.step, 0):
                theirs = recording.events[seq]
                if (event.next, event.how) != (theirs.next, theirs.how):
                    return "route", seq
                return None if alike(event.output, theirs.output, masked=masked) else "output", seq
            case e.RunSucceeded() | e.RunFailed():
                theirs = recording.events.get(seq := len(recording.events))
                if isinstance(event, e.RunSucceeded) and isinstance(theirs, e.RunSucceeded):
                    return None if alike(event.output, theirs.output, masked=masked) else "output", seq
                return None if type(event) is type(theirs) else "route", seq
        return None, 0
