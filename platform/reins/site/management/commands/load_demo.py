import os
from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from reins.core.errors import Refusal
from reins.site.demo.load import PEOPLE, Report, email_of, load
from tenants.roles import Role


def _welcome(report: Report, url: str) -> Iterator[str]:
    yield "\nThe demo shop is loaded. These passwords are shown only now:\n"
    yield f"  {'Email':<24}{'Password':<19}Name"
    for role, password in report.passwords.items():
        yield f"  {email_of(role):<24}{password or '(as before)':<19}{PEOPLE[role]}"
    yield f"\n  The builder's API key: {report.key}\n"
    yield f"Sign in at {url} as {email_of(Role.BUILDER)} and ask the support agent for a refund."
    yield f"Then approve it as {email_of(Role.OPERATOR)}, in a private window.\n\n"


class Command(BaseCommand):
    help = "Loads the demo shop. Later it follows the model variables and the shop's address, and keeps people's edits."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--url", default=settings.PUBLIC_URL, help="where people sign in")

    def handle(self, *args: Any, url: str, **options: Any) -> None:
        if not settings.DEMO_SHOP_URL:
            raise CommandError("Set REINS_DEMO_SHOP_URL to where `reins demo_shop` listens, or use `reins up`.")
        try:
            report = load(settings.DEMO_SHOP_URL, os.environ)
        except Refusal as refusal:
            raise CommandError(f"The demo was not loaded. {refusal}") from None
        for line in (*(_welcome(report, url) if report.key else ()), *report.notes):
            self.stdout.write(line)
