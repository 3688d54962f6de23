from django.core.management import BaseCommand, CommandError, CommandParser

from tenants.models import Tenant


class TenantsCommand(BaseCommand):
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("tenant", nargs="?", help="By default, every tenant.")

    def chosen(self, slug: str | None) -> list[Tenant]:
        tenants = Tenant.objects.order_by("slug")
        if slug and not (tenants := tenants.filter(slug=slug.lower())):
            raise CommandError(f"There is no tenant named {slug}.")
        return list(tenants)
