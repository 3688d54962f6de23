from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from reins.core.errors import Refusal
from tenants.members.actions import ensure_person, give_first_password
from tenants.models import User


class Command(BaseCommand):
    help = "Lets a person into /admin/. That gives them no tenant's content."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("email", nargs="?", default="admin@reins.example")
        parser.add_argument("--if-none", action="store_true", help="Do nothing if the platform has an operator.")

    def handle(self, *args: Any, email: str, if_none: bool, **options: Any) -> None:
        if if_none and User.objects.filter(is_staff=True).exists():
            return
        try:
            person = ensure_person(email)
        except Refusal as refusal:
            raise CommandError(str(refusal)) from None
        person.is_staff = True
        person._change_reason = "reins add_platform_operator"  # type: ignore[attr-defined]
        person.save(update_fields=["is_staff"])
        self.stdout.write(f"The platform operator, for /admin/, is {person.email}")
        if password := give_first_password(person):
            self.stdout.write(f"Password, shown only now: {password}")
