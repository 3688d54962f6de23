"""Writes documents into the index and takes them out. The caller holds the base's lock."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.models import F

from reins.core.specs import content_hash
from tools.knowledge import engines, terms
from tools.knowledge.models import Chunk, Document, KnowledgeBase, Revision, Upload
from tools.knowledge.parsing import Text
from tools.knowledge.passages import Passage

CHUNKS_A_STATEMENT = 200
_LARGEST = 2**15 - 1

_ADD_CHUNKS = """
    INSERT INTO knowledge_chunk
        (id, tenant_id, created_at, base_id, document_id, number, hash, headings, text, vector, signs)
    VALUES (%s, %s, now(), %s, %s, %s, %s, %s::text[], %s, %s::halfvec, %s::varbit)"""
_ADD_POSTINGS = """
    INSERT INTO knowledge_posting (tenant_id, term, chunk, count, length)
    SELECT %s, * FROM unnest(%s::bigint[], %s::int[], %s::smallint[], %s::smallint[]) ORDER BY 2, 3"""
_REMOVE_POSTINGS = """
    DELETE FROM knowledge_posting p USING unnest(%s::bigint[], %s::int[]) gone(term, chunk)
    WHERE p.term = gone.term AND p.chunk = gone.chunk"""


def hash_of(passage: Passage) -> str:
    return content_hash([passage.headings, passage.text])


def known_chunks(base_id: UUID, names: list[str]) -> dict[tuple[str, str], int]:
    """Their numbers, by document and hash."""
    documents = dict(Document.objects.filter(base=base_id, name__in=names).values_list("pk", "name"))
    found = Chunk.objects.filter(document__in=list(documents)).values_list("document", "hash", "number")
    return {(documents[document], hashed): number for document, hashed, number in found}


def _postings(chunks: Sequence[Chunk]) -> list[str]:
    """Four columns, each written as an array."""
    found = []
    for chunk in chunks:
        counts = Counter(terms.in_passage(chunk.headings, chunk.text))
        length = min(counts.total(), _LARGEST)
        found += [(terms.key(chunk.base_id, term), chunk.number, min(n, length), length) for term, n in counts.items()]
    return ["{" + ",".join([str(row[column]) for row in found]) + "}" for column in range(4)]


def add_chunks(base: KnowledgeBase, chunks: list[Chunk]) -> None:
    # Not COPY, which row-level security forbids.
    with connection.cursor() as cursor:
        for start in range(0, len(chunks), CHUNKS_A_STATEMENT):
            some = chunks[start : start + CHUNKS_A_STATEMENT]
            values: list[list[Any]] = [
                [c.pk, base.tenant_id, base.pk, c.document_id, c.number, c.hash, c.headings, c.text]
                + ([None, None] if c.vector is None else [engines.literal(c.vector), engines.signs(c.vector)])
                for c in some
            ]
            cursor.executemany(_ADD_CHUNKS, values)
            cursor.execute(_ADD_POSTINGS, [base.tenant_id, *_postings(some)])


def _documents(base: KnowledgeBase, upload: Upload, names: list[str]) -> tuple[dict[str, Document], bool]:
    """By name, and whether the upload changed the access list of any that existed."""
    known, access = base.documents.filter(name__in=names), upload.access or {}
    documents = {each.name: each for each in known}
    changed = bool(access) and known.exclude(**access).update(**access) > 0
    new = [Document(base=base, name=name, **access) for name in names if name not in documents]
    return documents | {each.name: each for each in Document.objects.bulk_create(new)}, changed


def add(base: KnowledgeBase, upload: Upload, texts: list[Text], vectors: dict[str, Any], file: str) -> tuple[int, bool]:
    """Returns how many documents got a revision, and whether access changed. `vectors` are by passage hash."""
    names = [text.name for text in texts]
    documents, access_changed = _documents(base, upload, names)
    numbers = known_chunks(base.pk, names)
    newest = {r.document_id: r for r in Revision.objects.filter(document__in=documents.values(), replaced=None)}
    chunks, revisions = [], []
    for text in texts:
        document, hashed = documents[text.name], content_hash(text.passages)
        before = newest.get(document.pk)
        if before and before.hash == hashed:
            continue
        revision = Revision(document=document, number=before.number + 1 if before else 1, hash=hashed, file=file)
        revision.source, revision.author_id, revision.added = upload.source, upload.author_id, base.generation + 1
        for passage in text.passages:
            key = hash_of(passage)
            if (text.name, key) not in numbers:
                numbers[text.name, key] = base.chunks_made = base.chunks_made + 1
                chunk = Chunk(base=base, document=document, number=base.chunks_made, hash=key, vector=vectors[key])
                chunk.headings, chunk.text = passage.headings, passage.text
                chunks.append(chunk)
            revision.chunks.append(numbers[text.name, key])
            revision.pages.append(passage.page)
            revision.sections.append(passage.section)
            revision.words += len(terms.in_passage(passage.headings, passage.text))
        revision.size = upload.size if file else sum(len(passage.text.encode()) for passage in text.passages)
        revisions.append(revision)
    base.generation += bool(revisions)
    base.access_changes += access_changed
    replaced = Revision.objects.filter(document__in=[each.document for each in revisions], replaced=None)
    replaced.update(replaced=base.generation)
    Revision.objects.bulk_create(revisions)
    add_chunks(base, chunks)
    counters = {name: getattr(base, name) for name in ("generation", "access_changes", "chunks_made")}
    KnowledgeBase.objects.filter(pk=base.pk).update(**counters)
    return len(revisions), access_changed


def remove(document: Document) -> None:
    chunks = document.chunks.only("base", "document", "number", "headings", "text").iterator(CHUNKS_A_STATEMENT)
    with connection.cursor() as cursor:
        while some := list(islice(chunks, CHUNKS_A_STATEMENT)):
            cursor.execute(_REMOVE_POSTINGS, _postings(some)[:2])
    document.delete()


def end_caches(base_id: UUID) -> None:
    KnowledgeBase.objects.filter(pk=base_id).update(access_changes=F("access_changes") + 1)
