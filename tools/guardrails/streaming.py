"""Lets an answer through as it is written, but never the part that a check may yet object to."""

import math
import re
from collections.abc import Callable, Sequence

from tools.guardrails.checks import Guarded, Rule
from tools.guardrails.folding import fold

LEAST_GROWTH = 24
_UNBROKEN = re.compile(r"[!-~]*")


class HoldBack:
    """After a hit nothing more is sent, and neither is the last window: the checked answer takes their place."""

    def __init__(self, rules: Sequence[Rule], guarded: Guarded, send: Callable[[str], None]) -> None:
        self._rules = [rule for rule in rules if rule.check.action != "flag"]
        self._guarded, self._send = guarded, send
        self._window = max((rule.reach(guarded) for rule in self._rules), default=0)
        self._pieces: list[str] = []
        self._length = self._sent = 0
        self._due = self._window

    def __call__(self, piece: str) -> None:
        if not self._rules:
            self._send(piece)
            return
        self._pieces.append(piece)
        self._length += len(piece)
        if self._length > self._due:
            self._release("".join(self._pieces))

    def _release(self, text: str) -> None:
        if any(rule.hits(text, self._guarded) for rule in self._rules):
            self._due = math.inf
            return
        # Each look reads the whole text, so looks grow rarer and their total stays linear.
        self._due = len(text) + max(LEAST_GROWTH, len(text) // 16)
        end, held = len(text), 0
        while end > self._sent and held < self._window:
            end -= 1
            held += any(map(str.isalnum, fold(text[end])))
        # A key or an address is recognised only once it is whole, however long it is.
        unbroken = _UNBROKEN.match(text[self._sent : end][::-1])
        end -= unbroken.end() if unbroken else 0
        if end > self._sent:
            self._send(text[self._sent : end])
            self._sent = end
