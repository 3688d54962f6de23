"""An operation's security schemes, as a tool's `auth`."""

from dataclasses import dataclass, field
from urllib.parse import urljoin

from django.utils.translation import gettext as _

from tools.imports.source import Node, Operation, Source, Unsupported, mapping, sequence, text
from tools.registry.transports.http_parameters import header_key


@dataclass
class Security:
    auth: Node | None = None
    places: set[tuple[str, str]] = field(default_factory=set)  # where credentials go, which no argument may
    notes: list[str] = field(default_factory=list)


def place(location: str, name: str) -> tuple[str, str]:
    return location, header_key(name) if location == "header" else name


def _auth(scheme: Node, scopes: object, base: str) -> tuple[Node, str] | None:
    """With a note on what the secret must hold, where that is not obvious."""
    kind, name = text(scheme.get("type")).lower(), text(scheme.get("name"))
    if kind == "http":
        kind = text(scheme.get("scheme")).lower()
    if kind in ("bearer", "basic"):
        return {"type": kind}, ""
    if kind == "apikey" and scheme.get("in") == "cookie":
        return {"type": "api_key", "header": "Cookie"}, _("The secret must hold `%(name)s=VALUE`.") % {"name": name}
    if kind == "apikey" and name:
        return {"type": "api_key", "query" if scheme.get("in") == "query" else "header": name}, ""
    flow = (
        scheme
        if scheme.get("flow") == "application"
        else mapping(mapping(scheme.get("flows")).get("clientCredentials"))
    )
    if kind == "oauth2" and (url := text(flow.get("tokenUrl"))):
        auth = {"type": "oauth2_client", "token_url": urljoin(f"{base}/", url), "scopes": sequence(scopes)}
        return auth, _("The secret must hold `client_id:client_secret`, and is sent to %(url)s.") % {
            "url": auth["token_url"]
        }
    if kind in ("oauth2", "openidconnect"):
        return {"type": "bearer"}, _("The secret must hold an access token. For each user's own, use `oauth2_user`.")
    return None


def security_of(source: Source, operation: Operation, base: str, secret: str) -> Security:
    root = source.root
    schemes = mapping(root.get("securityDefinitions")) or mapping(
        mapping(root.get("components")).get("securitySchemes")
    )
    declared = operation.node.get("security", root.get("security"))
    ways = [mapping(way) for way in sequence(declared)]
    source.spend(len(schemes) + len(ways))
    found = Security()
    for name, node in schemes.items():
        # Documents often declare the key as a parameter too, with or without requiring the scheme.
        is_used = any(name in way for way in ways)
        scheme = source.follow(node) if is_used and secret else mapping(node)
        if text(scheme.get("type")).lower() == "apikey":
            found.places.add(place(text(scheme.get("in")), text(scheme.get("name"))))
    if not secret:
        if ways and all(ways):
            found.notes.append(_("It needs a credential, and no secret is named."))
        return found
    if declared is not None and not any(ways):
        return found  # it is declared to be open
    for way in sorted(filter(None, ways), key=len) or [{name: []} for name in schemes]:
        (name, scopes), *others = way.items()
        if made := _auth(source.follow(schemes.get(name)), scopes, base):
            found.auth = {"secret": secret, **made[0]}
            found.notes += filter(None, [made[1]])
            if others:
                found.notes.append(
                    _("It also asks for %(name)s, but a tool has one credential.") % {"name": others[0][0]}
                )
            return found
    if named := [name for way in ways for name in way if name in schemes]:
        raise Unsupported(_("Its security scheme, %(name)s, is of a kind that tools cannot use.") % {"name": named[0]})
    found.auth = {"secret": secret}
    found.notes.append(_("The document describes no security scheme, so the secret is sent as a bearer token."))
    return found
