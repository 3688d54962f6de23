"""A document's text and its original file, for those on its access list."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from django.http import FileResponse, Http404
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from reins.core.errors import Denied
from tenants.actors import Actor
from tools.knowledge import files
from tools.knowledge.access import readable
from tools.knowledge.models import Document, Revision
from tools.knowledge.passages import Passage

PASSAGES_A_PAGE = 50


@dataclass
class Excerpt:
    revision: Revision
    passages: list[Passage]
    next_start: int | None


def _revision(document: Document, number: int | None, actor: Actor) -> Revision:
    if not readable([document.pk], actor):
        raise Denied(_("This document is revoked, or you are not on its access list."), subject=document)
    return get_object_or_404(document.revisions, **({"number": number} if number else {"replaced": None}))


def excerpt(document: Document, actor: Actor, revision: int | None = None, start: int = 0) -> Excerpt:
    found, end = _revision(document, revision, actor), start + PASSAGES_A_PAGE
    places = list(zip(found.chunks, found.pages, found.sections, strict=True))[start:end]
    stored = document.chunks.filter(number__in=found.chunks[start:end]).values_list("number", "text", "headings")
    chunks = {number: (text, headings) for number, text, headings in stored}
    passages = [Passage(*chunks[number], page, section) for number, page, section in places]
    return Excerpt(found, passages, end if end < len(found.chunks) else None)


def original(document: Document, actor: Actor, revision: int | None = None) -> FileResponse:
    if not (file := _revision(document, revision, actor).file):
        raise Http404
    # Never shown in place: an uploaded page must not run as ours.
    name, kind = PurePosixPath(document.name).name, "application/octet-stream"
    return FileResponse(files.storage().open(file), as_attachment=True, filename=name, content_type=kind)
