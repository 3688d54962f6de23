"""Pure functions only: nothing here connects."""

from contextlib import suppress
from ipaddress import IPv6Address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reins.core.http import check_url
from reins.core.http.egress import is_public, permitted
from reins.core.http.urls import Origin, split_url

INTERNAL = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.9.9.9 169.254.1.1 172.16.0.1 192.0.0.192 192.168.1.1 198.18.0.1 224.0.0.1
    240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1
    2002:a00:1:: 2001::1 2001:db8::1 fc00::1 fe80::1 fe80::1%eth0 fec0::1 ff0e::1
"""


@pytest.mark.parametrize("address", INTERNAL.split())
def test_what_is_not_on_the_internet_is_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["8.8.8.8", "172.32.0.1", "100.128.0.1", "2606:4700::1", "64:ff9b::808:808"])
def test_internet_addresses_are_public(address):
    assert is_public(address)


@settings(derandomize=True, deadline=None)
@given(st.ip_addresses(v=4))
def test_wrapping_an_address_in_ipv6_does_not_change_the_verdict(ip):
    forms = [f"::ffff:{ip}", f"64:ff9b::{ip}", str(IPv6Address(b"\x20\x02" + ip.packed + bytes(10)))]
    assert {is_public(form) for form in forms} == {is_public(str(ip))}


@pytest.mark.parametrize(
    ("entry", "address", "allowed"),
    [
        ("shop.internal", "10.0.0.5", True),
        (" Shop.Internal:8080", "10.0.0.5", True),
        ("shop.internal:80", "10.0.0.5", False),
        ("internal", "10.0.0.5", False),
        ("10.0.0.5", "::ffff:10.0.0.5", True),
        ("10.0.0.5:8080", "10.0.0.5", True),
        ("10.0.0.0/24", "10.0.0.5", True),
        ("10.0.0.0/24", "10.0.1.5", False),
        ("fd00::/8", "fd00::5", True),
        ("fd00::/8", "10.0.0.5", False),
        ("[fd00::5]:8080", "fd00::5", True),
        ("[fd00::5]:80", "fd00::5", False),
        ("", "10.0.0.5", False),
    ],
)
def test_an_entry_allows_only_what_it_names(entry, address, allowed, settings):
    origin = Origin("http", "shop.internal", 8080)
    settings.EGRESS_ALLOW = []
    assert permitted(origin, address, [entry]) is allowed
    settings.EGRESS_ALLOW = [entry]
    assert permitted(origin, address, []) is allowed


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("localhost:11434/v1", "must start with"),
        ("ftp://example.com", "must start with"),
        ("https://me:hunter2@example.com", "password"),
        ("http:///v1", "no host"),
        ("http://example.com:99999", "malformed"),
        ("http://example.com:0", "malformed"),
        ("http://exa mple.com", "malformed"),
        ("http://a..b", "malformed"),
        ("http://[::1", "malformed"),
        pytest.param("http://example.com/" + "a" * 70_000, "longer", id="long"),
    ],
)
def test_a_bad_url_is_refused_with_the_cause(url, cause):
    with pytest.raises(ValueError, match=cause):
        check_url(url)


def test_hosts_are_normalised():
    assert split_url("HTTPS://Bücher.Example") == (Origin("https", "xn--bcher-kva.example", 443), "/")


@settings(derandomize=True, deadline=None)
@given(st.text(), st.text(st.characters(max_codepoint=0xDFFF, exclude_categories=())))
def test_no_url_can_break_out_of_the_request_line(host, path):
    for url in (f"http://{host}", f"http://example.com/{path}"):
        with suppress(ValueError):
            origin, target = split_url(url)
            assert all("!" <= character <= "~" for character in origin.host + target)
