"""Secrets of the platform itself, such as the keys of shared models. The caller checks who may set one."""

import time
from functools import lru_cache

from django.db import transaction

from reins.core.masking import MaskingFormatter
from tenants.secrets import stores
from tenants.secrets.checks import check_name, clean_value
from tenants.secrets.stores import SecretUnavailable

FOLDER = "platform"


def put_platform_secret(name: str, value: str) -> None:
    """Within a transaction, the value is stored only once that commits."""
    check_name(name)
    value = clean_value(value)

    def put() -> None:
        stores.for_new_values().put(FOLDER, name, value)
        _read.cache_clear()

    transaction.on_commit(put)


def platform_secret(name: str) -> str:
    """Other processes see a new value within a second. Raises `SecretUnavailable`."""
    check_name(name)
    return _read(name, int(time.monotonic()))


@lru_cache(maxsize=256)
def _read(name: str, second: int) -> str:
    try:
        value = stores.for_new_values().get(FOLDER, name)
    except SecretUnavailable as error:
        raise SecretUnavailable(f"The secret {name} cannot be read. {error}", transient=error.transient) from None
    if value is None:
        raise SecretUnavailable(f"The secret {name} is not set. A platform operator can set it.")
    MaskingFormatter.hide(value)
    return value
