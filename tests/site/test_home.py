import base64
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dj_database_url
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from redis.connection import parse_url

from reins.site.home import Home, SetupError
from tests.stack import run_reins


def test_an_unprepared_home_can_be_read_and_nothing_is_created(tmp_path):
    home = Home(tmp_path / "home")
    assert dj_database_url.parse(home.database_url)["USER"] == "reins_app"
    assert home.secret_key != home.secret_key
    assert not home.path.exists()


def test_keys_are_private_and_made_once_however_many_prepare_at_once(tmp_path):
    home = Home(tmp_path / "home")

    def prepare(_):
        home.prepare()
        return home.master_key_file.read_text(), home.secret_key, home.database_url, home.redis_url

    with ThreadPoolExecutor(8) as pool:
        [(master_key, *_)] = set(pool.map(prepare, range(16)))
    assert len(base64.urlsafe_b64decode(master_key)) == 32
    assert {stat.S_IMODE(file.stat().st_mode) for file in home.keys.iterdir()} == {0o600}
    assert stat.S_IMODE(home.keys.stat().st_mode) == 0o700


@pytest.mark.parametrize("name", ["master.key", "reins_owner.password"])
def test_a_key_lost_from_beside_existing_data_is_not_replaced(tmp_path, name):
    home = Home(tmp_path)
    home.prepare()
    home.cluster.mkdir()
    home.prepare()
    (home.keys / name).unlink()
    with pytest.raises(SetupError, match=f"{name} is missing"):
        home.prepare()
    assert not (home.keys / name).exists()


def test_the_master_key_may_live_elsewhere_and_a_damaged_one_is_refused(tmp_path):
    elsewhere = tmp_path / "safe" / "key"
    home = Home(tmp_path / "home", {"REINS_MASTER_KEY_FILE": str(elsewhere)})
    home.prepare()
    elsewhere.write_text(elsewhere.read_text()[:-4])
    with pytest.raises(SetupError, match="not 32 bytes"):
        home.prepare()


def test_a_home_that_is_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match="REINS_HOME"):
        Home(tmp_path / "file").prepare()


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=60) | st.integers(60, 90).map("x".__mul__)
)
def test_any_home_has_socket_paths_that_fit_and_survive_a_url(name):
    home = Home(Path(f"/nonexistent/{name}"))
    postgres = Path(dj_database_url.parse(home.database_url)["HOST"], ".s.PGSQL.5432")
    valkey = Path(parse_url(home.redis_url)["path"])
    assert postgres.parent.parent == valkey.parent.parent
    assert max(len(bytes(postgres)), len(bytes(valkey))) <= 103
    assert "," not in str(postgres)


@pytest.mark.parametrize("arguments", [["up", "--help"], ["makemigrations", "--dry-run"]], ids=" ".join)
def test_commands_that_need_no_data_need_no_server_and_create_no_home(tmp_path, arguments):
    done = run_reins(tmp_path / "home", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "connect" not in done.stderr
    assert not (tmp_path / "home").exists()


def test_a_command_that_needs_the_database_says_to_start_reins(tmp_path):
    done = run_reins(tmp_path, "add_member", "acme", "ann@example.com", "owner")
    assert done.returncode == 1
    assert "Start `reins up`" in done.stderr
    assert "Traceback" not in done.stderr
