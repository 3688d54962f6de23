from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dj_database_url
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError
from django.core.management.commands import migrate
from django.db import connection

from reins.core.db import security
from reins.core.db.scope import briefly, rows


@contextmanager
def as_owner() -> Iterator[None]:
    if not settings.DATABASE_OWNER_URL:
        raise CommandError("Set DATABASE_OWNER_URL to the role that owns the tables: migrations run as it.")
    application = connection.settings_dict
    connection.close()
    connection.settings_dict = {**application, "OPTIONS": {}, **dj_database_url.parse(settings.DATABASE_OWNER_URL)}
    try:
        yield
    finally:
        connection.close()
        connection.settings_dict = application


class Command(migrate.Command):
    help = "Migrates as the database's owner, then confines the application's role to one tenant at a time."

    def execute(self, *args: Any, **options: Any) -> None:
        with briefly():
            [(role,)] = rows("SELECT current_user")
        with as_owner():
            super().execute(*args, **options)
            if not (options["app_label"] or options["plan"] or options["check_unapplied"]):
                try:
                    security.require_confined_role(role)
                except ImproperlyConfigured as error:
                    raise CommandError(str(error)) from None
                security.install(role)
