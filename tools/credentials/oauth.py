"""Asking an OAuth2 provider for tokens."""

import base64
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import quote_plus, urlencode

import msgspec

from reins.core import http
from reins.core.http.urls import split_url
from tenants.secrets.access import SecretUnavailable, values_for
from tools.credentials.spec import Auth
from tools.registry.transports.base import Line, before_sending


class Token(msgspec.Struct, frozen=True):
    access: str
    refresh: str | None
    stale_at: float

    @property
    def is_fresh(self) -> bool:
        return time.time() < self.stale_at


class _Granted(msgspec.Struct):
    access_token: str = ""
    refresh_token: str | None = None
    expires_in: float | None = None
    error: str = ""


class GrantRefused(SecretUnavailable):
    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass
class Slot:
    """A token that this process holds."""

    token: Token | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


@lru_cache(maxsize=4096)
def slot(*key: object) -> Slot:
    return Slot()


def keep_waiting(line: Line) -> None:
    """Between two tries at a lock."""
    line.left()
    if line.abort.wait(0.02):
        raise http.Aborted("The call was stopped.", sent=False)


@contextmanager
def holding(lock: threading.Lock, line: Line) -> Iterator[None]:
    while not lock.acquire(blocking=False):
        keep_waiting(line)
    try:
        yield
    finally:
        lock.release()


def secret_values(name: str, url: str, line: Line) -> list[str]:
    who = line.caller
    values = values_for(who.tenant_id, name, who.environment, url, since=who.since, epoch=who.epoch)
    line.secrets += values
    return values


def client_secrets(auth: Auth, name: str | None, address: str, line: Line) -> list[str]:
    """A token is as good as the secret behind it, so the secret's hosts must cover where either goes."""
    if name is None:
        return [""]
    for_address = secret_values(name, address, line)
    return [value for value in secret_values(name, str(auth.token_url), line) if value in for_address]


def request_token(auth: Auth, secret: str, grant: dict[str, str], line: Line) -> Token:
    client_id, url = auth.client_id, str(auth.token_url)
    if client_id is None:
        client_id, _, secret = secret.partition(":")
    line.secrets.append(secret)
    headers = {"Accept": "application/json", "Content-Type": "application/x-www-form-urlencoded"}
    if secret and auth.client_auth == "basic":
        pair = f"{quote_plus(client_id)}:{quote_plus(secret)}"
        headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    else:
        grant = {**grant, "client_id": client_id} | ({"client_secret": secret} if secret else {})
    with (
        before_sending(),
        http.request(
            "POST",
            url,
            headers=headers,
            body=urlencode(grant).encode(),
            timeout=line.left(),
            abort=line.abort,
            allow=line.allow,
            repeatable=False,  # codes and refresh tokens may be good for one use
            max_bytes=100_000,
        ) as response,
    ):
        status, body = response.status, response.read()
    provider = split_url(url)[0]
    if status >= 500 or status in (408, 429):
        raise SecretUnavailable(f"{provider} answered HTTP {status} when asked for a token.", transient=True)
    try:
        granted = msgspec.json.decode(body, type=_Granted, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError):
        granted = _Granted()
    if status >= 300 or not granted.access_token:
        # Only the code is repeated: a description may quote what was sent.
        code = granted.error if granted.error.isidentifier() and len(granted.error) < 40 else f"HTTP {status}"
        raise GrantRefused(f"{provider} gave no token ({code}). Check the tool's `auth` and its secret.", code)
    seconds = granted.expires_in or 1e9  # with no stated end, it serves until it is refused
    return Token(granted.access_token, granted.refresh_token, time.time() + seconds - min(30, seconds / 10))


def client_tokens(auth: Auth, name: str | None, address: str, line: Line) -> Iterator[str]:
    """The token in hand, and then a new one if the service refuses that."""
    secrets = client_secrets(auth, name, address, line)
    grant = {**auth.parameters, "grant_type": "client_credentials"}
    if auth.scopes:
        grant["scope"] = " ".join(auth.scopes)
    held = slot(line.caller.tenant_id, auth.token_url, auth.client_id, *secrets, *grant.items())
    refused = held.token
    if refused and refused.is_fresh:
        yield refused.access
    with holding(held.lock, line):
        # Another thread may have fetched one meanwhile.
        if held.token is None or held.token is refused:
            held.token = first_granted(auth, secrets, grant, line)
        token = held.token
    yield token.access


def first_granted(auth: Auth, secrets: list[str], grant: dict[str, str], line: Line) -> Token:
    """The provider may not have learnt of a rotation yet."""
    for secret in secrets[:-1]:
        try:
            return request_token(auth, secret, grant, line)
        except GrantRefused:
            continue
    return request_token(auth, secrets[-1], grant, line)
