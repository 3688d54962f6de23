"""The demo's knowledge: the policies of an invented shop."""

from collections import defaultdict
from collections.abc import Iterable
from importlib.resources import files

from tenants.actors import Actor
from tenants.audit.log import record
from tenants.members.groups import add_to_group, create_group
from tenants.models import Group, Member
from tenants.resources.actions import apply
from tools.knowledge import access, passages, writing
from tools.knowledge.models import Upload
from tools.knowledge.parsing import Text
from tools.knowledge.publishing import locked, publish

BASE = "policies"
STAFF = "Staff"
AUDIENCES = {"returns.md": [], "shipping.md": [], "staff-goodwill.md": [STAFF]}


def add_policies(staff: Iterable[Member], actor: Actor) -> None:
    """Indexed here and by keywords alone, so that the first start waits for no indexer and downloads no model."""
    if not Group.objects.filter(name__iexact=STAFF).exists():
        group = create_group(STAFF, actor=actor)
        for member in staff:
            add_to_group(group, member, actor=actor)
    document = {"kind": "KnowledgeBase", "name": BASE, "description": "The shop's policies.", "keywords_only": True}
    base = locked(apply([document], actor=actor)[0].resource.pk)
    for name, groups in AUDIENCES.items():
        text = Text(
            name, passages.sectioned([(None, files(__package__).joinpath("documents", name).read_text("utf-8"))])
        )
        rights = access.stored(actor.tenant.pk, {"groups": groups})
        upload = Upload(base=base, name=name, source=name, access=rights, author=actor.member)
        writing.add(base, upload, [text], defaultdict(lambda: None), "")
        record(actor, "knowledgebase.indexed", base, file=name, documents_changed=1)
    publish(base, actor=actor)
