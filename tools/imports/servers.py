"""Where an operation's requests go."""

from urllib.parse import urlsplit

from django.utils.translation import gettext as _

from reins.core.errors import Invalid, Problem
from tools.imports.source import Operation, Source, Unsupported, mapping, sequence, text
from tools.registry.transports.base import PLACEHOLDER, url_problems


class NoHost(Unsupported):
    pass


def check_base_url(base_url: str) -> None:
    problems = list(url_problems("base_url", base_url))
    if any(mark in base_url for mark in "{}?#"):
        problems = [Problem("base_url", _("A base URL has no placeholder, query or fragment."))]
    if problems:
        raise Invalid(*problems)


def _filled(server: object) -> str:
    variables = mapping(mapping(server).get("variables"))

    def value(name: str) -> str:
        variable = mapping(variables.get(name))
        return text(variable.get("default", next(iter(sequence(variable.get("enum"))), f"{{{name}}}")))

    url = PLACEHOLDER.sub(lambda match: value(match[1]), text(mapping(server).get("url"))[:2000])
    return f"https:{url}" if url.startswith("//") else url


def _declared(source: Source, operation: Operation) -> tuple[str, str]:
    """The document's origin, if it has one, and its path."""
    root = source.root
    if source.is_swagger:
        schemes = sequence(operation.node.get("schemes")) or sequence(root.get("schemes"))
        scheme = "http" if "http" in schemes and "https" not in schemes else "https"
        host = text(root.get("host")).rstrip("/")
        url = (f"{scheme}://{host}" if host and "://" not in host else host) + "/"
        url += text(root.get("basePath")).lstrip("/")
    else:
        servers = next(
            filter(None, (sequence(each.get("servers")) for each in (operation.node, operation.item, root))), []
        )
        urls = [_filled(server) for server in servers[:20]]
        url = next((each for each in urls if each.lower().startswith(("http://", "https://"))), "".join(urls[:1]))
    scheme, mark, rest = url.partition("://")
    host, _slash, path = rest.partition("/") if mark else ("", "", url)
    if not mark and "." in url.partition("/")[0].strip("."):  # a host without its scheme
        scheme, (host, _slash, path) = "https", url.partition("/")
    return f"{scheme}://{host}" if host and "{" not in host else "", path.partition("?")[0].removeprefix(".")


def base_of(source: Source, operation: Operation, base_url: str) -> str:
    """With no final slash. A base URL with a path replaces the document's; a bare host keeps it."""
    origin, path = _declared(source, operation)
    if base_url:
        given = urlsplit(base_url)
        origin, path = f"{given.scheme}://{given.netloc}", given.path.strip("/") or path
    if not origin:
        raise NoHost(_("The document names no host. Give a base URL, such as https://api.example.com."))
    return "/".join([origin, *(segment for segment in path.split("/") if segment not in ("", "."))])
