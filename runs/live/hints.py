"""What workers and actions tell readers. A hint only says "read again", so losing one costs a little time."""

import time
from uuid import UUID

from reins.core import valkey

DELTA_SECONDS = 0.04
RECAP_SECONDS = 1


def run_group(tenant_id: UUID, run_id: UUID) -> str:
    return valkey.name(tenant_id, "run", run_id.hex)


def delta_group(tenant_id: UUID, run_id: UUID) -> str:
    """Deltas are not masked, so only whoever started the run may join this group."""
    return valkey.name(tenant_id, "deltas", run_id.hex)


def approvals_group(tenant_id: UUID) -> str:
    return valkey.name(tenant_id, "approvals")


def events_appended(tenant_id: UUID, run_id: UUID, *, approvals: bool = False) -> None:
    valkey.hint(run_group(tenant_id, run_id), "events")
    if approvals:
        valkey.hint(approvals_group(tenant_id), "approvals")


class Deltas:
    """Publishes a model's text as it grows, a few pieces at a time. Each message says where its text starts."""

    def __init__(self, tenant_id: UUID, run_id: UUID, call: int) -> None:
        self._group = delta_group(tenant_id, run_id)
        self._call = call
        self._pieces: list[str] = []
        self._sent_pieces = self._sent_length = self._listeners = 0
        self._due = 0.0
        self._recap_due = time.monotonic() + RECAP_SECONDS

    def __call__(self, text: str) -> None:
        self._pieces.append(text)
        if time.monotonic() >= self._due:
            self._flush()

    def finish(self) -> None:
        if self._listeners and self._sent_pieces < len(self._pieces):
            self._flush()

    def _publish(self, offset: int, text: str) -> int:
        return valkey.publish(self._group, {"type": "delta", "call": self._call, "offset": offset, "text": text})

    def _flush(self) -> None:
        text = "".join(self._pieces[self._sent_pieces :])
        listeners = self._publish(self._sent_length, text)
        # Whoever joins has missed the start. Listeners are processes, so a second reader in one goes unnoticed.
        if self._sent_length and (listeners > self._listeners or (listeners and time.monotonic() >= self._recap_due)):
            self._publish(0, "".join(self._pieces))
            self._recap_due = time.monotonic() + RECAP_SECONDS
        self._sent_pieces, self._sent_length = len(self._pieces), self._sent_length + len(text)
        self._listeners, self._due = listeners, time.monotonic() + DELTA_SECONDS
