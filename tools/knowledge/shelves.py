"""The chunks of one generation that one set of rights may see, as a bitmap that every ranking query filters by."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from reins.core.db.scope import rows
from tools.knowledge.models import KnowledgeBase
from tools.knowledge.readers import Reader

PERMITTED = """
    d.base_id = %(base)s AND NOT d.revoked AND d.readers && %(readers)s::text[]
    AND (%(agent)s::uuid IS NULL OR d.agents = '{}' OR %(agent)s::uuid = ANY(d.agents))
    AND (%(environment)s::text IS NULL OR d.environments = '{}' OR %(environment)s::text = ANY(d.environments))
    AND r.added <= %(generation)s AND (r.replaced IS NULL OR r.replaced > %(generation)s)
"""


class Rights(NamedTuple):
    """Equal for all who see the same, so that they share a shelf and cached results."""

    base: UUID
    generation: int
    access_changes: int
    readers: tuple[str, ...]
    agent: UUID | None
    environment: str | None

    def parameters(self) -> Any:
        return self._asdict() | {"readers": list(self.readers)}


@dataclass(frozen=True)
class Shelf:
    bitmap: bytes
    chunks: int
    mean_length: float
    # Counted on the shelf, so that neither later nor forbidden documents move a score.
    frequencies: dict[int, int] = field(default_factory=dict)


@lru_cache(maxsize=256)
def _mentioned(base_id: UUID, generation: int, access_changes: int) -> frozenset[str]:
    found = rows(
        "SELECT unnest(readers) FROM (SELECT DISTINCT readers FROM knowledge_document WHERE base_id = %s) d", [base_id]
    )
    return frozenset(name for (name,) in found)


def rights_of(base: KnowledgeBase, generation: int, reader: Reader, held: list[str]) -> Rights:
    relevant = sorted(_mentioned(base.pk, generation, base.access_changes).intersection(held))
    environment = reader.environment or None
    return Rights(base.pk, generation, base.access_changes, tuple(relevant), reader.agent_id, environment)


@lru_cache(maxsize=128)
def shelf_for(rights: Rights) -> Shelf:
    [(numbers, words)] = rows(
        f"""SELECT string_agg(NULLIF(array_to_string(r.chunks, ' '), ''), ' '), sum(r.words)
            FROM knowledge_document d JOIN knowledge_revision r ON r.document_id = d.id WHERE {PERMITTED}""",  # noqa: S608
        rights.parameters(),
    )
    if not numbers:
        return Shelf(b"", 0, 1)
    chunks = np.array(numbers.split(), dtype=np.int64)
    bits = np.zeros(chunks.max() + 1, dtype=bool)
    bits[chunks] = True
    return Shelf(np.packbits(bits, bitorder="little").tobytes(), int(bits.sum()), max(words / len(chunks), 1))
