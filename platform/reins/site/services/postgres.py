"""The embedded PostgreSQL: one cluster a home, reached only through a socket in its private data folder."""

import os
import pwd
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

from reins.site.home import APP_ROLE, DATABASE, OWNER_ROLE, SUPERUSER, Home, SetupError
from reins.site.services.child import Child

# Error messages quote the values that caused them, so only the levels above ERROR are logged, and no statement.
DISCREET = ("--log_min_error_statement=panic", "--log_error_verbosity=terse")
SETTINGS = (*DISCREET, "--log_min_messages=log", "--listen_addresses=", "--unix_socket_directories=.", "--port=5432")

# Written to postgresql.conf, where an operator may change them.
DEFAULTS = ("max_connections=300", "shared_buffers=256MB", "jit=off", "timezone=UTC", "log_timezone=UTC")


def server(home: Home, programs: Path) -> Child:
    if not home.cluster.exists():
        _create_cluster(home, programs)
    data, options = _launch(home.cluster)
    # SIGTERM would wait for every client to leave.
    return Child(home, "postgres", [programs / "postgres", "-D", data, *SETTINGS], options, signal.SIGINT)


def answers(home: Home) -> bool:
    try:
        home.connect().close()
    except SetupError:
        return False
    return True


def _create_cluster(home: Home, programs: Path) -> None:
    """Works in a draft folder, so that an interrupted first start leaves no half-made database."""
    draft = home.cluster.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    data, options = _launch(draft)

    def run(program: str, *arguments: str, script: str = "") -> None:
        command = [str(programs / program), *arguments]
        done = subprocess.run(command, input=script, capture_output=True, text=True, **options)  # noqa: S603
        if done.returncode:
            raise SetupError(f"Could not create the database in {home.cluster}:\n{done.stderr.strip()}")

    locale = ("--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8")
    defaults = (f"--set={setting}" for setting in DEFAULTS)
    access = (f"--username={SUPERUSER}", "--auth-local=scram-sha-256", "--auth-host=reject")
    run("initdb", "-D", data, *access, *locale, *defaults)
    script = f"""
        ALTER ROLE {SUPERUSER} PASSWORD '{home.password(SUPERUSER)}'
        CREATE ROLE {OWNER_ROLE} LOGIN PASSWORD '{home.password(OWNER_ROLE)}'
        CREATE ROLE {APP_ROLE} LOGIN PASSWORD '{home.password(APP_ROLE)}'
        CREATE EXTENSION vector
        CREATE DATABASE {DATABASE} OWNER {OWNER_ROLE}
    """
    run("postgres", "--single", "-D", data, "--exit_on_error=on", *DISCREET, "template1", script=script)
    draft.rename(home.cluster)


def _launch(folder: Path) -> tuple[str, dict[str, Any]]:
    """The name by which PostgreSQL's programs reach the data folder, and how to start them."""
    # They get none of our environment, which may hold keys.
    options: dict[str, Any] = {"cwd": folder, "env": {"PATH": os.defpath, "LC_ALL": "C"}}
    if os.geteuid() != 0:
        return str(folder), options

    # PostgreSQL refuses to run as root.
    if folder.stat().st_uid == 0:
        nobody = pwd.getpwnam("nobody")
        for path in (*folder.rglob("*"), folder):
            os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)
    owner = folder.stat()
    options |= {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
    # The process enters the folder while still root. Linux lets it name that folder without passing through the
    # ones above, so they can stay closed.
    if Path("/proc/self/cwd").exists():
        return "/proc/self/cwd", options
    folder.parent.chmod(folder.parent.stat().st_mode | 0o001)  # Each folder in the home is closed by itself.
    if closed := [str(parent) for parent in folder.parents if not parent.stat().st_mode & 0o001]:
        raise SetupError(
            f"PostgreSQL cannot run as root, and other users cannot enter {', '.join(closed)}. "
            "Run Reins as an ordinary user, or open the way with `chmod o+x`."
        )
    return str(folder), options
