from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from reins.core.errors import Conflict, Invalid, TooMany
from reins.core.text import storable
from tenants import epochs
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.budgets.ledger import Payer
from tenants.models.grants import KNOWLEDGE_GRANTS
from tenants.roles import Permission
from tools.knowledge import access, files, formats, queue, writing
from tools.knowledge.models import Document, KnowledgeBase, State, Upload
from tools.knowledge.publishing import locked
from tools.knowledge.readers import Reader
from tools.knowledge.search import Found, search

MOST_WAITING = 5000


def _drop(uploads: QuerySet[Upload]) -> None:
    files.discard(list(uploads.values_list("file", flat=True)))
    uploads.delete()


@action
def upload(
    base: KnowledgeBase, given: Sequence["UploadedFile[Any]"], *, rights: dict[str, Any] | None = None, actor: Actor
) -> list[Upload]:
    """A file that cannot be indexed fails alone. Without `rights`, a known document keeps its access list."""
    actor.require(Permission.EDIT_KNOWLEDGE, base)
    if Upload.objects.filter(state=State.INDEXING).count() + len(given) > MOST_WAITING:
        raise TooMany(_("At most 5,000 files may wait to be indexed."), retry_after=60)
    stored = access.stored(actor.tenant.pk, rights) if rights else None
    uploads = []
    for file in given:
        name, size = storable(file.name or ""), file.size or 0
        earlier = Q(name=name) | Q(source=name) | Q(source__startswith=f"{name}/")
        _drop(base.uploads.filter(earlier, state=State.FAILED))
        one = Upload(base=base, name=name, source=name, size=size, access=stored, author=actor.member)
        if objection := formats.objection(name, size):
            one.state, one.error = State.FAILED, objection
        else:
            one.file = files.keep(actor.tenant.pk, file)
        one.save()
        record(actor, "knowledgebase.uploaded", base, file=name, bytes=size, access=stored)
        uploads.append(one)
    transaction.on_commit(queue.wake)
    return uploads


@action
def retry_upload(failed: Upload, *, actor: Actor) -> None:
    actor.require(Permission.EDIT_KNOWLEDGE, failed.base)
    kept = Upload.objects.filter(pk=failed.pk, state=State.FAILED).exclude(file="")
    if not kept.update(state=State.INDEXING, error="", attempts=0, done=0, leased_until=Now()):
        raise Conflict(_("Only a failed file that was kept can be tried again. Upload it once more."))
    record(actor, "knowledgebase.upload_retried", failed.base, file=failed.source)
    transaction.on_commit(queue.wake)


@action
def remove_upload(unwanted: Upload, *, actor: Actor) -> None:
    """Dismisses a failure, or stops the indexing. Documents that the file has already given stay."""
    actor.require(Permission.EDIT_KNOWLEDGE, unwanted.base)
    locked(unwanted.base_id)
    _drop(Upload.objects.filter(pk=unwanted.pk))
    record(actor, "knowledgebase.upload_removed", unwanted.base, file=unwanted.source)


def _begin_change(document: Document, actor: Actor) -> None:
    actor.require(Permission.EDIT_KNOWLEDGE, document.base)
    writing.end_caches(document.base_id)  # which also locks the base
    if not Document.objects.filter(pk=document.pk).exists():
        raise Conflict(_("This document has just been deleted."))
    document.refresh_from_db()


@action
def set_access(document: Document, rights: dict[str, Any], *, keep_end_users: bool = False, actor: Actor) -> None:
    _begin_change(document, actor)
    before = access.shown([document])[document.pk]
    stored = access.stored(actor.tenant.pk, rights)
    if keep_end_users and not rights.get("everyone"):
        stored["readers"] = sorted({*stored["readers"], *(r for r in document.readers if r.startswith("end_user:"))})
    Document.objects.filter(pk=document.pk).update(**stored)
    # An upload that is still waiting must not bring an older list back.
    document.base.uploads.filter(name=document.name).update(access=None)
    document.refresh_from_db()
    record(actor, "document.access_set", document, before=before, after=access.shown([document])[document.pk])
    epochs.advance()


@action
def set_revoked(document: Document, *, revoked: bool, actor: Actor) -> None:
    _begin_change(document, actor)
    document.revoked = revoked
    document.save(update_fields=["revoked"])
    record(actor, "document.revoked" if revoked else "document.restored", document, base=document.base.name)
    epochs.advance()


@action
def delete_document(document: Document, *, actor: Actor) -> None:
    """Erases its text, vectors and files from every version."""
    _begin_change(document, actor)
    record(actor, "document.deleted", document, base=document.base.name)
    files.discard(list(document.revisions.values_list("file", flat=True)))
    _drop(document.base.uploads.filter(name=document.name))
    writing.remove(document)
    epochs.advance()


@action
def search_base(
    base: KnowledgeBase,
    then: Callable[[Found], None],
    *,
    query: str,
    top_k: int,
    version: int | None = None,
    agent: str = "",
    environment: str = "",
    end_user: str = "",
    actor: Actor,
) -> None:
    """A model may be called, so the search runs once the caller's transaction has ended, and `then` receives it."""
    if not any(actor.can(permission, base) for permission in KNOWLEDGE_GRANTS):
        actor.require(Permission.VIEW_KNOWLEDGE, base)
    if end_user:
        actor.require(Permission.ACT_FOR_CUSTOMERS)
    chosen = base.versions.filter(number=version).first() if version else base.newest
    if chosen is None:
        raise Invalid.at("version", _("%(base)s has no such version.") % {"base": base})
    agent_id: UUID | None = None
    if agent and not (
        agent_id := access.agents().visible_to(actor).filter(name=agent).values_list("pk", flat=True).first()
    ):
        raise Invalid.at("agent", _("There is none named %(name)s.") % {"name": agent})
    reader = Reader(Reader.of(actor).member_id, end_user or None, agent_id, environment or None)
    options: dict[str, Any] = {"top_k": top_k, "unpublished": not version, "payer": Payer.of(actor)}
    transaction.on_commit(lambda: then(search(actor.tenant.pk, chosen.pk, query, reader, **options)))
