"""The `reins` command: Django's management commands, on a prepared home."""

import os
import sys

import django
from django.conf import settings
from django.core import management
from django.db import OperationalError

from reins.site.home import Home, SetupError

# These read no key and no data, so they work before the first `reins up` and create nothing.
OFFLINE = {
    "check",
    "collectstatic",
    "eval",
    "compilemessages",
    "demo_shop",
    "diffsettings",
    "findstatic",
    "help",
    "makemessages",
    "makemigrations",
    "spectacular",
    "version",
}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "reins.site.settings")
    try:
        _run(["reins", *sys.argv[1:]])
    except SetupError as error:
        sys.exit(str(error))
    except OperationalError as error:
        sys.exit(f"The database failed: {error}")


def _run(argv: list[str]) -> None:
    name = argv[1] if len(argv) > 1 else "help"
    if name == "up":
        # It sets Django up by itself, once the keys and addresses that settings read exist.
        management.load_command_class("reins.site", name).run_from_argv(argv)
        return
    if name == "makemigrations":
        # It compares models with files. Given a database, it would first wait for that to answer.
        settings.DATABASES = {}
    if name not in OFFLINE and not name.startswith("-") and {"-h", "--help"}.isdisjoint(argv):
        try:
            _reach_database(migrating=name == "migrate")
        except SetupError:
            django.setup()
            if name in management.get_commands():  # Else Django's "did you mean" is the better answer.
                raise
    management.execute_from_command_line(argv)


def _reach_database(*, migrating: bool) -> None:
    home = Home.from_environment()
    if not home.embeds_postgres or home.path.exists():
        home.prepare()
    if migrating:
        from reins.site.services.servers import check_owner  # Other commands start faster without it.

        check_owner(home)
    else:
        home.connect().close()


if __name__ == "__main__":
    main()
