"""From a tool's `auth` to what a request carries."""

import base64
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import TypeVar

from reins.core.http import HttpError
from reins.core.masking import scrub
from tenants.secrets.access import SecretUnavailable
from tools.credentials.delegated import user_tokens
from tools.credentials.oauth import client_tokens, secret_values
from tools.credentials.spec import Auth
from tools.registry.transports.base import Line, Refused
from tools.registry.transports.email import as_web_address

T = TypeVar("T")
_SHORTEST_PASSWORD = 6  # hiding a shorter one by itself would garble ordinary words


@dataclass(frozen=True, repr=False)
class Credential:
    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    login: str = ""


def _credentials(auth: Auth | None, secret: str | None, address: str, line: Line) -> Iterator[Credential]:
    if auth is None:
        yield Credential()
    elif auth.type in ("oauth2_client", "oauth2_user"):
        for token in (client_tokens if auth.type == "oauth2_client" else user_tokens)(auth, secret, address, line):
            line.secrets.append(token)
            yield Credential({"Authorization": f"Bearer {token}"})
    else:
        for value in secret_values(str(secret), as_web_address(address), line):
            if auth.type == "api_key":
                yield Credential(query={auth.query: value}) if auth.query else Credential({auth.header: value})
            elif auth.type == "basic":
                user, _, password = value.partition(":")
                # Some services take a key as the user, with no password.
                if len(private := password or user) >= _SHORTEST_PASSWORD:
                    line.secrets.append(private)
                yield Credential({"Authorization": f"Basic {base64.b64encode(value.encode()).decode()}"}, login=value)
            else:
                yield Credential({"Authorization": f"Bearer {value}"})


@contextmanager
def _scrubbed(line: Line) -> Iterator[None]:
    try:
        yield
    except (HttpError, SecretUnavailable) as error:
        error.args = (scrub(str(error), line.secrets),)
        raise


def present(auth: Auth | None, secret: str | None, address: str, line: Line, use: Callable[[Credential], T]) -> T:
    """Try each credential until `use` is not `Refused` with a 401, which a service answers before it acts."""
    with _scrubbed(line):
        for credential in _credentials(auth, secret, address, line):
            try:
                return use(credential)
            except Refused as refusal:
                if refusal.status != HTTPStatus.UNAUTHORIZED:
                    raise
                last = refusal
        raise last
