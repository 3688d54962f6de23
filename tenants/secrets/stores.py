"""Where values are kept. A store has one folder for each tenant, and one for the platform."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidTag
from django.conf import settings

from reins.core.crypto import master_key
from reins.core.errors import Refusal


class SecretUnavailable(Refusal):
    """Names the secret, the cause and the fix."""

    status = HTTPStatus.SERVICE_UNAVAILABLE

    def __init__(self, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient


class Files:
    name = "files"

    @contextmanager
    def _folder(self, folder: str) -> Iterator[Path]:
        try:
            yield Path(settings.HOME) / "secrets" / folder
        except OSError as error:
            raise SecretUnavailable(f"The secrets folder in REINS_HOME cannot be used: {error.strerror}.") from None
        except (InvalidTag, ValueError):
            raise SecretUnavailable("Its file is damaged, or was written with another master key.") from None

    def put(self, folder: str, key: str, value: str) -> None:
        with self._folder(folder) as path:
            for each in (path.parent, path):
                each.mkdir(mode=0o700, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path, prefix=".", delete=False) as file:
                file.write(master_key().encrypt(value.encode(), f"secret {folder}/{key}".encode()))
                file.flush()
                os.fsync(file.fileno())
            Path(file.name).replace(path / key)
            # The name must be on disk before the database commits a reference to it.
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def get(self, folder: str, key: str) -> str | None:
        with self._folder(folder) as path, suppress(FileNotFoundError):
            return master_key().decrypt((path / key).read_bytes(), f"secret {folder}/{key}".encode()).decode()
        return None

    def destroy(self, folder: str, key: str) -> None:
        with self._folder(folder) as path:
            (path / key).unlink(missing_ok=True)

    def held(self, folder: str) -> list[str]:
        with self._folder(folder) as path:
            return [each.name for each in path.glob("[!.]*")]


class Vault:
    """The KV version 2 engine of Vault or OpenBao."""

    name = "vault"

    @contextmanager
    def _engine(self, *parts: str, missing_ok: bool = True) -> Iterator[tuple[Any, dict[str, str]]]:
        import hvac  # Slow to import, and most installations never need it.
        from hvac import exceptions

        if not settings.VAULT_URL:
            raise SecretUnavailable("Its value is in Vault, but REINS_VAULT_URL is not set.")
        client = hvac.Client(settings.VAULT_URL, self._token(), timeout=5)
        place = {"mount_point": settings.VAULT_MOUNT, "path": "/".join((settings.VAULT_PATH, *parts))}
        try:
            yield client.secrets.kv.v2, place
        except (exceptions.Forbidden, exceptions.Unauthorized):
            raise SecretUnavailable(
                "Vault refused the token. Check its policy, its expiry and REINS_VAULT_MOUNT."
            ) from None
        except (exceptions.InvalidPath, exceptions.InvalidRequest) as error:
            # Vault answers 404 without an explanation for a missing key, and with one for a missing engine.
            if error.errors or not missing_ok:
                raise SecretUnavailable(f"Vault has no KV version 2 engine at {settings.VAULT_MOUNT}.") from None
        except (exceptions.VaultError, OSError) as error:
            raise SecretUnavailable(f"Vault cannot be reached ({type(error).__name__}).", transient=True) from None
        finally:
            client.adapter.close()

    def _token(self) -> str:
        try:
            # Read each time, since Vault's agent replaces it.
            file = settings.VAULT_TOKEN_FILE
            return (Path(file).read_text() if file else settings.VAULT_TOKEN).strip()
        except OSError as error:
            raise SecretUnavailable(f"REINS_VAULT_TOKEN_FILE cannot be read: {error.strerror}.") from None

    def put(self, folder: str, key: str, value: str) -> None:
        with self._engine(folder, key, missing_ok=False) as (engine, place):
            version = engine.create_or_update_secret(secret={"value": value}, **place)["data"]["version"]
            if version > 1:
                engine.destroy_secret_versions(versions=[version - 1], **place)

    def get(self, folder: str, key: str) -> str | None:
        with self._engine(folder, key) as (engine, place):
            return str(engine.read_secret_version(raise_on_deleted_version=True, **place)["data"]["data"]["value"])
        return None

    def destroy(self, folder: str, key: str) -> None:
        with self._engine(folder, key, missing_ok=False) as (engine, place):
            engine.delete_metadata_and_all_versions(**place)

    def held(self, folder: str) -> list[str]:
        with self._engine(folder) as (engine, place):
            return list(engine.list_secrets(**place)["data"]["keys"])
        return []


STORES: dict[str, Files | Vault] = {Files.name: Files(), Vault.name: Vault()}


def for_new_values() -> Files | Vault:
    return STORES[Vault.name if settings.VAULT_URL else Files.name]
