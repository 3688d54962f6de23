from typing import Any

from allauth.mfa.models import Authenticator
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import transaction

from tenants.models import User
from tenants.signin import accounts

BY = "reins reset_password"


class Command(BaseCommand):
    help = "Gives a person a new password, printed once, and ends their sessions."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--second-factor", action="store_true", help="Also remove their authenticator and codes.")

    @transaction.atomic
    def handle(self, *args: Any, email: str, second_factor: bool, **options: Any) -> None:
        person = User.objects.filter(email=email.strip().lower()).first()
        if person is None or person.is_service:
            raise CommandError(f"Nobody signs in as {email}.")
        if accounts.reclaim(person, by=BY):
            self.stdout.write("The address was unproven, so the account's second factor and keys were revoked too.")
        if second_factor and Authenticator.objects.filter(user=person).delete()[0]:
            accounts.audit(person, "second_factor.removed", by=BY)
        password = accounts.set_new_password(person)
        accounts.audit(person, "password.reset", by=BY)
        self.stdout.write(f"Password, shown only now: {password}")
