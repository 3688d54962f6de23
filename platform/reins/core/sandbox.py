"""Runs users' Python in separate processes that have no files, network or environment."""

import threading
from contextlib import ExitStack
from datetime import date, time, timedelta
from functools import cache
from typing import Any

import msgspec
import pydantic_monty as monty

from reins.core.documents import load_json
from reins.core.errors import Invalid
from reins.core.text import storable

MEMORY_BYTES = 128_000_000
MOST_OUTPUT_BYTES = 1_000_000
MOST_SECONDS = 60
PROCESSES = 16
TOO_LARGE = "The code's output is larger than 1 MB"

_opening = threading.Lock()
_lifetime = ExitStack()


class CodeFault(Exception):
    """`brief` says what went wrong without quoting any value."""

    def __init__(self, brief: str, detail: str = "") -> None:
        super().__init__(f"{brief}: {storable(detail[:500])}" if detail else brief)
        self.brief = brief


@cache
def _pool() -> monty.Monty:
    return _lifetime.enter_context(monty.Monty(max_processes=PROCESSES, request_timeout=MOST_SECONDS + 5))


def _check_size(value: Any) -> None:
    """Before it is written out: a list that holds another twice, forty deep, is tiny there and a terabyte here."""
    size, pending = 0, [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str | bytes | dict | list | tuple | set | frozenset):
            size += len(item)
            if size > MOST_OUTPUT_BYTES:
                raise CodeFault(TOO_LARGE)
            if not isinstance(item, str | bytes):
                pending += (*item, *item.values()) if isinstance(item, dict) else item
        elif isinstance(item, int):
            size += item.bit_length() // 4
        elif not isinstance(item, float | date | time | timedelta | None):
            raise CodeFault("The code's output is not JSON data", type(item).__name__)
    if size > MOST_OUTPUT_BYTES:
        raise CodeFault(TOO_LARGE)


def run_code(code: str, variables: dict[str, Any], *, seconds: float) -> Any:
    """The value of the last expression, as JSON data."""
    with _opening:
        pool = _pool()
    limits = monty.ResourceLimits(max_feed_duration_secs=seconds, max_total_sleep_secs=seconds, max_memory=MEMORY_BYTES)
    try:
        with pool.checkout(limits=limits) as session:
            value = session.feed_run(code, inputs=variables, print_callback=lambda stream, text: None)
    except monty.MontyRuntimeError as error:
        cause = error.exception()
        raise CodeFault(f"The code raised {type(cause).__name__}", str(cause)) from None
    except monty.MontyError as error:
        raise CodeFault("The code could not be run", str(error)) from None
    _check_size(value)
    try:
        encoded = msgspec.json.encode(value)
        if len(encoded) > MOST_OUTPUT_BYTES:
            raise CodeFault(TOO_LARGE)
        return load_json(encoded)
    except (TypeError, ValueError, OverflowError, RecursionError, Invalid) as error:
        raise CodeFault("The code's output is not JSON data", str(error)) from None
