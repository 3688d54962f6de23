"""The names, values and hosts that a secret may have. No message repeats what was entered."""

import re
from collections.abc import Iterable

from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from reins.core.http.urls import Origin, split_url
from reins.core.specs import NAME

MOST_BYTES = 8000  # Common servers refuse a longer header.
MOST_HOSTS = 50


def check_name(name: str) -> None:
    if not re.fullmatch(NAME, name):
        raise Invalid.at("name", _("A name has 1 to 64 letters, digits, hyphens or underscores."))


def clean_value(value: str) -> str:
    value = value.rstrip("\r\n")
    if not value.strip():
        fault = _("The value is empty.")
    elif not value.isprintable():
        fault = _("The value holds a line break or an invisible character, which cannot go in a header.")
    elif value != value.strip():
        fault = _("The value starts or ends with a space, which a header would lose.")
    elif len(value.encode()) > MOST_BYTES:
        fault = _("The value is longer than %(most)d bytes, which is too long for a header.") % {"most": MOST_BYTES}
    else:
        return value
    raise Invalid.at("value", fault)


def clean_hosts(hosts: Iterable[str]) -> list[str]:
    """Each as `host` or `host:port`. A pasted URL stands for its host and port."""
    entered = [host.strip() for host in hosts]
    if not 0 < len(entered) <= MOST_HOSTS:
        raise Invalid.at("hosts", _("Name 1 to %(most)d hosts that the value may be sent to.") % {"most": MOST_HOSTS})
    cleaned = set()
    for position, host in enumerate(entered, 1):
        try:
            origin = split_url(host if "://" in host else f"https://{host}")[0]
        except ValueError:
            fault = _("Host %(position)d is not like api.example.com or api.example.com:8443. There are no wildcards.")
            raise Invalid.at("hosts", fault % {"position": position}) from None
        has_port = "://" in host or re.search(r":\d+\Z", host.partition("/")[0])
        cleaned.add(str(origin) if has_port else _without_port(str(origin)))
    return sorted(cleaned)


def _without_port(host: str) -> str:
    return re.sub(r":\d+\Z", "", host)


def covers(hosts: list[str], target: Origin | str) -> bool:
    return str(target) in hosts or _without_port(str(target)) in hosts
