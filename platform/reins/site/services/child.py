"""One supervised process, with its pid file and its log."""

import fcntl
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reins.site.home import Home, SetupError

LOG_BYTES = 10 * 2**20


@dataclass
class Child:
    home: Home
    name: str
    command: Sequence[str | Path]
    options: Mapping[str, Any] = field(default_factory=dict)
    stop_signal: signal.Signals = signal.SIGTERM
    failures: int = 0
    restart_at: float | None = None
    started_at: float = field(init=False)
    process: subprocess.Popen[bytes] = field(init=False)

    @property
    def log(self) -> Path:
        return self.home.logs / f"{self.name}.log"

    @property
    def pid_file(self) -> Path:
        return self.home.run / f"{self.name}.pid"

    def start(self) -> None:
        draft = self.pid_file.with_suffix(".new")
        draft.unlink(missing_ok=True)
        with draft.open("w") as pid_file, self.log.open("ab") as log:
            # The child inherits this lock, which proves for as long as it lives that the pid is still its own.
            fcntl.flock(pid_file, fcntl.LOCK_EX)
            self.process = subprocess.Popen(  # noqa: S603
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[pid_file.fileno()],
                # Ctrl-C must reach only the supervisor, which stops its children in order.
                start_new_session=True,
                **self.options,
            )
            pid_file.write(f"{self.process.pid}\n")
        draft.replace(self.pid_file)
        self.started_at, self.restart_at = time.monotonic(), None

    def trim_log(self) -> None:
        """Children write straight to the file, so that they never wait for the supervisor."""
        with suppress(OSError):  # A full disk or a deleted log must not stop the supervision.
            if self.log.stat().st_size > LOG_BYTES:
                with self.log.open("r+b") as log, self.log.with_suffix(".log.1").open("wb") as older:
                    log.seek(-LOG_BYTES, os.SEEK_END)
                    shutil.copyfileobj(log, older)
                    log.truncate(0)

    def last_words(self) -> str:
        return "\n".join([f"The end of {self.log}:", *self.log.read_text(errors="replace").splitlines()[-20:]])


def end_orphans(home: Home) -> list[str]:
    """Ends the children of a supervisor that was killed, and names them. The caller holds the home's lock."""
    pid_files = sorted(home.run.glob("*.pid"))
    orphans = [file.stem for file in pid_files if _is_held(file)]
    # SIGINT is a quick and clean stop for every one of them.
    for stop_signal, patience in ((signal.SIGINT, 5), (signal.SIGKILL, 10)):
        for file in filter(_is_held, pid_files):
            with suppress(ProcessLookupError):
                os.killpg(int(file.read_text()), stop_signal)
        deadline = time.monotonic() + patience
        while any(map(_is_held, pid_files)) and time.monotonic() < deadline:
            time.sleep(0.05)
    for file in pid_files:
        if _is_held(file):
            raise SetupError(f"An earlier {file.stem} process will not end. `lsof {file}` shows it.")
        file.unlink()
    return orphans


def _is_held(pid_file: Path) -> bool:
    with pid_file.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
