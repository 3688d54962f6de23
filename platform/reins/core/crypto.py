"""Envelope encryption: the master key, a file, wraps each tenant's data key."""

import base64
import hmac
import os
from functools import cache
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

NONCE_BYTES = 12


class Key:
    """`context` ties a ciphertext to its place, so that it cannot be moved to another row."""

    def __init__(self, material: bytes) -> None:
        self._cipher = AESGCM(hmac.digest(material, b"encrypt", "sha256"))
        self._hashing = hmac.digest(material, b"hash", "sha256")

    def encrypt(self, data: bytes, context: bytes) -> bytes:
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, data, context)

    def decrypt(self, sealed: bytes, context: bytes) -> bytes:
        return self._cipher.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], context)

    def digest(self, data: bytes) -> str:
        """Keyed, because a plain hash beside a masked value falls to guessing."""
        return hmac.digest(self._hashing, data, "sha256").hex()


@cache
def master_key() -> Key:
    return Key(base64.urlsafe_b64decode(Path(settings.MASTER_KEY_FILE).read_bytes().strip()))


def new_wrapped_key(context: bytes) -> bytes:
    return master_key().encrypt(os.urandom(32), context)


def unwrap_key(wrapped: bytes, context: bytes) -> Key:
    try:
        return Key(master_key().decrypt(wrapped, context))
    except InvalidTag:
        raise ImproperlyConfigured(
            f"{settings.MASTER_KEY_FILE} is not the master key that this database was written with."
        ) from None
