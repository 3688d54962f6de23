"""Reading server-sent events."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from itertools import chain


def events(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Each event's name and data, however the bytes are split. Some servers end without the last blank line."""
    name = b""
    data: list[bytes] = []
    unfinished: list[bytes] = []
    after_return = False
    for chunk in chain(filter(None, chunks), [b"\n\n\n"]):
        if after_return:
            chunk = chunk.removeprefix(b"\n")
        after_return = chunk.endswith(b"\r")
        lines = chunk.splitlines()
        rest = lines.pop() if lines and not chunk.endswith((b"\n", b"\r")) else None
        if unfinished and lines:
            lines[0] = b"".join([*unfinished, lines[0]])
            unfinished = []
        if rest:
            unfinished.append(rest)
        for line in lines:
            if line:
                field, _, value = line.partition(b":")
                if field in (b"data", BOM_UTF8 + b"data"):
                    data.append(value.removeprefix(b" "))
                elif field in (b"event", BOM_UTF8 + b"event"):
                    name = value.strip()
            else:
                if data:
                    yield name, b"\n".join(data)
                name, data = b"", []
