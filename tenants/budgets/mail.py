import logging

from django.conf import settings
from django.core.mail import send_mail
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from tenants.budgets.usage import Usage
from tenants.models import Member
from tenants.roles import Role

logger = logging.getLogger(__name__)


def owners() -> list[str]:
    people = Member.objects.current().filter(roles__contains=[Role.OWNER], is_service=False)
    return list(people.values_list("user__email", flat=True))


def send(use: Usage, addresses: list[str]) -> None:
    subject = _("The budget %(name)s is %(percent)d%% used") % {"name": use.budget, "percent": use.percent}
    body = render_to_string("budgets/alert.txt", {"use": use, "site": settings.PUBLIC_URL})
    try:
        send_mail(subject, body, None, addresses)
    except OSError as error:
        logger.error("A budget's alert was not mailed: %s", error)
