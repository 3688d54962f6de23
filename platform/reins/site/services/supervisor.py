"""Keeps a home's processes running, and stops them in the reverse of the order they started in."""

import fcntl
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

from reins.site.home import Home, SetupError
from reins.site.services.child import Child, end_orphans

START_SECONDS = 300
STOP_SECONDS = 20
STEADY_SECONDS = 10
LONGEST_BACKOFF = 15


@dataclass
class Supervisor:
    home: Home
    say: Callable[[str], None]
    cleanup: ExitStack
    children: list[Child] = field(default_factory=list)

    def start(self, *group: Child) -> None:
        """A group is stopped together, and before any earlier group."""
        started: list[Child] = []
        self.cleanup.callback(_stop, started)
        for child in group:
            child.start()
            started.append(child)
            self.children.append(child)

    def wait_until(self, ready: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            self._tend()
            for child in self.children:
                if child.failures >= 3:
                    raise SetupError(f"{child.name} cannot start. {child.last_words()}")
            if time.monotonic() > deadline:
                raise SetupError(f"{what} did not answer within {START_SECONDS} s. See the logs in {self.home.logs}.")
            time.sleep(0.05)

    def run_forever(self) -> None:
        while True:
            self._tend()
            self.home.link_sockets()  # Some systems sweep old files from /tmp.
            time.sleep(0.25)

    def _tend(self) -> None:
        now = time.monotonic()
        for child in self.children:
            child.trim_log()
            if child.restart_at is None and (status := child.process.poll()) is not None:
                child.failures = 1 if now - child.started_at > STEADY_SECONDS else child.failures + 1
                delay = min(2 ** (child.failures - 1) - 1, LONGEST_BACKOFF)
                child.restart_at = now + delay
                cause = f"signal {-status}" if status < 0 else f"status {status}"
                self.say(f"{child.name} ended with {cause}; restarting it in {delay} s. Its log is {child.log}")
            if child.restart_at is not None and now >= child.restart_at:
                try:
                    child.start()
                except OSError as error:
                    child.restart_at = now + LONGEST_BACKOFF
                    self.say(f"Cannot restart {child.name}: {error}. Trying again in {LONGEST_BACKOFF} s.")


@contextmanager
def supervise(home: Home, say: Callable[[str], None]) -> Iterator[Supervisor]:
    with (home.run / "up.lock").open("a") as lock, ExitStack() as cleanup:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(
                f"Reins is already running in {home.path}. Stop it first, or set REINS_HOME to another folder."
            ) from None
        if orphans := end_orphans(home):
            say(f"Stopped what an earlier `reins up` left running: {', '.join(orphans)}")
        yield Supervisor(home, say, cleanup)


def _stop(group: list[Child]) -> None:
    for child in group:
        child.process.send_signal(child.stop_signal)
    deadline = time.monotonic() + STOP_SECONDS
    # A second Ctrl-C ends the wait.
    with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
        for child in group:
            child.process.wait(deadline - time.monotonic())
    for child in group:
        child.process.kill()
        child.process.wait()
        child.pid_file.unlink(missing_ok=True)
