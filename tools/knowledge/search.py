"""Finds passages for a reader. Call outside any transaction, since a model may be asked."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import UUID

import msgspec
from msgspec import Struct
from redis import RedisError

from reins.core import valkey
from reins.core.db.scope import briefly, rows, tenant_scope
from reins.core.specs import canonical
from reins.core.text import storable
from tenants.budgets.ledger import Payer
from tenants.models import Environment
from tenants.models.base import data_key
from tools.knowledge import passages
from tools.knowledge.engines import Engines
from tools.knowledge.local import Unavailable
from tools.knowledge.models import Chunk, KnowledgeVersion
from tools.knowledge.ranking import Scores, rank
from tools.knowledge.readers import Reader, principals
from tools.knowledge.shelves import PERMITTED, Rights, rights_of, shelf_for

__all__ = ["Evidence", "Found", "Hit", "Reader", "retrieve", "search"]

logger = logging.getLogger(__name__)

MOST_RESULTS = 100
MOST_QUERY_CHARACTERS = 2000
RERANKED = 20
CACHE_SECONDS = 600
BYTES_PER_TOKEN = 3  # a Chinese character, and on the safe side for English
SURROUNDING_BYTES = 600

# Rights are tested again here, so that a change during a search, or since it was cached, still holds.
_HITS = f"""
    SELECT c.number, d.id, d.name, r.number, r.pages[at], c.headings, c.text,
        CASE WHEN r.sections[at - 1] = r.sections[at] THEN r.chunks[at - 1] END,
        CASE WHEN r.sections[at + 1] = r.sections[at] THEN r.chunks[at + 1] END
    FROM knowledge_chunk c,
        LATERAL (SELECT * FROM knowledge_document WHERE id = c.document_id OFFSET 0) d,
        LATERAL (SELECT * FROM knowledge_revision WHERE document_id = d.id OFFSET 0) r,
        array_position(r.chunks, c.number) at
    WHERE c.base_id = %(base)s AND c.number = ANY(%(chunks)s::int[]) AND at IS NOT NULL AND {PERMITTED}"""  # noqa: S608


class Evidence(Struct, frozen=True):
    document_id: UUID
    name: str
    revision: int
    page: int | None
    headings: list[str]
    text: str  # with its surroundings
    score: float
    version_id: UUID
    version: str  # as in `policies@2`


@dataclass
class Hit:
    document_id: UUID
    document: str
    revision: int
    page: int | None
    headings: list[str]
    text: str
    scores: Scores
    good: bool
    neighbours: tuple[int | None, int | None]
    before: str = ""
    after: str = ""

    @property
    def score(self) -> float:
        return self.scores.fused if self.scores.reranked is None else self.scores.reranked


@dataclass
class Found:
    results: list[Hit] = field(default_factory=list)
    cached: bool = False
    notes: list[str] = field(default_factory=list)  # the stages that had to be left out, and why


def _hits(version: KnowledgeVersion, rights: Rights, ranked: list[Scores]) -> list[Hit]:
    chunks = [each.chunk for each in ranked]
    stored = {row[0]: row[1:] for row in rows(_HITS, rights.parameters() | {"chunks": chunks})}
    hits = []
    for each in ranked:
        if row := stored.get(each.chunk):
            close = each.similarity is not None and each.similarity >= version.spec.min_similarity
            good = close or each.coverage >= version.spec.min_coverage
            hits.append(Hit(row[0], row[1], row[2], row[3], row[4], row[5], each, good, (row[6], row[7])))
    if wanted := {number for hit in hits for number in hit.neighbours if number is not None}:
        texts = dict(Chunk.objects.filter(base=rights.base, number__in=wanted).values_list("number", "text"))
        for hit in hits:
            before, after = (passages.split(texts.get(each or 0, ""), SURROUNDING_BYTES) for each in hit.neighbours)
            hit.before, hit.after = "".join(before[-1:]), "".join(after[:1])
    return hits


def _rank(version: KnowledgeVersion, rights: Rights, query: str, engines: Engines, notes: list[str]) -> list[Scores]:
    vector = None
    try:
        [vector] = engines.embed([("", query)], queries=True)
    except Unavailable as error:
        notes.append(f"Only keywords were searched. {error}")
    reranker = version.spec.reranker
    with briefly(), tenant_scope(version.tenant_id):
        ranked = rank(rights.base, shelf_for(rights), query, vector)[:MOST_RESULTS]
        best = _hits(version, rights, ranked[:RERANKED]) if reranker else []
    if reranker and best:
        try:
            scores = engines.rerank(reranker, query, ["\n".join([*hit.headings, hit.text]) for hit in best])
        except Unavailable as error:
            notes.append(f"The results were not reranked. {error}")
        else:
            for hit, score in zip(best, scores, strict=True):
                hit.scores.reranked = score
            return [hit.scores for hit in sorted(best, key=lambda hit: -hit.score)]
    return ranked


def search(
    tenant_id: UUID,
    version_id: UUID,
    query: str,
    reader: Reader,
    *,
    top_k: int,
    unpublished: bool = False,
    payer: Payer | None = None,
) -> Found:
    """The best passages, good or not. `unpublished` reads the newest indexed content, with the version's settings."""
    query, found = storable(query).strip()[:MOST_QUERY_CHARACTERS], Found()
    with briefly(), tenant_scope(tenant_id):
        version = KnowledgeVersion.objects.select_related("resource").get(pk=version_id)
        generation = version.resource.generation if unpublished else version.generation
        rights = rights_of(version.resource, generation, reader, principals(reader))
        if not query or not shelf_for(rights).chunks:
            return found
    # The cache holds a keyed hash of the query and the numbers of chunks: no text of either.
    key = valkey.name(tenant_id, "search", data_key(tenant_id).digest(canonical([version_id, list(rights), query])))
    kept = None
    with suppress(RedisError):
        kept = valkey.client().get(key)
    if isinstance(kept, bytes):
        ranked, found.cached = msgspec.msgpack.decode(kept, type=list[Scores]), True
    else:
        engines = Engines(tenant_id, version.spec, reader.environment or Environment.DEV, payer)
        ranked = _rank(version, rights, query, engines, found.notes)
        if not found.notes:
            with suppress(RedisError):
                valkey.client().set(key, msgspec.msgpack.encode(ranked), ex=CACHE_SECONDS)
    with briefly(), tenant_scope(tenant_id):
        found.results = _hits(version, rights, ranked[:top_k])
    return found


def retrieve(
    tenant_id: UUID,
    version_ids: Sequence[UUID],
    query: str,
    reader: Reader,
    *,
    top_k: int,
    max_tokens: int,
    payer: Payer | None = None,
) -> list[Evidence]:
    """The good evidence that fits in `max_tokens`, best first. Empty when there is none."""
    with briefly(), tenant_scope(tenant_id):
        versions = list(KnowledgeVersion.objects.filter(pk__in=version_ids).select_related("resource").order_by("pk"))
    good: list[tuple[int, KnowledgeVersion, Hit]] = []
    for version in versions:
        found = search(tenant_id, version.pk, query, reader, top_k=max(top_k, RERANKED), payer=payer)
        for note in found.notes:
            logger.warning("%s: %s", version, note)
        good += [(place, version, hit) for place, hit in enumerate(hit for hit in found.results if hit.good)]
    # Scores of different bases do not compare, so the bases take turns.
    chosen = sorted(good, key=lambda each: (each[0], -each[2].scores.coverage))[:top_k]
    texts = _fit([hit for _place, _version, hit in chosen], max_tokens * BYTES_PER_TOKEN)
    return [
        Evidence(hit.document_id, hit.document, hit.revision, hit.page, hit.headings, text, hit.score, at.pk, str(at))
        for (_place, at, hit), text in zip(chosen, texts, strict=True)
        if text
    ]


def _fit(hits: list[Hit], room: int) -> list[str]:
    """Passages come first, and surroundings get what is left. Only the best passage is ever cut short."""
    texts: list[str] = []
    for hit in hits:
        label = len("".join([hit.document, *hit.headings]).encode())
        text = hit.text if texts else hit.text.encode()[: max(room - label, 0)].decode(errors="ignore")
        size = label + len(text.encode())
        texts.append(text if size <= room else "")
        room -= size if size <= room else 0
    given = {(hit.document_id, hit.scores.chunk) for hit, text in zip(hits, texts, strict=True) if text}
    for index, hit in enumerate(hits):
        sides = zip(hit.neighbours, (hit.before, hit.after), strict=True)
        before, after = ("" if (hit.document_id, number) in given else text for number, text in sides)
        wider = "\n\n".join(filter(None, (before, hit.text, after)))
        if texts[index] and (more := len(wider.encode()) - len(texts[index].encode())) <= room:
            texts[index], room = wider, room - more
    return texts
