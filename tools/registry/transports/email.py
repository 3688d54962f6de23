import re
import smtplib
import socket
import ssl
from collections.abc import Iterator
from contextlib import closing, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate
from http import HTTPStatus
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from django.utils.translation import gettext as _
from msgspec import Meta

from reins.core.errors import Problem
from reins.core.http import HttpError, Unreachable
from reins.core.http.connections import tls_context
from reins.core.http.sockets import guarded_socket
from reins.core.http.urls import Origin, split_url
from reins.core.http.watch import Watch
from reins.core.text import storable
from tools.registry.transports.base import Answer, Sending, Transport

if TYPE_CHECKING:
    from tools.registry.spec import ToolSpec

MAX_RECIPIENTS = 50
RECIPIENTS = ("to", "cc", "bcc")
_LIST = {"type": "array", "items": {"type": "string", "maxLength": 254}, "maxItems": MAX_RECIPIENTS}
INPUT: dict[str, Any] = {
    "type": "object",
    "properties": {
        "to": {**_LIST, "minItems": 1, "description": "Bare addresses, such as ann@example.com."},
        "cc": _LIST,
        "bcc": _LIST,
        "subject": {"type": "string", "minLength": 1, "maxLength": 300},
        "body": {"type": "string", "maxLength": 200_000, "description": "Plain text."},
    },
    "required": ["to", "subject", "body"],
}

_DOMAIN = r"(?:[A-Za-z0-9-]{1,63}\.){0,10}[A-Za-z0-9-]{1,63}"
# Narrower than the standard: relays read `%`, `!` and quotes as routes to another domain, and ASCII has no look-alikes.
_ADDRESS = re.compile(rf"[A-Za-z0-9_][A-Za-z0-9_+'=-]*(?:\.[A-Za-z0-9_+'=-]+)*@({_DOMAIN})")
# An encoded word is decoded on its way into a header, and may hide a line break.
_NOT_ONE_LINE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]|=\?.*\?[bBqQ]\?")
_SEVEN_BIT = SMTP.clone(cte_type="7bit")


def as_web_address(address: str) -> str:
    """The same host and port, in the form that secrets and the egress guard read."""
    return re.sub("^smtp://", "http://", address)


def _origin(address: str) -> Origin:
    if not re.fullmatch(r"smtp://[^/?#@]+:\d+", address):
        raise ValueError(_("A mail server is written like smtp://mail.example.com:587."))
    return split_url(as_web_address(address))[0]


class _Client(smtplib.SMTP):
    """Speaks over a socket that the guard has connected."""

    def __init__(self, sock: socket.socket, origin: Origin, domain: str) -> None:
        self._guarded = sock
        super().__init__(origin.host, origin.port, domain)

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        return self._guarded


class Email(Transport):
    host: Annotated[str, Meta(min_length=1, max_length=253)]
    sender: Annotated[str, Meta(max_length=254)]
    allowed_domains: Annotated[list[str], Meta(min_length=1, max_length=200)]
    port: Annotated[int, Meta(ge=1, le=65535)] = 587
    security: Literal["starttls", "tls", "none"] = "starttls"

    def address(self, base_url: str | None) -> str:
        return base_url or f"smtp://{self.host}:{self.port}"

    def base_problems(self, field: str, base_url: str) -> Iterator[Problem]:
        try:
            _origin(base_url)
        except ValueError as error:
            yield Problem(field, str(error))

    def problems(self, tool: "ToolSpec") -> Iterator[Problem]:
        if any(self.base_problems("", self.address(None))):
            yield Problem("email.host", _("Give only the server's name, such as mail.example.com."))
        if not _ADDRESS.fullmatch(self.sender):
            yield Problem("email.sender", _("Give a bare address, such as help@example.com."))
        for index, domain in enumerate(self.allowed_domains):
            if not re.fullmatch(_DOMAIN, domain):
                message = _("Give a domain in ASCII, such as example.com. There are no wildcards.")
                yield Problem(f"email.allowed_domains[{index}]", message)
        named, required = tool.input["properties"].keys(), set(tool.input.get("required", ()))
        if not (named <= INPUT["properties"].keys() and required >= set(INPUT["required"])):
            yield Problem("input", _("An email requires to, subject and body, and may have cc and bcc."))
        if not tool.writes:
            yield Problem("effect", _("Sending an email is a write."))
        if tool.idempotency:
            yield Problem("idempotency", _("A mail server cannot tell that it has seen a message before."))
        if tool.auth and tool.auth.type != "basic":
            yield Problem("auth.type", _("A mail server takes `basic`, with `user:password` as the secret."))
        if tool.auth and self.security == "none":
            yield Problem("email.security", _("A password is sent only over starttls or tls."))

    def argument_problems(self, arguments: dict[str, Any]) -> Iterator[Problem]:
        allowed = [domain.lower() for domain in self.allowed_domains]
        for name in RECIPIENTS:
            for index, address in enumerate(_listed(arguments, name)):
                match = isinstance(address, str) and len(address) <= 254 and _ADDRESS.fullmatch(address)
                if not match:
                    yield Problem(f"{name}[{index}]", "Give one bare address in ASCII, such as ann@example.com.")
                elif match[1].lower() not in allowed:
                    yield Problem(f"{name}[{index}]", f"Mail may go only to these domains: {', '.join(allowed)}.")
        if not 0 < sum(len(_listed(arguments, name)) for name in RECIPIENTS) <= MAX_RECIPIENTS:
            yield Problem("to", f"A message has 1 to {MAX_RECIPIENTS} recipients.")
        if _NOT_ONE_LINE.search(str(arguments["subject"])):
            yield Problem("subject", "This must be one line of plain text.")

    def _message(self, arguments: dict[str, Any], identifier: str) -> bytes:
        message = EmailMessage(_SEVEN_BIT)
        message["From"], message["Subject"] = self.sender, storable(str(arguments["subject"]))
        for name in ("to", "cc"):
            if addresses := _listed(arguments, name):
                message[name.title()] = ", ".join(addresses)
        message["Date"], message["Message-ID"] = formatdate(usegmt=True), identifier
        message["Auto-Submitted"] = "auto-generated"  # so that an absence notice does not answer it
        message.set_content(storable(str(arguments["body"])))
        return message.as_bytes()

    def send(self, sending: Sending) -> Answer:
        # Again here, since no way of filling in arguments may get round the allowed domains.
        if problems := list(self.argument_problems(sending.arguments)):
            return Answer(HTTPStatus.UNPROCESSABLE_ENTITY, "; ".join(map(str, problems)))
        origin, tls = _origin(sending.address), self.security == "tls"
        with guarded_socket(
            origin.host, origin.port, tls=tls, timeout=sending.timeout, abort=sending.abort, allow=sending.allow
        ) as (sock, watch):
            try:
                with closing(_Client(sock, origin, self.sender.partition("@")[2])) as client:
                    return self._deliver(client, sending, watch)
            except OSError as fault:  # smtplib's own errors too
                return _failure(fault, watch)

    def _deliver(self, client: _Client, sending: Sending, watch: Watch) -> Answer:
        arguments, identifier = sending.arguments, f"<{sending.caller.key}@{self.sender.partition('@')[2]}>"
        message = self._message(arguments, identifier)
        recipients = list(dict.fromkeys(each for name in RECIPIENTS for each in _listed(arguments, name)))
        if self.security == "starttls":
            client.starttls(context=tls_context())
        client.ehlo_or_helo_if_needed()
        if sending.login:
            if not sending.login.isascii():
                raise HttpError("The mail server's user name and password must be ASCII.", sent=False)
            user, _colon, password = sending.login.partition(":")
            client.login(user, password)
        _accepted(*client.mail(self.sender))
        # All or nobody, so that trying again cannot give anyone a second copy.
        for recipient in recipients:
            _accepted(*client.rcpt(recipient))
        watch.sent = True
        _accepted(*client.data(message))
        with suppress(OSError):
            client.putcmd("quit")
        receipt = {"sent": True, "message_id": identifier, "recipients": len(recipients)}
        return Answer(HTTPStatus.OK, msgspec.json.encode(receipt).decode())


def _listed(arguments: dict[str, Any], name: str) -> list[Any]:
    value = arguments.get(name) or []
    return value if isinstance(value, list) else [value]


def _accepted(code: int, reply: bytes) -> None:
    if not 200 <= code < 300:
        raise smtplib.SMTPResponseException(code, reply)


def _failure(fault: OSError, watch: Watch) -> Answer:
    # smtplib makes up a 500 with text, not bytes, for a reply that it cannot read.
    if isinstance(fault, smtplib.SMTPResponseException) and isinstance(reply := fault.smtp_error, bytes):
        said = f"{watch.origin} refused, and nothing was sent: {fault.smtp_code} {reply.decode(errors='replace')[:500]}"
        if 400 <= fault.smtp_code < 500:
            raise Unreachable(said, sent=False) from None
        if 500 <= fault.smtp_code < 600:
            return Answer(401 if isinstance(fault, smtplib.SMTPAuthenticationError) else 422, said)
    watch.check()
    if isinstance(fault, ssl.SSLCertVerificationError):
        message = f"The certificate of {watch.origin} is not trusted: {fault.verify_message}"
        raise HttpError(message, sent=False) from None
    if type(fault) in (smtplib.SMTPNotSupportedError, smtplib.SMTPException):
        raise HttpError(f"{watch.origin}: {fault} Check `email.security` and `auth`.", sent=watch.sent) from None
    raise Unreachable(f"{watch.origin} broke off. Check its port and `email.security`.", sent=watch.sent) from None
