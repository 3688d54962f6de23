"""The TCP ports that Reins listens on."""

import argparse
import errno
import socket
from contextlib import suppress

from reins.site.home import Home, SetupError

LOOPBACK = "127.0.0.1"


def port_number(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**16:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 1 to 65535")
    return int(text)


def listen(port: int, host: str = LOOPBACK) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SetupError(f"Port {port} is already in use. Stop what uses it, or choose one with --port.") from None
        raise SetupError(f"Cannot listen on port {port} of {host}: {error.strerror}") from None


def free_port(wanted: int = 0) -> int:
    with listen(wanted) as listener:
        return int(listener.getsockname()[1])


def accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def demo_shop_port(home: Home) -> int:
    """The same one as last time if it is free, since the demo's tools hold it in their URLs."""
    remembered = home.path / "demo-shop.port"
    with suppress(FileNotFoundError, ValueError, SetupError):
        return free_port(int(remembered.read_text()))
    port = free_port()
    remembered.write_text(f"{port}\n")
    return port
