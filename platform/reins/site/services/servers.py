"""Brings up the database and the broker, or checks the outside ones that replace them."""

from reins.site.home import Home, SetupError
from reins.site.services import install, postgres, valkey
from reins.site.services.supervisor import Supervisor


def start_servers(supervisor: Supervisor) -> None:
    home, say = supervisor.home, supervisor.say
    if not home.embeds_postgres:
        say("Using the PostgreSQL that DATABASE_URL names")
        check_owner(home)
    if not home.embeds_valkey:
        say("Using the server that REDIS_URL names")
        valkey.check(home)
    if home.embeds_valkey:
        programs = install.programs(say)
        say("Starting Valkey")
        supervisor.start(valkey.server(home, programs))
        supervisor.wait_until(lambda: valkey.answers(home), "Valkey")
    if home.embeds_postgres:
        programs = install.programs(say)
        say("Starting PostgreSQL")
        supervisor.start(postgres.server(home, programs))
        supervisor.wait_until(lambda: postgres.answers(home), "PostgreSQL")


def check_owner(home: Home) -> None:
    with home.connect() as app, home.connect(as_owner=True) as owner:
        if app.info.user == owner.info.user:
            raise SetupError(
                "Set DATABASE_OWNER_URL to the same database as DATABASE_URL, but with the role that owns it. "
                "Migrations need a role of their own, because a table's owner can lift its row-level security. "
                "docs/operations.md has the SQL that creates both roles."
            )
        if app.info.dbname != owner.info.dbname:
            raise SetupError(
                f"DATABASE_URL names the database {app.info.dbname}, but DATABASE_OWNER_URL names "
                f"{owner.info.dbname}. Name the same one in both."
            )
        if owner.execute("SELECT has_schema_privilege(current_schema(), 'CREATE')").fetchone() != (True,):
            raise SetupError(
                f"The role in DATABASE_OWNER_URL may not create tables. As a superuser, run: "
                f'ALTER DATABASE "{owner.info.dbname}" OWNER TO "{owner.info.user}"'
            )
