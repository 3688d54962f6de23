"""Embeddings as OpenAI serves them, and reranking as Cohere, Jina, Voyage and vLLM do."""

import base64
import math
import struct
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from reins.core.http import Abort
from reins.core.http.urls import split_url
from tools.llm import transport
from tools.llm.messages import ModelError, Usage
from tools.llm.openai_wire import Count
from tools.llm.pricing import estimate_texts
from tools.llm.spec import ModelSpec

MOST_TEXTS = 2048
_BYTES_PER_VECTOR = 120_000  # 4,096 numbers, written out


class _Item(Struct):
    index: int | None = None
    embedding: list[float] | str = []
    relevance_score: float = math.nan


class _Counts(Struct):
    prompt_tokens: Count = None
    total_tokens: Count = None


class _Answer(Struct):
    data: list[_Item] = []
    results: list[_Item] = []
    usage: _Counts | None = None


def _unusable(spec: ModelSpec, cause: object, usage: Usage | None = None) -> ModelError:
    message = f"{split_url(spec.base_url)[0]} sent no usable {spec.purpose} result ({cause})."
    return ModelError(message, billable=True, usage=usage)


def _ask(
    spec: ModelSpec, path: str, body: dict[str, Any], count: int, key: str, abort: Abort | None, allow: Sequence[str]
) -> tuple[list[_Item], Usage | None]:
    """One item for each text, in the order of the texts."""
    if count > MOST_TEXTS:
        raise ModelError(f"One call takes at most {MOST_TEXTS} texts, not {count}.")
    body, room = {"model": spec.model} | body, count * _BYTES_PER_VECTOR
    with transport.post(spec, path, body, key=key, abort=abort, allow=allow, extra_bytes=room) as response:
        try:
            answer = msgspec.json.decode(response.read(), type=_Answer)
        except (ValueError, RecursionError) as error:
            raise _unusable(spec, error) from None
    tokens = (answer.usage.prompt_tokens or answer.usage.total_tokens or 0) if answer.usage else 0
    usage = Usage(tokens) if tokens > 0 else None
    items = answer.data or answer.results
    by_index = {place if item.index is None else item.index: item for place, item in enumerate(items)}
    if len(items) != count or by_index.keys() != set(range(count)):
        raise _unusable(spec, f"it does not hold one item for each of the {count} texts", usage)
    return [by_index[index] for index in range(count)], usage


def _vector(embedding: list[float] | str) -> list[float]:
    if not isinstance(embedding, str):
        return embedding
    packed = base64.b64decode(embedding, validate=True)
    return list(struct.unpack(f"<{len(packed) // 4}f", packed))


def embed(
    spec: ModelSpec, texts: list[str], key: str, abort: Abort | None, allow: Sequence[str]
) -> tuple[list[list[float]], Usage]:
    body: dict[str, Any] = {"input": texts, "encoding_format": "base64"}
    if spec.dimensions:
        body["dimensions"] = spec.dimensions
    items, usage = _ask(spec, "/embeddings", body, len(texts), key, abort, allow)
    try:
        vectors = [_vector(item.embedding) for item in items]
    except (ValueError, struct.error):
        raise _unusable(spec, "a vector is not base64 of 32-bit numbers", usage) from None
    size = spec.dimensions or len(vectors[0])
    if not size or not all(len(vector) == size and math.isfinite(sum(vector)) for vector in vectors):
        raise _unusable(spec, "its vectors are empty, of the wrong size or not finite", usage)
    return vectors, usage or estimate_texts(texts)


def rerank(
    spec: ModelSpec, query: str, documents: list[str], key: str, abort: Abort | None, allow: Sequence[str]
) -> tuple[list[float], Usage]:
    items, usage = _ask(spec, "/rerank", {"query": query, "documents": documents}, len(documents), key, abort, allow)
    scores = [item.relevance_score for item in items]
    if not all(map(math.isfinite, scores)):
        raise _unusable(spec, "a document has no relevance_score", usage)
    return scores, usage or estimate_texts(query + document for document in documents)
