from collections.abc import Iterable, Sequence
from typing import Any

from django.utils.translation import gettext as _

from reins.core.db.scope import rows
from reins.core.errors import Invalid
from reins.core.masking import find
from reins.core.text import storable
from tenants.acting import acting, action
from tenants.actors import Actor
from tenants.audit import chain
from tenants.audit.log import marks, record
from tenants.audit.verify import MARKS_ERASED, Report, verify
from tenants.roles import Permission

LONGEST_VALUE = 300
# Bare digits are recognised only after a word that says what they are.
_READINGS = ("", "phone: ", "phone: +", "card: ", "ssn: ", "identity: ")


@action
def search(value: str, *, actor: Actor) -> str:
    """The `match` filter for a value in any spelling. It holds keyed hashes only, so it may go in a URL."""
    actor.require(Permission.VIEW_AUDIT)
    value = storable(value).strip()
    if not 0 < len(value) <= LONGEST_VALUE:
        raise Invalid.at("value", _("Enter one value of at most %(most)d characters.") % {"most": LONGEST_VALUE})
    # Without the value: masking cannot know that a passport number, say, is personal.
    record(actor, "audit.searched", None)
    readings = [value, *(found.canonical for cue in _READINGS for found in find(cue + value))]
    return "-".join(marks(actor.tenant.pk, readings))


@action
def begin_export(kind: str, filters: dict[str, Any], *, actor: Actor) -> None:
    actor.require(Permission.VIEW_AUDIT)
    record(actor, "audit.exported", None, format=kind, filters=filters)


@action
def export_head(*, actor: Actor) -> chain.Head:
    actor.require(Permission.VIEW_AUDIT)
    head = chain.head(actor.tenant)
    record(actor, "audit.head_exported", None, position=head.position)
    return head


@action
def erase_marks(canonical_values: Iterable[str], *, actor: Actor) -> int:
    """No entry can be found by these values afterwards. The entries and their chain stay as they are."""
    actor.require(Permission.MANAGE_DATA)
    count: int = rows("SELECT reins_erase_audit_marks(%s)", [marks(actor.tenant.pk, canonical_values)])[0][0]
    record(actor, MARKS_ERASED, None, count=count)
    return count


def verify_chain(heads: Sequence[chain.Head] = (), *, actor: Actor) -> Report:
    """Not framed as one action, since a long log must not be read in one transaction."""
    with acting(actor):
        actor.require(Permission.VIEW_AUDIT)
    report = verify(actor.tenant, heads)
    with acting(actor):
        record(actor, chain.VERIFIED, None, intact=not report.faults, heads=len(heads), **vars(report))
    return report
