import os
import re
import signal

import psutil
import pytest
import urllib3

from reins.site.services.ports import free_port, listen
from tests.stack import eventually, reins_up, run_reins, services


def pids(home):
    return {file.stem: int(file.read_text()) for file in (home / "run").glob("*.pid")}


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def status(up, path, key=""):
    try:
        return urllib3.request("GET", up.url + path, headers={"Authorization": f"Bearer {key}"}, retries=False).status
    except urllib3.exceptions.HTTPError:
        return None


def add_owner(up):
    return up.reins("add_member", "acme", "ann@example.com", "owner", "--api-key").splitlines()[-1]


def refusal(home, *args, env=None):
    done = run_reins(home, *args, env=env)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr


def generated(output):
    """The passwords and keys among what was printed: long words of mixed case."""
    words = re.findall(r"(?<![\w/.-])[\w-]{12,}(?![\w/.@-])", output)
    return {word for word in words if word not in (word.lower(), word.upper(), word.capitalize())}


def test_a_home_outlives_the_death_of_any_process_and_shows_its_passwords_once(tmp_path):
    port = free_port()
    with reins_up(tmp_path, "--port", port) as first:
        key, shown = add_owner(first), generated(first.output)
        assert shown, first.output
        assert "already running" in refusal(tmp_path, "up", "--port", port)

        original = pids(tmp_path)
        assert set(original) == {"postgres", "valkey", "web", "worker1", "scheduler", "indexer", "demo_shop"}
        for pid in original.values():
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: set(pids(tmp_path).values()).isdisjoint(original.values()))
        eventually(lambda: status(first, "/readyz") == 200)
        assert status(first, "/api/v1/runs?q=my-private-search", key) == 200

        os.kill(first.pid, signal.SIGKILL)
        first.process.wait()
        orphans = pids(tmp_path).values()

    with reins_up(tmp_path, "--port", port) as second:
        assert not any(map(alive, orphans))
        assert status(second, "/api/v1/runs", key) == 200
        assert not generated(second.output)
        children = pids(tmp_path).values()

    assert second.process.returncode == 0
    assert not any(map(alive, children))
    assert not pids(tmp_path)
    logs = "".join(file.read_text() for file in (tmp_path / "logs").iterdir())
    secrets = {key, "my-private-search", *shown, *(file.read_text() for file in (tmp_path / "keys").iterdir())}
    assert not [secret for secret in secrets if secret in logs]


def test_outside_servers_replace_the_embedded_ones_and_need_the_same_master_key(tmp_path):
    home = tmp_path / "home"
    with services(tmp_path / "outside") as outside:
        env = {"DATABASE_URL": outside.database_url, "REDIS_URL": outside.redis_url}
        assert "Set DATABASE_OWNER_URL" in refusal(home, "up", "--port", free_port(), env=env)
        env["DATABASE_OWNER_URL"] = outside.database_owner_url
        with reins_up(home, "--no-demo", "--workers", 2, env=env) as up:
            assert set(pids(home)) == {"web", "worker1", "worker2", "scheduler", "indexer"}
            assert status(up, "/api/v1/runs", add_owner(up)) == 200
            os.kill(up.pid, signal.SIGINT)
            assert up.process.wait(60) == 0
        assert not (home / "postgres").exists()
        assert "master key" in refusal(tmp_path / "another", "up", "--port", free_port(), env=env)


def test_a_taken_port_is_refused_before_anything_starts(tmp_path):
    with listen(0) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is already in use" in refusal(tmp_path, "up", "--port", port)
    assert not (tmp_path / "postgres").exists()


@pytest.mark.parametrize("port", ["0", "65536", "http"])
def test_an_impossible_port_is_named(tmp_path, port):
    done = run_reins(tmp_path, "up", "--port", port)
    assert done.returncode == 2
    assert "is not a port" in done.stderr
