"""A process for templates that could outrun their fuel.

MiniJinja does not charge for writing out a list that repeats a large value, and overflows its stack on a very long
expression. Either ends the process that it runs in, so only templates too simple for both run in the caller's.
"""

import atexit
import os
import re
import resource
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

import msgspec

from reins.core.templating import engine
from reins.core.templating.engine import Mode, TemplateFault

MAX_MEMORY = 512 * 1024 * 1024
MAX_SECONDS = 5

_MOST_TAGS = 400
_TEXT = r"""(?:"[^"\\\n]{0,200}"|'[^'\\\n]{0,200}')"""
_FILTER = (
    r"\|\s*(?:default\b|(?:length|count|lower|upper|title|capitalize|trim|first|last|int|float|abs|string|tojson"
    r"|urlencode)\b(?!\s*\()|round\b|join\b)"
)
# Lookups, comparisons and harmless filters. Nothing here repeats a value or gives a name to one that it has built.
_EXPRESSION = rf"(?:\s++|\w++(?!\()|{_TEXT}|{_FILTER}\(?|[.=!<>+/~\[\])-]|(?<=\s)\(|,(?=\s*[\d'\"])){{1,100}}+"
_SIMPLE = re.compile(
    rf"(?:[^{{]++|\{{(?![{{%#])|\{{\{{{_EXPRESSION}\}}\}}"
    rf"|\{{%-?\s*(?:(?:if|elif)\b{_EXPRESSION}|(?:else|endif|endfor|for \w+ in [\w.]{{1,200}})\s*-?)%\}})*+"
)

_Process = subprocess.Popen[bytes]
_idle: list[_Process] = []


def is_needless(template: str) -> bool:
    return template.count("{%") <= _MOST_TAGS and bool(_SIMPLE.fullmatch(template))


def run(mode: Mode, source: str, data: dict[str, Any]) -> Any:
    try:
        request = engine.encode([mode, source, data])
    except (TypeError, ValueError, RecursionError):
        raise TemplateFault("The template or its data is not valid JSON.") from None
    process = _take()
    assert process.stdin and process.stdout  # noqa: S101, PT018
    answer = b""
    try:
        with suppress(BrokenPipeError):
            process.stdin.write(request + b"\n")
            process.stdin.flush()
            answer = process.stdout.readline()
    finally:
        if answer.endswith(b"\n"):
            _idle.append(process)
        else:
            _stop(process)
    fault, result = msgspec.json.decode(answer) if answer.endswith(b"\n") else (engine.TOO_MUCH, None)
    if fault:
        raise TemplateFault(fault)
    return result


def serve() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    for line in sys.stdin.buffer:
        signal.alarm(MAX_SECONDS)
        try:
            answer = engine.encode([None, engine.run(*msgspec.json.decode(line))])
        except TemplateFault as fault:
            answer = engine.encode([fault.message, None])
        signal.alarm(0)
        sys.stdout.buffer.write(answer + b"\n")
        sys.stdout.buffer.flush()


def _take() -> _Process:
    with suppress(IndexError):
        while (process := _idle.pop()).poll() is not None:
            _stop(process)
        return process
    # It gets none of our environment, and ends when its input closes.
    return subprocess.Popen(  # noqa: S603
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={name: os.environ[name] for name in ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH") if name in os.environ},
        start_new_session=True,
    )


def _stop(process: _Process) -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


@atexit.register
def _stop_idle() -> None:
    while _idle:
        _stop(_idle.pop())


os.register_at_fork(after_in_child=_idle.clear)
