"""Which addresses may be connected to."""

from collections.abc import Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from django.conf import settings

from reins.core.http.urls import Origin

_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# What `is_global` passes, in some or all Python versions, though it is not on the internet.
_INTERNAL = (
    IPv4Network("168.63.129.16/32"),  # Azure's host agent
    IPv4Network("192.0.0.0/24"),
    IPv4Network("192.88.99.0/24"),
    IPv4Network("224.0.0.0/4"),
    IPv6Network("2001::/23"),
    IPv6Network("3fff::/20"),
)


def permitted(origin: Origin, address: str, allow: Sequence[str]) -> bool:
    """Whether `origin` may be reached at `address`, to which its host resolved."""
    return (
        is_public(address)
        or _listed(origin, address, tuple(allow))
        or _listed(origin, address, tuple(settings.EGRESS_ALLOW))
    )


@lru_cache(maxsize=1024)
def is_public(address: str) -> bool:
    ip = _unmapped(address)
    if isinstance(ip, IPv6Address):
        # These forms are delivered to the IPv4 address inside them.
        if ip in _NAT64:
            ip = IPv4Address(ip.packed[-4:])
        elif ip.sixtofour:
            ip = ip.sixtofour
        elif ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not any(ip in network for network in _INTERNAL)


def _unmapped(address: str) -> IPv4Address | IPv6Address:
    ip = ip_address(address)
    return (ip.ipv4_mapped or ip) if isinstance(ip, IPv6Address) else ip


@lru_cache(maxsize=1024)
def _listed(origin: Origin, address: str, entries: tuple[str, ...]) -> bool:
    ip = _unmapped(address)
    for entry in entries:
        host, port = _split_entry(entry.strip().lower())
        if port not in ("", str(origin.port)):
            continue
        if host.rstrip(".") == origin.host.rstrip("."):
            return True
        try:
            if ip in ip_network(host, strict=False):
                return True
        except ValueError:
            continue  # the name of another host
    return False


def _split_entry(entry: str) -> tuple[str, str]:
    if entry.startswith("["):
        host, _, port = entry[1:].partition("]")
        return host, port.removeprefix(":")
    if entry.count(":") == 1:
        host, _, port = entry.partition(":")
        return host, port
    return entry, ""
