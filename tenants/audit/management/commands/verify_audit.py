from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, CommandParser

from tenants.actors import Actor
from tenants.audit.actions import verify_chain
from tenants.audit.chain import Head
from tenants.audit.management.base import TenantsCommand


def _read(path: Path) -> dict[str, list[Head]]:
    heads = defaultdict(list)
    try:
        for head in msgspec.json.Decoder(Head).decode_lines(path.read_bytes()):
            heads[head.tenant].append(head)
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}.") from None
    except msgspec.DecodeError as error:
        raise CommandError(f"{path} is not what `reins audit_head` prints: {error}") from None
    return dict(heads)


class Command(TenantsCommand):
    help = (
        "Finds the first audit entry that was edited, removed, inserted or reordered, and exits with 1 if there is one."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--head", type=Path, metavar="FILE", help="Exported heads, which show a cut tail too.")

    def handle(self, *args: Any, tenant: str | None, head: Path | None, **options: Any) -> None:
        tenants, heads = self.chosen(tenant), _read(head) if head else {}
        if head and not (tenants[0].slug in heads if tenant else heads):
            raise CommandError(f"{head} holds no head of {tenant or 'any tenant'}.")
        failed = [] if tenant else sorted(heads.keys() - {each.slug for each in tenants})
        for slug in failed:
            self.stdout.write(f"{slug}: FAILED. It has an exported head, but the tenant is gone.")
        for each in tenants:
            own = heads.get(each.slug, [])
            try:
                report = verify_chain(own, actor=Actor.system(each, "reins verify_audit"))
            except ImproperlyConfigured as error:
                raise CommandError(str(error)) from None
            lines = [f"FAILED. {fault}" for fault in report.faults]
            if lines:
                failed.append(each.slug)
            else:
                tail = "It holds the exported head." if own else "Without an exported head, a cut tail would not show."
                lines = [f"intact up to entry {report.checked:,}. {tail}"]
            for line in (*lines, *(f"Warning. {warning}" for warning in report.warnings)):
                self.stdout.write(f"{each.slug}: {line}")
        if failed:
            raise CommandError(f"The audit log failed verification for: {', '.join(failed)}.")
