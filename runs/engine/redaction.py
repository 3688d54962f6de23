"""What the readable record shows in place of an event's private fields."""

from contextlib import suppress
from typing import Any

from agents.manifest import Manifest
from reins.core.documents import load_json
from reins.core.errors import Invalid
from reins.core.masking import find_json, mask_json, scrub, summary
from runs.engine import events as e
from runs.engine.state import as_text

SHORTEST_TRACKED = 3


def _parsed(text: str) -> Any:
    if text.lstrip()[:1] in ("{", "["):
        with suppress(Invalid):
            return load_json(text)
    return text


class Redactor:
    """A value that a schema marks sensitive has no telling shape, so it is remembered and hidden wherever it recurs."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._known: set[str] = set()

    def _content(self, event: e.Event) -> tuple[Any, Any]:
        """The event's structured content, and its schema."""
        manifest = self._manifest
        tool = manifest.tools.get(getattr(event, "tool", ""))
        match event:
            case e.RunStarted():
                return event.input, manifest.input_document
            case e.ToolRequested():
                return event.arguments, tool and tool.spec.input
            case e.ToolCompleted():
                return _parsed(event.result), tool and tool.spec.output
            case e.NodeCompleted():
                return event.output, getattr(manifest.flow.nodes.get(event.node), "output", None)
            case e.RunSucceeded():
                return event.output, manifest.spec.output
        return None, None

    def learn(self, event: e.Event) -> None:
        if self._manifest.marks_sensitive:
            value, schema = self._content(event)
            marked = set(find_json(value, schema)) - set(find_json(value))
            self._known |= {each for each in marked if len(each) >= SHORTEST_TRACKED}

    def _scrubbed(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._scrubbed(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._scrubbed(item) for item in value]
        return scrub(value, self._known) if isinstance(value, str) else value

    def text(self, text: str, limit: int = 200) -> str:
        return summary(scrub(text, self._known) if self._known else text, limit)

    def json(self, value: Any, schema: Any = None) -> Any:
        return mask_json(self._scrubbed(value) if self._known else value, schema)

    def shown(self, event: e.Event) -> dict[str, Any]:
        match event:
            case e.ModelCalled():
                names = [self.text(call.name, 64) for call in event.message.calls]
                return {"summary": self.text(event.message.text), "tools": names}
            case e.ToolCompleted():
                value, schema = self._content(event)
                text = value if isinstance(value, str) else as_text(self.json(value, schema))
                return {"summary": self.text(text, 500)}
            case e.ToolRequested():
                return {"arguments": self.json(*self._content(event))}
            case e.RunStarted():
                return {"input": self.json(*self._content(event))}
            case e.RunSucceeded() | e.NodeCompleted():
                return {"output": self.json(*self._content(event))}
            case e.ToolRefused() if self._manifest.marks_sensitive and event.fields:
                # The reason quotes the arguments, which passed no schema that could have marked them.
                return {"reason": self.text(f"Invalid arguments: {', '.join(event.fields)}", 500)}
            case e.ToolRefused() | e.ApprovalRejected():
                return {"reason": self.text(event.reason, 500)}
            case e.OutcomeDecided():
                return {"note": self.text(event.note, 500)}
            case e.ModelFailed() | e.ToolFailed() | e.OutcomeUnknown() | e.RunFailed():
                return {"error": self.text(event.error, 1000)}
        return {}
