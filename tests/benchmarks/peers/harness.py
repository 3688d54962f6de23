"""Installs the peers under build/, and drives each in a process of its own."""

import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import psycopg

HERE = Path(__file__).parent
CONFIGURATIONS = {
    "langgraph": [("direct", 2), ("direct", 8)],
    "dbos": [("direct", 2), ("direct", 8), ("queued", 16)],
}


def install(folder):
    python, pins = folder / "bin/python", HERE / "requirements.txt"
    installed = folder / pins.name
    if not installed.exists() or installed.read_text() != pins.read_text():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--requirement", pins], check=True)
        installed.write_text(pins.read_text())
    return python


@contextmanager
def peer(python, system, database_url, server_url):
    """Yields the process's id, and a function to time for each configuration."""
    with psycopg.connect(database_url) as connection:
        connection.execute("CREATE SCHEMA IF NOT EXISTS peers")
    # SQLAlchemy finds a socket's folder only in the query.
    parts = psycopg.conninfo.conninfo_to_dict(database_url)
    query = urlencode({"host": parts["host"], "options": "-csearch_path=peers"})
    url = f"postgresql://{parts['user']}:{parts['password']}@/{parts['dbname']}?{query}"
    command = [python, "-P", HERE / "contender.py", system, url, server_url]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def work(mode, threads, runs):
            print(mode, threads, runs, file=process.stdin, flush=True)
            assert process.stdout.readline() == "done\n"

        try:
            names = CONFIGURATIONS[system]
            yield process.pid, {(system, f"{mode}, {n} threads"): partial(work, mode, n) for mode, n in names}
        finally:
            process.kill()
