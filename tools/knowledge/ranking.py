"""BM25 and vector similarity over a shelf, and their fusion. Call in the tenant's scope."""

import math
from collections import Counter
from itertools import pairwise
from typing import Any
from uuid import UUID

from msgspec import Struct

from reins.core.db.scope import rows
from tools.knowledge import engines, terms
from tools.knowledge.shelves import Shelf

K1, B = 1.2, 0.75
VECTOR_WEIGHT = 0.5
PIECE_WEIGHT = 0.5
PHRASE_WEIGHT = 0.3
READ_FOR_PHRASES = 20
KEYWORD_CANDIDATES = 150
VECTOR_CANDIDATES = 300
POSTINGS_READ = 25_000
MOST_REMEMBERED_TERMS = 10_000

_POSTINGS = """
    unnest(%(terms)s::bigint[], %(weights)s::float8[], %(shares)s::float8[]) q(term, weight, share),
    LATERAL (SELECT * FROM knowledge_posting WHERE term = q.term AND {} OFFSET 0) p
"""
_BM25 = "sum(q.weight * p.count / (p.count + %(flat)s::float8 + %(slope)s::float8 * p.length))"


def _shelved(column: str) -> str:
    # The bound comes first because `get_bit` raises past the bitmap's end, where newer chunks lie.
    return f"CASE WHEN {column} < %(end)s THEN get_bit(%(bitmap)s::bytea, {column}) = 1 END"


_FREQUENCIES = f"""
    SELECT q.term, (SELECT count(*) FROM knowledge_posting WHERE term = q.term AND {_shelved("chunk")})
    FROM unnest(%(terms)s::bigint[]) q(term)"""  # noqa: S608
_BY_KEYWORDS = f"""
    SELECT chunk FROM {_POSTINGS.format(_shelved("chunk"))}
    GROUP BY chunk ORDER BY {_BM25} DESC, chunk LIMIT {KEYWORD_CANDIDATES}"""  # noqa: S608
_BY_SIGNS = f"""
    SELECT number FROM knowledge_chunk WHERE base_id = %(base)s AND {_shelved("number")} AND signs IS NOT NULL
    ORDER BY signs::"bit" <~> %(signs)s::"bit", number LIMIT {VECTOR_CANDIDATES}"""  # noqa: S608
_KEYWORD_SCORES = f"""
    SELECT chunk, {_BM25}, sum(q.share) FROM {_POSTINGS.format("chunk = ANY(%(chunks)s::int[])")}
    GROUP BY chunk"""  # noqa: S608
_SIMILARITIES = """
    SELECT number, -(vector <#> %(vector)s::halfvec) FROM knowledge_chunk
    WHERE base_id = %(base)s AND number = ANY(%(chunks)s::int[]) AND vector IS NOT NULL"""

_TEXTS = """
    SELECT number, headings, text FROM knowledge_chunk WHERE base_id = %(base)s AND number = ANY(%(chunks)s::int[])"""


class Scores(Struct):
    chunk: int
    keywords: float = 0.0
    coverage: float = 0.0  # the share of the query's words that it holds, weighted by their rarity
    similarity: float | None = None
    fused: float = 0.0
    reranked: float | None = None


def _frequencies(shelf: Shelf, keys: list[int], common: Any) -> dict[int, int]:
    known = {key: count for key in keys if (count := shelf.frequencies.get(key)) is not None}
    if new := [key for key in keys if key not in known]:
        known.update(rows(_FREQUENCIES, common | {"terms": new}))
        if len(shelf.frequencies) > MOST_REMEMBERED_TERMS:
            shelf.frequencies.clear()
        shelf.frequencies.update(known)
    return known


def _rarest(counts: dict[int, int]) -> list[int]:
    """The terms that nominate candidates. Common ones add little to a score, and cost the most to read."""
    chosen: list[int] = []
    read = 0
    for key in sorted(filter(counts.get, counts), key=counts.__getitem__):
        read += counts[key]
        if chosen and read > POSTINGS_READ:
            break
        chosen.append(key)
    return chosen


def _reward_phrases(best: list[Scores], query: str, rarity: dict[str, float], common: Any) -> None:
    """Words that follow each other as they do in the query. Reading a few texts spares an index twice the size."""
    phrases = [pair for pair in pairwise(terms.words(query)) if all(w.isascii() and w in rarity for w in pair)]
    weights = {pair: PHRASE_WEIGHT * (K1 + 1) * (1 + max(rarity[word] for word in pair)) for pair in phrases}
    by_chunk = {each.chunk: each for each in best}
    for chunk, headings, text in rows(_TEXTS, common | {"chunks": list(by_chunk)}) if weights else ():
        words = terms.in_passage(headings, text)
        counts, damping = Counter(filter(weights.get, pairwise(words))), common["flat"] + common["slope"] * len(words)
        by_chunk[chunk].keywords += sum(weights[pair] * count / (count + damping) for pair, count in counts.items())


def _fuse(found: list[Scores]) -> list[Scores]:
    """The weighted sum of both scores, each scaled to its range among the candidates."""
    best = max(each.keywords for each in found) or 1
    similarities = [each.similarity for each in found if each.similarity is not None]
    low, high = min(similarities, default=0), max(similarities, default=0)
    # Among a handful of passages the lowest may be a good one, which should not be scaled to nothing.
    low = min(low, 0) if len(similarities) < KEYWORD_CANDIDATES else low
    for each in found:
        each.fused = each.keywords / best
        if each.similarity is not None:
            each.fused += VECTOR_WEIGHT * ((each.similarity - low) / (high - low or 1) - each.fused)
    return sorted(found, key=lambda each: (-each.fused, each.chunk))


def rank(base_id: UUID, shelf: Shelf, query: str, vector: Any) -> list[Scores]:
    """Each stage nominates candidates, and then every candidate gets both scores exactly."""
    # Starting parallel workers for a scan this short costs more than they save, on a server that has other work.
    rows("SELECT set_config('max_parallel_workers_per_gather', '0', true)")
    common: Any = {"base": base_id, "bitmap": shelf.bitmap, "end": 8 * len(shelf.bitmap)}
    common |= {"flat": K1 * (1 - B), "slope": K1 * B / shelf.mean_length}
    asked = terms.of_query(query)
    whole = {terms.key(base_id, term): is_word for term, is_word in asked.items()}
    counts = _frequencies(shelf, list(whole), common)
    rarity = {key: math.log(1 + (shelf.chunks - count + 0.5) / (count + 0.5)) for key, count in counts.items()}
    # In a small base an absent word would outweigh all that are present.
    worth = {key: whole[key] * math.log(2 + shelf.chunks / max(count, 1)) for key, count in counts.items()}
    total = sum(worth.values()) or 1

    def weighted(keys: list[int]) -> Any:
        weights = [rarity[key] * (K1 + 1) * (1 if whole[key] else PIECE_WEIGHT) for key in keys]
        return common | {"terms": keys, "weights": weights, "shares": [worth[key] / total for key in keys]}

    nominated = rows(_BY_KEYWORDS, weighted(_rarest(counts)))
    if vector is not None:
        nominated += rows(_BY_SIGNS, common | {"signs": engines.signs(vector)})
    found = {chunk: Scores(chunk) for (chunk,) in nominated}
    if not found:
        return []
    common["chunks"] = "{" + ",".join(map(str, sorted(found))) + "}"
    for chunk, score, coverage in rows(_KEYWORD_SCORES, weighted(list(filter(counts.get, counts)))):
        found[chunk].keywords, found[chunk].coverage = score, coverage
    if vector is not None:
        for chunk, similarity in rows(_SIMILARITIES, common | {"vector": engines.literal(vector)}):
            found[chunk].similarity = similarity
    ranked = _fuse(list(found.values()))
    _reward_phrases(
        ranked[:READ_FOR_PHRASES], query, {term: rarity[terms.key(base_id, term)] for term in asked}, common
    )
    return _fuse(ranked)
