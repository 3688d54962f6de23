"""Fetches PostgreSQL, pgvector and Valkey into a cache that all of a user's homes share."""

import asyncio
import hashlib
import os
import platform
import shutil
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock

from reins.site.home import SetupError

# A data folder belongs to one major version of PostgreSQL.
PACKAGES = ("postgresql 18.*", "pgvector 0.8.*", "valkey-server 9.*")


def programs(say: Callable[[str], None]) -> Path:
    """The folder that holds the programs. Only the first call needs the network."""
    # Root's own cache is closed to the user that PostgreSQL runs as.
    cache = platformdirs.site_cache_path("reins") if os.geteuid() == 0 else platformdirs.user_cache_path("reins")
    prefix = cache / f"servers-{hashlib.sha256(repr((PACKAGES, platform.machine())).encode()).hexdigest()[:12]}"
    complete = prefix / ".complete"
    if not complete.exists():
        say(f"Downloading PostgreSQL, pgvector and Valkey to {cache} (about 55 MB, once)")
        umask = os.umask(0o022)
        try:
            cache.mkdir(parents=True, exist_ok=True)
            # The programs hold their own path, so they cannot be installed elsewhere and moved in.
            with FileLock(cache / "servers.lock"):
                if not complete.exists():
                    shutil.rmtree(prefix, ignore_errors=True)
                    asyncio.run(_install(prefix, cache))
                    complete.touch()
        except Exception as error:  # rattler's errors share no narrower class.
            raise SetupError(
                f"Could not install PostgreSQL and Valkey in {cache}: {error}\n"
                "Check the network, name a mirror of conda-forge in REINS_CONDA_CHANNEL, "
                "or use your own servers through DATABASE_URL, DATABASE_OWNER_URL and REDIS_URL."
            ) from error
        finally:
            os.umask(umask)
    return prefix / "bin"


async def _install(prefix: Path, cache: Path) -> None:
    import rattler  # Large, and needed once.

    records = await rattler.solve(
        [os.environ.get("REINS_CONDA_CHANNEL") or "conda-forge"],
        PACKAGES,
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=os.isatty(2))
