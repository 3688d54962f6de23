"""A model only points at what is to be remembered. The text is copied from the person's message, in whole sentences,
so a model that obeys a planted instruction can neither add a word nor cut off a "not"."""

import re

from reins.core.errors import Invalid
from reins.core.masking import find
from runs.memory.models import LONGEST

LONGEST_MESSAGE = 20_000  # anything longer was pasted, and not typed
NEVER_KEPT = ("credential", "card")
_SENTENCE_END = re.compile(r"""(?<![.!?])[.!?]++["')”’]*+\s++|[。！？]++[”’）」]*+\s*+|\n[ \t\r]*+\n\s*+""")


def secret_spans(text: str) -> list[tuple[int, int]]:
    return [(each.start, each.end) for each in find(text) if each.kind in NEVER_KEPT]


def _sentences_around(quote: str, message: str) -> tuple[int, int] | None:
    words = quote.strip().rstrip(".!?。！？").split()
    found = words and re.search(r"\s+".join(map(re.escape, words)), message, re.IGNORECASE)
    if not found:
        return None
    edges = [0, *(end.end() for end in _SENTENCE_END.finditer(message)), len(message)]
    return max(edge for edge in edges if edge <= found.start()), min(edge for edge in edges if edge >= found.end())


def sentences(quotes: list[str], messages: list[str]) -> str:
    """Those that hold the quotes, once each and in the order in which they were written."""
    message = "\n\n".join(each for each in messages if len(each) <= LONGEST_MESSAGE)
    secrets, spans = secret_spans(message), []
    for quote in quotes:
        span = _sentences_around(quote, message)
        if span is None:
            raise Invalid.at("", "Not remembered: quote the user's latest message word for word.")
        if any(start < span[1] and span[0] < end for start, end in secrets):
            raise Invalid.at("", "Not remembered: credentials and card numbers never are.")
        spans.append(span)
    parts, reached = [], 0
    for start, end in sorted(spans):
        parts += message[max(start, reached) : end].split()
        reached = max(reached, end)
    text = " ".join(parts)
    if len(text) > LONGEST:
        raise Invalid.at("", f"Not remembered: those sentences are longer than {LONGEST} characters.")
    return text
