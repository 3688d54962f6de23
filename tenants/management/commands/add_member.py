from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import transaction

from reins.core.errors import Refusal
from tenants.actions import create_tenant
from tenants.actors import Actor
from tenants.members.actions import add_member, create_key, give_first_password
from tenants.models import Tenant
from tenants.roles import Role

BY = "reins add_member"


class Command(BaseCommand):
    help = "Adds a person to a tenant, creating either if missing. A new person's password is printed once."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenant")
        parser.add_argument("email")
        parser.add_argument("roles", nargs="+", type=str.lower, choices=Role.values, metavar="role")
        parser.add_argument("--name", default="", help="How the portal names the person.")
        parser.add_argument("--api-key", action="store_true", help="Print, last, a key that acts as the person.")

    def handle(self, *args: Any, tenant: str, email: str, roles: list[str], **options: Any) -> None:
        try:
            with transaction.atomic():
                found = Tenant.objects.filter(slug=tenant.lower()).first() or create_tenant(tenant, by=BY)
                actor = Actor.system(found, BY)
                member = add_member(email, roles, name=options["name"], actor=actor)
                lines = [f"{member.user.email} is in {found.slug} as {', '.join(member.roles)}."]
                if password := give_first_password(member.user):
                    lines.append(f"Password, shown only now: {password}")
                if options["api_key"]:
                    lines += ["API key, shown only now:", create_key(member, BY, actor=actor)[1]]
        except Refusal as refusal:
            raise CommandError(str(refusal)) from None
        self.stdout.write("\n".join(lines))
