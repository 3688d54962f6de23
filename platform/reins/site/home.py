"""Where one installation keeps its data, keys and logs. Settings read this, so it knows nothing of Django."""

import base64
import hashlib
import os
import re
import secrets
import stat
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import quote

import platformdirs

if TYPE_CHECKING:
    import psycopg

DATABASE = "reins"
SUPERUSER, OWNER_ROLE, APP_ROLE = "postgres", "reins_owner", "reins_app"


class SetupError(Exception):
    """Reins cannot start. The message names the cause and the fix, and is shown without a traceback."""


@dataclass(frozen=True)
class Home:
    path: Path
    environment: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def from_environment(cls) -> Self:
        default = "/var/lib/reins" if os.geteuid() == 0 else platformdirs.user_data_dir("reins")
        return cls(Path(os.environ.get("REINS_HOME") or default).expanduser().resolve(), dict(os.environ))

    @property
    def keys(self) -> Path:
        return self.path / "keys"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def run(self) -> Path:
        return self.path / "run"

    @property
    def cluster(self) -> Path:
        return self.path / "postgres"

    @property
    def embeds_postgres(self) -> bool:
        return not self.environment.get("DATABASE_URL")

    @property
    def embeds_valkey(self) -> bool:
        return not self.environment.get("REDIS_URL")

    @property
    def database_url(self) -> str:
        return self.environment.get("DATABASE_URL") or self.embedded_database_url(APP_ROLE)

    @property
    def database_owner_url(self) -> str:
        if self.embeds_postgres:
            return self.embedded_database_url(OWNER_ROLE)
        # Only migrations need the owner, so web and workers can be run without its password.
        return self.environment.get("DATABASE_OWNER_URL") or self.database_url

    def embedded_database_url(self, role: str) -> str:
        socket_folder = quote(str(self._short_path / self.cluster.name), safe="")
        return f"postgresql://{role}:{self.password(role)}@{socket_folder}:5432/{DATABASE}"

    @property
    def redis_url(self) -> str:
        embedded = f"unix://:{self.password('valkey')}@{self._short_path}/run/valkey.sock?db=0"
        return self.environment.get("REDIS_URL") or embedded

    @property
    def secret_key(self) -> str:
        return _read_or_invent(self.keys / "secret.key")

    @property
    def master_key_file(self) -> Path:
        return Path(self.environment.get("REINS_MASTER_KEY_FILE") or self.keys / "master.key").expanduser().absolute()

    def password(self, account: str) -> str:
        return _read_or_invent(self._password_file(account))

    def prepare(self) -> None:
        """Creates whatever is missing, and never replaces a key. Several processes may do so at once."""
        if self.embeds_postgres and self.environment.get("DATABASE_OWNER_URL"):
            raise SetupError("DATABASE_OWNER_URL is set but DATABASE_URL is not. Set both, or neither.")
        try:
            for folder in (self.path, self.keys, self.logs, self.run):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._prepare_master_key()
            self._prepare_passwords()
            self.link_sockets()
        except OSError as error:
            raise SetupError(
                f"Cannot use {error.filename}: {error.strerror}. "
                f"REINS_HOME ({self.path}) and the master key's folder must be folders that you may write to."
            ) from error

    def link_sockets(self) -> None:
        link = self._short_path
        if link == self.path:
            return
        link.parent.mkdir(mode=0o700, exist_ok=True)
        folder = link.parent.lstat()
        if folder.st_uid != os.geteuid() or folder.st_mode & 0o077 or not stat.S_ISDIR(folder.st_mode):
            raise SetupError(f"{link.parent} is not private to you. Remove it, or choose a shorter REINS_HOME.")
        try:
            link.symlink_to(self.path)
        except FileExistsError:
            return

    @property
    def _short_path(self) -> Path:
        """The home, or a link to it: a socket's path holds 103 bytes, and clients misread commas and the like."""
        if re.fullmatch(r"[\w./-]{1,78}", str(self.path), re.ASCII):
            return self.path
        # Not TMPDIR, which may be long itself and differs between shells.
        private = Path(f"/tmp/reins-{os.geteuid()}")  # noqa: S108
        return private / hashlib.sha256(bytes(self.path)).hexdigest()[:24]

    def _password_file(self, account: str) -> Path:
        return self.keys / f"{account}.password"

    def _prepare_passwords(self) -> None:
        of_database = [self._password_file(role) for role in (SUPERUSER, OWNER_ROLE, APP_ROLE)]
        for file in (*of_database, self._password_file("valkey"), self.keys / "secret.key"):
            if file.exists():
                continue
            if file in of_database and self.cluster.exists():
                raise SetupError(f"{file} is missing, and the database needs it. Restore it from a backup.")
            _create(file, secrets.token_hex(32))

    def _prepare_master_key(self) -> None:
        file = self.master_key_file
        if not file.exists():
            if self._holds_data():
                raise SetupError(
                    f"The master key {file} is missing, and the existing database cannot be decrypted without it. "
                    "Restore it from a backup, or name its place in REINS_MASTER_KEY_FILE."
                )
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            _create(file, base64.urlsafe_b64encode(secrets.token_bytes(32)).decode())
        if not re.fullmatch(rb"[\w+/-]{43}=", file.read_bytes().strip()):
            raise SetupError(f"The master key {file} is not 32 bytes in base64. Restore it from a backup.")

    def _holds_data(self) -> bool:
        if self.embeds_postgres:
            return self.cluster.exists()
        with self.connect() as connection:
            return connection.execute("SELECT to_regclass('django_migrations')").fetchone() != (None,)

    def connect(self, *, as_owner: bool = False) -> "psycopg.Connection":
        """A plain connection that fails at once, where Django's pool would keep trying."""
        import psycopg  # Slow to import, and settings do not need it.

        try:
            return psycopg.connect(self.database_owner_url if as_owner else self.database_url, connect_timeout=10)
        except psycopg.Error as error:
            variable = "DATABASE_OWNER_URL" if as_owner else "DATABASE_URL"
            if self.embeds_postgres:
                message = f"The database in {self.path} does not answer. Start `reins up` with the same REINS_HOME."
            elif isinstance(error, psycopg.OperationalError):
                message = f"Cannot connect to the database that {variable} names: {str(error).splitlines()[0]}"
            else:
                # The parser's own message would quote the password.
                message = f"{variable} is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
            raise SetupError(message) from None


def _read_or_invent(file: Path) -> str:
    """Settings must load before the home is prepared, and until then no value has to last."""
    try:
        return file.read_text().strip()
    except OSError:
        return secrets.token_hex(32)


def _create(file: Path, text: str) -> None:
    """The file appears whole and private, and the first of several writers wins."""
    with tempfile.NamedTemporaryFile("w", dir=file.parent) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
        try:
            os.link(draft.name, file)
        except FileExistsError:
            return
