"""Masks what the readable record shows of an event."""

from typing import Any

from agents.manifest import Manifest
from reins.core.masking import find, find_json, mask_json, scrub, summary
from runs.engine import events as e

SHORTEST_TRACKED = 3


def scrubbed(value: Any, known: set[str]) -> Any:
    if isinstance(value, dict):
        return {key: scrubbed(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [scrubbed(item, known) for item in value]
    return scrub(value, known) if isinstance(value, str) else value


class Redactor:
    """A value that a schema marks sensitive has no telling shape, so it is remembered and hidden wherever it recurs."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self._known: set[str] = set()

    def learn(self, event: e.Event, manifest: Manifest | None = None) -> None:
        """`manifest` is that of the event's own run, if it comes from an earlier one."""
        manifest = manifest or self.manifest
        if manifest.marks_sensitive and (schema := event.schema(manifest)):
            hidden = find_json(event.content(), schema)
            self._known |= {each for each in hidden if len(each) >= SHORTEST_TRACKED and not find(each)}

    def text(self, text: str, limit: int = 200) -> str:
        return summary(scrub(text, self._known) if self._known else text, limit)

    def json(self, value: Any, schema: Any = None) -> Any:
        return mask_json(scrubbed(value, self._known) if self._known else value, schema)
