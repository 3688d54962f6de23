from typing import Any

import msgspec

from tenants.actors import Actor
from tenants.audit.actions import export_head
from tenants.audit.management.base import TenantsCommand


class Command(TenantsCommand):
    help = "Prints the head of each audit chain as a line of JSON. Keep it out of the database's reach."

    def handle(self, *args: Any, tenant: str | None, **options: Any) -> None:
        for each in self.chosen(tenant):
            self.stdout.write(msgspec.json.encode(export_head(actor=Actor.system(each, "reins audit_head"))).decode())
