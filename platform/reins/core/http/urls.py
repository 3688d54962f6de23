"""The URLs that may be called."""

import re
from functools import lru_cache
from typing import NamedTuple

from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

MAX_URL_LENGTH = 65_536
_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?|\[[0-9a-f:.]+\]")


class Origin(NamedTuple):
    scheme: str
    host: str  # lower-case ASCII, and an IPv6 address has no brackets
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def host_header(self) -> str:
        return str(self).removesuffix(f":{_PORTS[self.scheme]}")


def check_url(url: str) -> None:
    """Raise ValueError with the cause unless `url` is well formed. Nothing is looked up."""
    split_url(url)


@lru_cache(maxsize=256)
def split_url(url: str) -> tuple[Origin, str]:
    """The origin, and the escaped path with its query."""
    if len(url) > MAX_URL_LENGTH:
        raise ValueError(f"The URL is longer than {MAX_URL_LENGTH:,} characters.")
    if not url[:8].lower().startswith(("http://", "https://")):
        raise ValueError("The URL must start with http:// or https://.")
    try:
        parts = parse_url(url)
    except LocationParseError:
        raise ValueError("The URL's host or port is malformed.") from None
    if parts.auth is not None:
        raise ValueError("The URL must not hold a user name or password. Use a secret instead.")
    if not parts.host:
        raise ValueError("The URL has no host.")
    if len(parts.host) > 254 or not _HOST.fullmatch(parts.host) or parts.port == 0:
        raise ValueError("The URL's host or port is malformed.")
    scheme = str(parts.scheme)
    return Origin(scheme, parts.host.strip("[]"), parts.port or _PORTS[scheme]), parts.request_uri
