"""Searches and citations. The readable record has the ids of documents, and never their names or text."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from uuid import UUID

from msgspec import Struct

from runs.engine.events.base import Event
from runs.engine.events.flow import NodeCompleted

if TYPE_CHECKING:
    from runs.engine.redaction import Redactor
    from runs.engine.state import State

SEARCH_TOOL = "search_knowledge"


class Citation(Struct, kw_only=True):
    source: str  # the label by which a model cites it, such as S1
    document_id: UUID
    document: str
    version: int  # of the document
    page: int | None
    section: str
    knowledge: str  # as in `policies@2`


class Passage(Citation):
    text: str
    score: float

    def for_model(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("source", "document", "version", "page", "section", "text")}


@dataclass
class KnowledgeNotes:
    searches: dict[str, list[Passage]] = field(default_factory=dict)  # by step
    passages: dict[str, Passage] = field(default_factory=dict)  # by label
    documents: set[UUID] = field(default_factory=set)  # whatever the run says may rest on these
    removed: dict[str, list[str]] = field(default_factory=dict)  # by step
    cited: bool = False


def knowledge_notes(state: "State") -> KnowledgeNotes:
    scope: dict[str, KnowledgeNotes] = state.outputs["~knowledge"]  # which no node can see
    return scope.get("") or scope.setdefault("", KnowledgeNotes())


class KnowledgeSearched(Event, tag="knowledge.searched"):
    """The evidence that a search gave, after rights and guardrails."""

    private = ("passages",)
    step: str
    node: str
    passages: list[Passage]
    withheld: int = 0

    def apply(self, state: "State") -> None:
        notes = knowledge_notes(state)
        notes.searches[self.step] = self.passages
        notes.passages |= {each.source: each for each in self.passages}
        notes.documents.update(each.document_id for each in self.passages)

    def shown(self, redactor: "Redactor") -> dict[str, Any]:
        hits = [
            {"source": each.source, "document_id": str(each.document_id), "score": each.score} for each in self.passages
        ]
        return {"hits": hits}


class KnowledgeCarried(Event, tag="knowledge.carried"):
    """The conversation so far rests on these documents."""

    document_ids: list[UUID]

    def apply(self, state: "State") -> None:
        knowledge_notes(state).documents.update(self.document_ids)


class CitationsRemoved(Event, tag="citations.removed"):
    """An answer cited sources that were never retrieved."""

    step: str
    node: str
    invented: list[str]

    def apply(self, state: "State") -> None:
        knowledge_notes(state).removed[self.step] = self.invented


class AnswerCited(Event, tag="answer.cited"):
    """Just before a run that has searched succeeds."""

    private = ("citations",)
    had_evidence: bool
    says_unknown: bool
    citations: list[Citation]

    def apply(self, state: "State") -> None:
        knowledge_notes(state).cited = True

    def shown(self, redactor: "Redactor") -> dict[str, Any]:
        return {"cited": [{"source": each.source, "document_id": str(each.document_id)} for each in self.citations]}


class RetrievalCompleted(NodeCompleted, tag="node.completed"):
    """Stored and read back as any node's completion, but its passages are only counted."""

    def shown(self, redactor: "Redactor") -> dict[str, Any]:
        return {"output": self.output and {"passages": len(self.output["passages"])}}
