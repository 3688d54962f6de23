"""A person's latest upload, kept between its preview and its import."""

import zlib

from reins.core import valkey
from tenants.actors import Actor
from tenants.models.base import data_key

KEPT_SECONDS = 3600


def _slot(actor: Actor) -> str:
    return valkey.name(actor.tenant.pk, "import", actor.member and actor.member.pk)


def _token(data: bytes, actor: Actor) -> str:
    return data_key(actor.tenant.pk).digest(data)[:16]


def keep(data: bytes, actor: Actor) -> str:
    sealed = data_key(actor.tenant.pk).encrypt(zlib.compress(data, 1), _slot(actor).encode())
    valkey.client().set(_slot(actor), sealed, ex=KEPT_SECONDS)
    return _token(data, actor)


def fetch(token: str, actor: Actor) -> bytes | None:
    """The token stops a page left open from importing a later upload."""
    sealed = valkey.client().get(_slot(actor))
    if not isinstance(sealed, bytes):
        return None
    data = zlib.decompress(data_key(actor.tenant.pk).decrypt(sealed, _slot(actor).encode()))
    return data if _token(data, actor) == token else None
