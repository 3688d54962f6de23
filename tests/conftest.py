"""Tests run as the application's database role and really commit. Each makes its own tenant, so none needs cleaning."""

import io
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from tests import stack
from tests.in_process import set_up_django

HOME = Path(tempfile.mkdtemp(prefix="reins-test-"))
ENVIRONMENT = {"REINS_EGRESS_ALLOW": "127.0.0.1"}

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_configure(config):
    # Not in the process that only hands out tests: its workers would inherit its home.
    if hasattr(config, "workerinput") or not config.getoption("numprocesses"):
        set_up_django(HOME, ENVIRONMENT)


def pytest_unconfigure():
    shutil.rmtree(HOME, ignore_errors=True)


@pytest.fixture(scope="session")
def db(django_db_blocker):
    from django.core.management import call_command
    from django.db import connection

    with stack.services(HOME), django_db_blocker.unblock():
        call_command("migrate", stdout=io.StringIO())
        yield
        connection.close()
        connection.close_pool()


@pytest.fixture(scope="module")
def worker(db):
    """A real Celery worker and the scheduler. Without this fixture, a test drives its runs itself."""
    from reins.core import valkey
    from runs.engine.waking import QUEUES

    valkey.client().delete(*QUEUES.values())
    children = [subprocess.Popen([*stack.REINS, command]) for command in ("worker", "scheduler")]
    yield
    for child in children:
        child.kill()
        child.wait()


@pytest.fixture
def shop(db):
    from tests.cast import Cast

    return Cast()


@pytest.fixture
def rival(db):
    """Another tenant."""
    from tests.cast import Cast

    return Cast()


@pytest.fixture
def open_desk(shop):
    """`open_desk(*turns, ...)` makes a tests.desk.Desk in the shop."""
    from tests.desk import Desk

    with ExitStack() as desks:
        yield lambda *turns, **options: desks.enter_context(Desk(shop, *turns, **options))


@pytest.fixture
def instant_retries(monkeypatch):
    monkeypatch.setattr("runs.engine.plan.RETRY_DELAYS", (-1, -1, -1))
