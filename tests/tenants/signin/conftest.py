import email
import email.policy

import pytest
from aiosmtpd.controller import Controller

from reins.site.services.ports import free_port


@pytest.fixture
def inbox(settings):
    """The bodies that a real mail server on loopback receives."""
    bodies = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            bodies.append(email.message_from_bytes(envelope.content, policy=email.policy.default).get_content())
            return "250 OK"

    server = Controller(Handler(), hostname="127.0.0.1", port=free_port())
    server.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_USE_TLS = "127.0.0.1", server.port, False
    yield bodies
    server.stop()


@pytest.fixture(autouse=True)
def quick_hashing(settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
