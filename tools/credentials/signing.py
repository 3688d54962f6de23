"""The token with which a service can check for itself on whose authority a call is made."""

import base64
import hashlib
import time
from functools import cache
from typing import Any

import msgspec
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.hashes import SHA256
from django.conf import settings

from reins.core.crypto import master_key
from reins.core.specs import canonical, content_hash
from tools.registry.transports.base import Caller

HEADER = "Reins-Token"
SECONDS = 120
_ES256 = ec.ECDSA(SHA256())


def base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


@cache
def _key() -> ec.EllipticCurvePrivateKey:
    curve = ec.SECP256R1()
    return ec.derive_private_key(int(master_key().digest(b"call token key"), 16) % (curve.group_order - 1) + 1, curve)


@cache
def public_key() -> dict[str, str]:
    """As a JWK, named by its RFC 7638 thumbprint."""
    point = _key().public_key().public_numbers()
    key = {"kty": "EC", "crv": "P-256", "x": base64url(point.x.to_bytes(32)), "y": base64url(point.y.to_bytes(32))}
    return {**key, "kid": base64url(hashlib.sha256(canonical(key)).digest()), "alg": "ES256", "use": "sig"}


@cache
def _head() -> str:
    return base64url(canonical({"alg": "ES256", "typ": "JWT", "kid": public_key()["kid"]}))


def _whole_numbers(value: Any) -> Any:
    """Most languages cannot tell 25.0 from 25 once they have read it."""
    if isinstance(value, dict):
        return {name: _whole_numbers(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def sign(caller: Caller, audience: str, tool: str, arguments: dict[str, Any]) -> str:
    now = int(time.time())
    claims = {
        "iss": settings.PUBLIC_URL,
        "aud": audience,
        "iat": now,
        "exp": now + SECONDS,
        "sub": caller.member_id,
        "tenant": caller.tenant_id,
        "end_user": caller.end_user or None,
        "environment": caller.environment,
        "agent": caller.agent,
        "agent_version": caller.agent_version_id,
        "run": caller.run_id,
        "approval": caller.approval_id,
        "tool": tool,
        "call": caller.key,
        "arguments_sha256": content_hash(_whole_numbers(arguments)),
    }
    signed = f"{_head()}.{base64url(msgspec.json.encode(claims))}"
    r, s = decode_dss_signature(_key().sign(signed.encode(), _ES256))
    return f"{signed}.{base64url(r.to_bytes(32) + s.to_bytes(32))}"
