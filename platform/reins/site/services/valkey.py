"""The embedded Valkey: a private socket, and nothing on disk, since token deltas pass through it unmasked."""

from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from reins.site.home import Home, SetupError
from reins.site.services.child import Child

SETTINGS = """\
port 0
unixsocket valkey.sock
unixsocketperm 600
save ""
appendonly no
crash-log-enabled no
"""


def server(home: Home, programs: Path) -> Child:
    # A password on the command line would show in `ps`.
    settings = home.run / "valkey.conf"
    settings.touch(mode=0o600)
    settings.write_text(f"{SETTINGS}requirepass {home.password('valkey')}\n")
    return Child(home, "valkey", [programs / "valkey-server", settings], {"cwd": home.run, "env": {"LC_ALL": "C"}})


def check(home: Home) -> None:
    try:
        with redis.Redis.from_url(home.redis_url, socket_timeout=10, retry=Retry(NoBackoff(), 0)) as client:
            client.ping()
    except ValueError:
        raise SetupError("REDIS_URL is not of the form redis://:PASSWORD@HOST:PORT/0.") from None
    except redis.RedisError as error:
        raise SetupError(f"Cannot connect to the server that REDIS_URL names: {error}") from None


def answers(home: Home) -> bool:
    try:
        check(home)
    except SetupError:
        return False
    return True
