"""Masking of text, however its characters are written."""

import logging
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar
from urllib.parse import unquote

from reins.core.masking.accounts import emails, ibans
from reins.core.masking.credentials import credentials
from reins.core.masking.found import Found
from reins.core.masking.known import scrub
from reins.core.masking.numbers import RUN, numbers

# One character for another, so that positions hold. U+0130 is the only letter that lower() turns into two.
_PLAIN = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) not in "，；"},
    **{zero + digit: ord("0") + digit for zero in (0x660, 0x6F0, 0x966) for digit in range(10)},
    **dict.fromkeys(map(ord, "\u00a0\u2007\u2009\u202f\u3000"), ord(" ")),
    **dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2212"), ord("-")),
    0x130: ord("I"),
}
_UNUSUAL = re.compile(f"[{''.join(map(chr, _PLAIN))}]")
_ESCAPE = re.compile(
    r"%(?:25)?[0-7][0-9A-Fa-f]|%[CDcd][0-9A-Fa-f]%[89ABab][0-9A-Fa-f]|%[Ee][0-9A-Fa-f](?:%[89ABab][0-9A-Fa-f]){2}"
    r"""|\\\\{0,7}+(?:u[0-9A-Fa-f]{4}|[nrt"'/])|\+(?<=[0-9]\+)(?=[0-9]|%28)|\+(?<=%29\+)|\+(?<=earer\+)"""
)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
# More than any value needs in order to be recognised from its start.
_LOOKAHEAD = 1024
_PASSES = 8


def find(text: str) -> list[Found]:
    """In order, and never overlapping."""
    found = _detect(text)
    if ("%" in text or "\\" in text or "+" in text) and (escapes := list(_ESCAPE.finditer(text))):
        inside = {position for escape in escapes for position in range(escape.start() + 1, escape.end())}
        # The text as written is searched too: decoded, the `%26` in a password would seem to end it.
        found = [*_detect_decoded(text, escapes), *(item for item in found if item.start not in inside)]
    return _merge(found) if len(found) > 1 else found


def mask(text: str) -> str:
    # Hiding a value can uncover its neighbour, as when two numbers are run together.
    for _ in range(_PASSES):
        if not (found := find(text)):
            break
        text = _hide(text, found)
    return text


def summary(text: str, limit: int = 200) -> str:
    """At most `limit` characters, ending in an ellipsis if cut."""
    cut = False
    if len(text) > limit:
        found = [item for item in find(text[: limit + _LOOKAHEAD]) if item.start < limit]
        end = max(limit, found[-1].end) if found else limit
        cut = end < len(text)
        text = _hide(text[:end], found)
    text = mask(text)
    return f"{text[: limit - 1]}…"[:limit] if cut or len(text) > limit else text


class MaskingFormatter(logging.Formatter):
    _secrets: ClassVar[set[str]] = set()

    @classmethod
    def hide(cls, secret: str) -> None:
        """Keep this value out of everything that the process logs from now on."""
        cls._secrets.add(secret)

    def format(self, record: logging.LogRecord) -> str:
        return mask(scrub(super().format(record), self._secrets.copy()))


def _detect(text: str) -> list[Found]:
    if not text.isascii():
        text = _UNUSUAL.sub(lambda match: match[0].translate(_PLAIN), text)
    lower = text.lower()
    found = list(credentials(text, lower))
    if "@" in text:
        found += emails(text)
    if RUN.search(text):
        found += ibans(text)
        found += numbers(lower)
    return found


def _detect_decoded(text: str, escapes: list[re.Match[str]]) -> Iterator[Found]:
    positions, shifts = [0], [0]
    for escape in escapes:
        shifts.append(shifts[-1] + len(escape[0]) - 1)
        positions.append(escape.end() - shifts[-1])

    def original(position: int) -> int:
        return position + shifts[bisect_right(positions, position) - 1]

    for item in _detect(_ESCAPE.sub(_decode, text)):
        yield replace(item, start=original(item.start), end=original(item.end))


def _decode(escape: re.Match[str]) -> str:
    if escape[0] == "+":
        return " "
    if escape[0][0] == "%":
        return unquote(unquote(escape[0]))[0]
    code = escape[0].lstrip("\\")
    return chr(int(code[1:], 16)) if code[0] == "u" else _ESCAPED.get(code, code)


def _merge(found: list[Found]) -> list[Found]:
    merged: list[Found] = []
    for item in sorted(found, key=lambda item: (item.start, item.kind != "credential", -item.end)):
        if not merged or item.start >= merged[-1].end:
            merged.append(item)
        elif item.end > merged[-1].end and (item.kind, merged[-1].kind) != ("email", "credential"):
            # The exception is `user:password@host`, whose host is worth reading.
            merged[-1] = replace(merged[-1], end=item.end)
    return merged


def _hide(text: str, found: list[Found]) -> str:
    parts: list[str] = []
    position = 0
    for item in found:
        parts += text[position : item.start], item.masked
        position = item.end
    return "".join(parts) + text[position:]
