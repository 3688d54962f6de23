from typing import Annotated

from msgspec import Meta

from reins.core.specs import Reference, Spec

Share = Annotated[float, Meta(ge=0, le=1)]


class Engine(Spec):
    """One of the two: a model that runs on this machine, or a Model of the gateway."""

    local: Annotated[str, Meta(min_length=1, max_length=200)] | None = None
    model: Reference | None = None

    def __str__(self) -> str:
        return self.local or self.model or ""


class KnowledgeSpec(Spec):
    description: Annotated[str, Meta(max_length=500)] = ""
    keywords_only: bool = False
    embedding: Engine | None = None  # by default, the built-in local model
    reranker: Engine | None = None
    # A passage is good evidence if it reaches either.
    min_similarity: Share = 0.35
    min_coverage: Share = 0.4
