from typing import Any

from cryptography.exceptions import InvalidTag
from django.core.signing import JSONSerializer

from reins.core.crypto import master_key

CONTEXT = b"session"


class EncryptedSerializer(JSONSerializer):
    """Sessions are rows, and hold secrets in passing: a second factor being set up, or an OAuth verifier."""

    def dumps(self, obj: Any) -> bytes:
        return master_key().encrypt(super().dumps(obj), CONTEXT)

    def loads(self, data: bytes) -> Any:
        try:
            return super().loads(master_key().decrypt(data, CONTEXT))
        except InvalidTag:
            return {}
