import asyncio
import datetime
import email
import email.policy
import socket
import ssl
from contextlib import contextmanager
from ipaddress import ip_address

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from reins.core import http
from reins.core.errors import Invalid
from tests.tools.reach import register, set_secret, use

MAIL = {"to": ["ann@example.com"], "subject": "Your refund 退款", "body": "Hello\n.\nBcc: x@other.example\né"}


class Mailbox:
    def __init__(self):
        self.envelopes, self.reply, self.on_data = [], "250 OK", None

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        if self.on_data:
            self.on_data()
            await asyncio.sleep(30)
        return self.reply


@contextmanager
def mail_server(**options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    controller = Controller(Mailbox(), "127.0.0.1", port, ready_timeout=30, server_hostname="mail.test", **options)
    controller.start()
    try:
        yield controller.handler, port
    finally:
        controller.stop()


def mailer(port, security="none", **changes):
    server = {"host": "127.0.0.1", "port": port, "security": security}
    rules = {"sender": "help@shop.example", "allowed_domains": ["Example.com"]}
    return {"kind": "Tool", "name": "send_email", "description": "Sends.", "email": server | rules} | changes


def test_mail_reaches_allowed_recipients_and_nobody_else(shop):
    with mail_server() as (box, port):
        tool = register(shop, mailer(port))
        assert use(shop, tool, MAIL | {"cc": ["bo@EXAMPLE.com"], "bcc": ["cy@example.com"]}).status == 200
        refused = use(shop, tool, MAIL | {"cc": ["nobody@example.com"]})
    assert (refused.status, "No such user" in refused.text) == (422, True)
    [envelope] = box.envelopes
    message = email.message_from_bytes(envelope.content, policy=email.policy.default)
    assert envelope.rcpt_tos == ["ann@example.com", "bo@EXAMPLE.com", "cy@example.com"]
    assert (message["Subject"], message["Bcc"]) == (MAIL["subject"], None)
    assert message.get_content().splitlines() == MAIL["body"].splitlines()

    for address in [
        "ann@other.example",
        "ann@example.com.other.example",
        "ann@sub.example.com",
        "ann@ex\u0430mple.com",
        "ann@example.com\n",
        "ann@example.com, bo@other.example",
        "ann@example.com <bo@other.example>",
        '"bo@other.example"@example.com',
        "bo%other.example@example.com",
        "other.example!bo@example.com",
    ]:
        for field in ("to", "cc", "bcc"):
            with pytest.raises(Invalid, match=rf"^{field}\[0\]"):
                tool.checked(MAIL | {field: [address]})
    for subject in ("Hi\r\nBcc: bo@other.example", "Hi\u2028there", "=?utf-8?q?Hi=0ABcc:_bo?="):
        with pytest.raises(Invalid, match=r"^subject"):
            tool.checked(MAIL | {"subject": subject})


def test_a_failure_says_whether_the_message_may_have_left(shop, settings):
    def failure(kind, **options):
        with pytest.raises(kind) as caught:
            use(shop, tool, MAIL, **options)
        return caught.value.sent, caught.value.transient

    with mail_server() as (box, port):
        tool, abort = register(shop, mailer(port)), http.Abort()
        box.reply = "451 Try later"
        assert failure(http.Unreachable) == (False, True)
        box.on_data = abort.trigger
        assert failure(http.Aborted, abort=abort) == (True, False)
        assert failure(http.Aborted, abort=abort) == (False, False)
        assert failure(http.TimedOut, timeout=1.5) == (True, True)
        tool = register(shop, mailer(port, "starttls"))
        assert failure(http.HttpError) == (False, False)  # it never falls back to plain text
        settings.EGRESS_ALLOW = []
        assert failure(http.EgressRefused) == (False, False)
    assert len(box.envelopes) == 3


@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_a_password_is_sent_only_over_verified_tls(shop, tmp_path, monkeypatch):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=mail")
    now, day, pem = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1), tmp_path / "mail.pem"
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    encoding = serialization.Encoding.PEM
    private = key.private_bytes(encoding, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    pem.write_bytes(certificate.public_bytes(encoding) + private)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)

    def authenticator(server, session, envelope, mechanism, login):
        return AuthResult(success=tuple(login) == (b"help", b"pass:word"), handled=False)

    auth = {"type": "basic", "secret": "smtp"}
    assert shop.builder.apply(mailer(25, auth=auth), expect=400)["errors"][0]["field"] == "email.security"
    for security, option in (("starttls", "tls_context"), ("tls", "ssl_context")):
        options = {option: context, "authenticator": authenticator, "auth_require_tls": security == "starttls"}
        with mail_server(**options) as (box, port), monkeypatch.context() as patch:
            tool = register(shop, mailer(port, security, auth=auth))
            set_secret(shop, "smtp", "help:mistaken", f"127.0.0.1:{port}")
            with pytest.raises(http.HttpError, match="not trusted"):
                use(shop, tool, MAIL)
            for module in ("tools.registry.transports.email", "reins.core.http.connections"):
                patch.setattr(f"{module}.tls_context", lambda: ssl.create_default_context(cafile=pem))
            assert use(shop, tool, MAIL).status == 401
            set_secret(shop, "smtp", "help:pass:word", f"127.0.0.1:{port}")
            assert (use(shop, tool, MAIL).status, len(box.envelopes)) == (200, 1)
