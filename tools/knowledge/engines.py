"""Embedding and reranking, by a local model or through the gateway. Call outside any transaction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import UUID

import numpy as np
from django.utils import timezone

from reins.core.db.scope import briefly, tenant_scope
from tenants.budgets import ledger
from tenants.budgets.models import Kind
from tenants.models import Environment, Tenant
from tenants.support import egress
from tools.knowledge import local, passages, terms
from tools.knowledge.local import Unavailable
from tools.knowledge.spec import Engine, KnowledgeSpec
from tools.llm import gateway, pricing
from tools.llm.credentials import key_for
from tools.llm.messages import ModelError, Usage
from tools.llm.models import ModelVersion
from tools.llm.paying import Bill
from tools.registry.models import Switch

MOST_DIMENSIONS = 4096


def embedding_of(spec: KnowledgeSpec) -> Engine | None:
    return None if spec.keywords_only else spec.embedding or Engine(local=local.DEFAULT)


def literal(vector: Any) -> str:
    return "[" + ",".join([f"{number:.4g}" for number in vector.tolist()]) + "]"


def signs(vector: Any) -> str:
    return str(((vector > 0).astype(np.uint8) + ord("0")).tobytes().decode())


def _unit(vector: Any) -> Any:
    if len(vector) > MOST_DIMENSIONS:
        raise Unavailable(f"The model's vectors have {len(vector)} dimensions, and at most {MOST_DIMENSIONS} fit.")
    return np.asarray(vector) / (np.linalg.norm(vector) or 1)


@dataclass(frozen=True)
class Engines:
    """Each call raises `Unavailable` if its model fails or a budget refuses it."""

    tenant_id: UUID
    spec: KnowledgeSpec
    environment: str = Environment.DEV  # whose secret a gateway model uses
    payer: ledger.Payer | None = None

    def embed(self, texts: Sequence[tuple[str, str]], *, queries: bool = False) -> list[Any]:
        """A unit vector for each heading and text, or None where keywords must do the work alone."""
        engine = embedding_of(self.spec)
        if engine is None or not texts:
            return [None] * len(texts)
        if engine.model:
            whole = [f"{heading}\n{text}".strip() for heading, text in texts]
            call = partial(gateway.embed, texts=whole)
            return list(map(_unit, self._call(engine.model, Kind.EMBEDDING, pricing.bound_of_texts(whole), call)))
        name = str(engine)
        # The built-in model reads English. Its vectors for Chinese are noise, which would spoil good keyword hits.
        known = [name != local.DEFAULT or terms.is_latin(text) for _heading, text in texts]
        pieces = [passages.windows(*each) if wanted else [] for each, wanted in zip(texts, known, strict=True)]
        flat = [piece for each in pieces for piece in each]
        vectors = iter(local.embed(name, flat, queries=queries) if flat else ())
        return [_unit(np.mean([next(vectors) for _piece in each], axis=0)) if each else None for each in pieces]

    def rerank(self, engine: Engine, query: str, texts: list[str]) -> list[float]:
        if engine.model:
            call = partial(gateway.rerank, query=query, documents=texts)
            return self._call(engine.model, Kind.RERANK, pricing.bound_of_texts(texts, query), call)
        return local.rerank(str(engine), query, texts)

    def _call(self, reference: str, kind: str, bound: Usage, call: Callable[..., tuple[list[Any], Usage]]) -> list[Any]:
        with briefly(), tenant_scope(self.tenant_id):
            version = ModelVersion.find(ModelVersion.objects.all(), reference)
            epoch = Tenant.objects.get(pk=self.tenant_id).epoch
            if version is None or Switch.objects.filter(subject_id__in=[version.resource_id, self.tenant_id]).exists():
                raise Unavailable(f"The model {reference} is switched off.")
        bill = Bill(version, kind, self.payer or ledger.Payer())
        try:
            key = key_for(self.tenant_id, version.spec, self.environment, since=timezone.now(), epoch=epoch)
            allow = egress.allowed(self.tenant_id, epoch)
            with bill.reserving(bound):
                answer, bill.usage = call(version.spec, api_key=key, allow=allow)
        except ModelError as error:
            raise Unavailable(f"The model {reference} failed: {error}", transient=error.transient) from None
        return answer
