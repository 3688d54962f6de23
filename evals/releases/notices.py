import logging
from functools import partial

from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction

from tenants.models import Member
from tenants.roles import Role

logger = logging.getLogger(__name__)


def tell_operators(subject: str, text: str, path: str) -> None:
    """By mail, once the change has committed."""
    people = Member.objects.current().filter(roles__overlap=[Role.OPERATOR, Role.OWNER], is_service=False)
    addresses = list(people.values_list("user__email", flat=True))
    transaction.on_commit(partial(_send, subject, f"{text}\n\n{settings.PUBLIC_URL}{path}\n", addresses))


def _send(subject: str, body: str, addresses: list[str]) -> None:
    try:
        send_mail(subject, body, None, addresses)
    except OSError as error:
        logger.error("A notice about a release was not mailed: %s", error)
