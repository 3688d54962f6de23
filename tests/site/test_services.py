import os
import signal
import subprocess
import sys
from contextlib import closing

import psutil
import psycopg
import pytest
import redis

from reins.site.home import SUPERUSER, Home, SetupError
from reins.site.services import child, ports, valkey
from reins.site.services.child import Child
from reins.site.services.servers import check_owner
from reins.site.services.supervisor import supervise
from tests.stack import services


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Too deep for a socket's path, and awkwardly named."""
    with services(tmp_path_factory.mktemp("home") / "Ann's 数据, 100%" / ("deep" * 30)) as home:
        yield home


@pytest.fixture
def idle(tmp_path):
    home = Home(tmp_path)
    home.prepare()
    return home


def test_postgres_is_durable_and_neither_role_is_privileged(served):
    with served.connect() as app:
        shown = [app.execute(f"SHOW {name}").fetchone()[0] for name in ("fsync", "server_encoding", "listen_addresses")]
        assert shown == ["on", "UTF8", ""]
        assert app.execute("SELECT upper('é'), '[0,3]'::vector <-> '[4,0]'").fetchone() == ("É", 5)
        privileged = "SELECT rolname FROM pg_roles WHERE rolsuper OR rolbypassrls OR rolcreaterole"
        assert app.execute(privileged).fetchall() == [(SUPERUSER,)]
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            app.execute("CREATE TABLE mine ()")


def test_both_servers_want_their_password(served):
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(served.database_url, user=SUPERUSER)
    psycopg.connect(served.embedded_database_url(SUPERUSER)).close()
    with pytest.raises(redis.AuthenticationError):
        redis.Redis.from_url(served.redis_url.replace(served.password("valkey"), "wrong")).ping()


def test_failed_statements_leave_no_values_in_the_log(served):
    with psycopg.connect(served.database_owner_url, autocommit=True) as owner:
        owner.execute("CREATE TEMPORARY TABLE people (email text UNIQUE)")
        for statement in ("INSERT INTO people VALUES (%(email)s), (%(email)s)", "SELECT %(email)s::uuid"):
            with pytest.raises(psycopg.Error, match=r"ann@example\.com"):
                owner.execute(statement, {"email": "ann@example.com"})
    log = (served.logs / "postgres.log").read_text()
    assert "ready to accept connections" in log
    assert "ann@example.com" not in log


def test_valkey_has_no_port_and_saves_nothing(served):
    with redis.Redis.from_url(served.redis_url) as client:
        assert client.config_get("port", "save", "appendonly") == {"port": "0", "save": "", "appendonly": "no"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root has privileges to drop")
def test_postgres_runs_as_a_user_who_cannot_enter_the_home(served):
    server = psutil.Process(int((served.run / "postgres.pid").read_text()))
    assert 0 not in (*server.uids(), *server.gids())
    assert (served.path.stat().st_uid, served.path.stat().st_mode & 0o077) == (0, 0)


def test_outside_urls_that_cannot_work_name_the_fix(served, tmp_path):
    def check(owner_url):
        check_owner(Home(tmp_path, {"DATABASE_URL": served.database_url, "DATABASE_OWNER_URL": owner_url}))

    check(served.database_owner_url)
    for owner_url, message in [
        ("", "Set DATABASE_OWNER_URL"),
        (served.database_url, "Set DATABASE_OWNER_URL"),
        (served.database_owner_url.replace(served.password("reins_owner"), "wrong"), "OWNER_URL names.*password"),
        (served.database_owner_url.removesuffix("reins") + "postgres", "Name the same one"),
        ("owner:hunter2", "^DATABASE_OWNER_URL is not of the form"),
    ]:
        with pytest.raises(SetupError, match=message):
            check(owner_url)
    for redis_url in ("nonsense", f"unix://{tmp_path}/absent.sock"):
        with pytest.raises(SetupError, match="REDIS_URL"):
            valkey.check(Home(tmp_path, {"REDIS_URL": redis_url}))


def test_a_child_that_cannot_start_is_reported_in_its_own_words(idle):
    with supervise(idle, print) as supervisor:
        supervisor.start(Child(idle, "broken", ["sh", "-c", "echo no such setting; exit 3"]))
        with pytest.raises(SetupError, match=r"(?s)broken cannot start.*no such setting"):
            supervisor.wait_until(lambda: False, "It")


def test_a_stale_pid_file_never_ends_a_stranger(idle):
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as stranger:
        (idle.run / "worker1.pid").write_text(str(stranger.pid))
        with supervise(idle, print):
            assert not (idle.run / "worker1.pid").exists()
        stranger.terminate()
    assert stranger.returncode == -signal.SIGTERM


def test_a_long_log_is_cut_and_its_newest_part_kept(idle, monkeypatch):
    monkeypatch.setattr(child, "LOG_BYTES", 100)
    chatty = Child(idle, "chatty", [sys.executable, "-c", "print('x' * 1000, 'newest')"])
    chatty.start()
    chatty.process.wait()
    chatty.trim_log()
    assert chatty.log.read_text() == ""
    assert (idle.logs / "chatty.log.1").read_text() == "x" * 92 + " newest\n"


def test_the_demo_shop_keeps_its_port_unless_it_is_taken(idle):
    first = ports.demo_shop_port(idle)
    assert ports.demo_shop_port(idle) == first
    with closing(ports.listen(first)):
        second = ports.demo_shop_port(idle)
    assert ports.demo_shop_port(idle) == second != first
