"""Index versions: saving settings, publishing content, and what changed between two."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.conf import settings
from django.utils.translation import gettext as _

from reins.core.errors import Conflict, Invalid
from reins.core.specs import content_hash, plain
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.resources.actions import Saved, read, require_editor, save_version
from tenants.roles import Permission
from tools.knowledge import local
from tools.knowledge.engines import embedding_of
from tools.knowledge.models import KnowledgeBase, KnowledgeVersion, Revision, State
from tools.knowledge.spec import Engine
from tools.llm.models import ModelVersion

MOST_CHANGES = 500


@dataclass
class _Content:
    """Stands among a version's pins, so that its hash covers its documents."""

    hash: str


def locked(base_id: UUID) -> KnowledgeBase:
    return KnowledgeBase.objects.select_for_update(no_key=True).get(pk=base_id)


def _pin(engine: Engine | None, field: str, purpose: str, before: Engine | None) -> None:
    if engine is None:
        return
    if bool(engine.local) == bool(engine.model):
        raise Invalid.at(field, _("Give either `local` or `model`."))
    if engine.local:
        offered = [*([local.DEFAULT] if purpose == "embedding" else []), *settings.KNOWLEDGE_MODEL_FOLDERS]
        if engine.local not in offered:
            message = _("This installation does not offer that model. Its operator can add it to REINS_LOCAL_MODELS.")
            raise Invalid.at(f"{field}.local", message)
        return
    # Vectors must stay comparable, so a bare name keeps the version that made them.
    reference = str(before if before and str(before).startswith(f"{engine}@") else engine)
    version = ModelVersion.find(ModelVersion.objects.all(), reference)
    if version is None or version.spec.purpose != purpose:
        names = {"name": reference, "purpose": purpose}
        raise Invalid.at(f"{field}.model", _("There is no Model %(name)s with `purpose: %(purpose)s`.") % names)
    engine.model = str(version)


def _pins(base: KnowledgeBase | None, generation: int) -> list[Any]:
    return [_Content(content_hash([base.pk, generation]))] if base and generation else []


@action
def save_base(document: dict[str, Any], *, based_on: int | None = None, actor: Actor) -> Saved:
    """New settings make a version with the content of the last one. Only `publish` adds documents."""
    require_editor(KnowledgeBase, document.get("name"), document.get("project"), actor)
    header, spec = read(document, KnowledgeVersion)
    base = KnowledgeBase.objects.select_for_update(no_key=True).filter(name=header.name).first()
    filled = base if base and (base.chunks_made or base.uploads.filter(state=State.INDEXING).exists()) else None
    if spec.keywords_only and spec.embedding:
        raise Invalid.at("embedding", _("A base with `keywords_only` takes no embedding model."))
    _pin(spec.embedding, "embedding", "embedding", filled.newest.spec.embedding if filled else None)
    _pin(spec.reranker, "reranker", "rerank", None)
    if filled and embedding_of(spec) != embedding_of(filled.newest.spec):
        raise Invalid.at("embedding", _("This cannot change once a base has documents. Make a new base."))
    generation = base.newest.generation if base else 0
    pins = _pins(base, generation)
    return save_version(KnowledgeBase, header, spec, pins=pins, based_on=based_on, actor=actor, generation=generation)


@action
def publish(base: KnowledgeBase, *, actor: Actor) -> Saved:
    actor.require(Permission.EDIT_KNOWLEDGE, base)
    base = locked(base.pk)
    if base.uploads.filter(state=State.INDEXING).exists():
        raise Conflict(_("Files are still being indexed. Publish once they are ready, or remove them."))
    header, spec = read({"name": base.name, **plain(base.newest.spec)}, KnowledgeVersion)
    pins = _pins(base, base.generation)
    saved = save_version(KnowledgeBase, header, spec, pins=pins, actor=actor, generation=base.generation)
    if saved.result != "unchanged":
        record(actor, "knowledgebase.published", saved.version, hash=saved.version.hash)
    return saved


@dataclass
class Change:
    document_id: UUID
    document: str
    before: int | None  # revisions
    after: int
    passages_added: int
    passages_removed: int
    passages_kept: int


def changes(base: KnowledgeBase, earlier: int, later: int, actor: Actor) -> list[Change]:
    """Between two generations, by name. A deleted document is in neither."""
    revisions = Revision.objects.visible_to(actor).filter(document__base=base)
    new = revisions.at(later).filter(added__gt=earlier).select_related("document")
    listed = list(new.order_by("document__name")[:MOST_CHANGES])
    old = {each.document_id: each for each in revisions.at(earlier).filter(document__in=[r.document for r in listed])}
    found = []
    for each in listed:
        before = old.get(each.document_id)
        had, has = set(before.chunks if before else ()), set(each.chunks)
        counts = len(has - had), len(had - has), len(had & has)
        found.append(
            Change(each.document_id, each.document.name, before.number if before else None, each.number, *counts)
        )
    return found


def compare(base: KnowledgeBase, actor: Actor, version: int | None = None, since: int | None = None) -> list[Change]:
    """What a version holds that the one before it, or `since`, does not. With no version, what is unpublished."""
    generations = dict(base.versions.values_list("number", "generation"))
    for field, number in (("version", version), ("since", since)):
        if number and number not in generations:
            raise Invalid.at(field, _("%(base)s has no such version.") % {"base": base})
    if version and since and since > version:
        raise Invalid.at("since", _("This must be the earlier of the two versions."))
    earlier = since or (version - 1 if version else max(generations, default=0))
    return changes(base, generations.get(earlier, 0), generations[version] if version else base.generation, actor)
