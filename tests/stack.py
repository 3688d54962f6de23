"""Real servers for tests: PostgreSQL and Valkey alone, or everything that `reins up` runs."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from reins.site.home import Home
from reins.site.services.ports import free_port
from reins.site.services.servers import start_servers
from reins.site.services.supervisor import supervise

REINS = [sys.executable, "-P", "-m", "reins.site.cli"]

# A developer's own servers, keys and paid models must never be reached from a test.
OUTSIDE = ("REINS_", "DATABASE_", "REDIS_URL", "OPENAI_", "ANTHROPIC_", "DJANGO_SETTINGS_MODULE", "OTEL_")


def environment(home_path, env=None):
    ours = {name: value for name, value in os.environ.items() if not name.startswith(OUTSIDE)}
    mirror = {"REINS_CONDA_CHANNEL": os.environ.get("REINS_CONDA_CHANNEL", "")}
    return {**ours, **mirror, "REINS_HOME": str(home_path), **(env or {})}


def run_reins(home_path, *args, env=None):
    command = [*REINS, *map(str, args)]
    return subprocess.run(command, env=environment(home_path, env), capture_output=True, text=True, timeout=120)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.05)
    return result


@contextmanager
def services(home_path):
    """Yields the Home."""
    home = Home(Path(home_path).resolve())
    home.prepare()
    with supervise(home, lambda line: None) as supervisor:
        start_servers(supervisor)
        yield home


@dataclass
class Running:
    url: str
    home: Path
    env: dict
    process: subprocess.Popen
    terminal: Path

    @property
    def pid(self):
        return self.process.pid

    @property
    def output(self):
        return self.terminal.read_text()

    def reins(self, *args):
        done = run_reins(self.home, *args, env=self.env)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def is_ready(self):
        assert self.process.poll() is None, self.output
        return "Reins is ready" in self.output  # Printed once /readyz has answered.


@contextmanager
def reins_up(home_path, *args, env=None):
    args = [str(arg) for arg in args]
    if "--port" not in args:
        args += ["--port", str(free_port())]
    url = f"http://127.0.0.1:{args[args.index('--port') + 1]}"
    with tempfile.NamedTemporaryFile("ab") as terminal:
        process = subprocess.Popen(
            [*REINS, "up", *args],
            env=environment(home_path, env),
            stdin=subprocess.DEVNULL,
            stdout=terminal,
            stderr=terminal,
        )
        try:
            running = Running(url, Path(home_path), env or {}, process, Path(terminal.name))
            eventually(running.is_ready, seconds=600)
            yield running
        finally:
            process.terminate()
            process.wait(90)
