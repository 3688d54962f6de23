"""Uploaded files, in a folder for each tenant and under names of our own."""

from collections.abc import Iterable
from functools import partial
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, Storage
from django.db import transaction

from reins.core.db.fields import new_id


def storage() -> Storage:
    return FileSystemStorage(settings.KNOWLEDGE_FILES, file_permissions_mode=0o600, directory_permissions_mode=0o700)


def keep(tenant_id: UUID, content: "File[Any]") -> str:
    return storage().save(f"{tenant_id.hex}/{new_id().hex}", content)


def discard(names: Iterable[str]) -> None:
    for name in filter(None, names):
        transaction.on_commit(partial(storage().delete, name), robust=True)
