"""Removal of secrets whose values are known."""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from reins.core.masking.found import HIDDEN

# A shorter piece of base64 would turn up by chance.
_SHORTEST_FRAGMENT = 8


def scrub(text: str, secrets: Iterable[str]) -> str:
    # Nothing is cached, so that no secret outlives the call.
    forms = {form for secret in secrets if secret.strip() for form in _forms(secret)}
    parts: list[str] = []
    position = 0
    for start, end in sorted(span for form in forms for span in _occurrences(text, form)):
        if start >= position:
            parts += text[position:start], HIDDEN
        position = max(position, end)
    return "".join(parts) + text[position:]


def _occurrences(text: str, form: str) -> Iterator[tuple[int, int]]:
    end = 0
    while (start := text.find(form, end)) >= 0:
        end = start + len(form)
        yield start, end


def _forms(secret: str) -> Iterator[str]:
    data = secret.encode(errors="replace")
    escaped = json.dumps(secret)[1:-1]
    yield from (secret, secret.strip(), repr(secret)[1:-1], html.escape(secret))
    yield from (escaped, escaped.replace("/", "\\/"), json.dumps(escaped)[1:-1])
    yield json.dumps(secret, ensure_ascii=False)[1:-1]
    for encoded in (quote(data), quote(data, safe=""), quote_plus(data)):
        yield from (encoded, quote(encoded, safe=""), re.sub("%..", lambda match: match[0].lower(), encoded))
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        whole = encode(data).decode()
        yield from (whole, whole.rstrip("="), quote(whole, safe=""))
        # Inside a longer value, such as `user:secret`, it may start at any of three alignments.
        for shift in range(3):
            fragment = encode(bytes(shift) + data).decode()[(shift * 4 + 2) // 3 : (shift + len(data)) * 4 // 3]
            if len(fragment) >= _SHORTEST_FRAGMENT:
                yield fragment
