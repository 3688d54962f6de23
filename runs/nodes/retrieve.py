"""The retrieve node, and the search that llm nodes share with it: evidence from the knowledge that the agent pins."""

from collections.abc import Iterable
from functools import partial
from uuid import UUID

import msgspec
from msgspec.structs import replace

from agents.nodes import RetrieveNode
from reins.core.templating import render
from runs.engine import documents, guard, work
from runs.engine import events as e
from runs.engine.booking import payer_of
from runs.engine.events.knowledge import KnowledgeSearched, Passage, knowledge_notes
from runs.engine.plan import Fault, Plan
from runs.engine.secrecy import withheld
from runs.engine.state import Step
from runs.nodes.place import Place, Result
from tenants.budgets.ledger import Payer
from tools.knowledge.readers import Reader
from tools.knowledge.search import retrieve

TOKENS_PER_PASSAGE = 500


def _reader(plan: Plan) -> Reader:
    run = plan.run
    return Reader(run.requester_id, plan.state.started.end_user or None, plan.manifest.agent_id, run.environment)


def _job(
    tenant_id: UUID, versions: list[UUID], query: str, reader: Reader, top_k: int, payer: Payer, intent: e.WorkStarted
) -> e.WorkClosed:
    found = retrieve(
        tenant_id, versions, query, reader, top_k=top_k, max_tokens=top_k * TOKENS_PER_PASSAGE, payer=payer
    )
    passages = [
        Passage(
            source="",
            document_id=each.document_id,
            document=each.name,
            version=each.revision,
            page=each.page,
            section=" > ".join(each.headings),
            knowledge=each.version,
            text=each.text,
            score=round(each.score, 4),
        )
        for each in found
    ]
    return work.done(intent, {"passages": msgspec.to_builtins(passages)})


def withdrawn(plan: Plan, passages: Iterable[Passage]) -> frozenset[UUID]:
    ids = frozenset(each.document_id for each in passages)
    return ids and documents.withdrawn(plan.run.tenant_id, plan.run.epoch, _reader(plan), ids)


def _admit(plan: Plan, step: Step, found: list[Passage]) -> list[Passage] | None:
    # A replay is handed what was found for someone else, and rights can change while a guardrail waits.
    closed, notes = withdrawn(plan, found), knowledge_notes(plan.state)
    verdicts = [
        (each, guard.screen(plan, plan.state.peek(f"{step.key}/~passage.{index}", step.node), "retrieved", parts))
        for index, each in enumerate(found)
        if each.document_id not in closed and (parts := [each.document, each.section, each.text])
    ]
    if any(screened is None for _each, screened in verdicts):
        return None
    labels = {(each.document_id, each.text): label for label, each in notes.passages.items()}
    passages = []
    for each, screened in verdicts:
        if screened and screened.how == "released":
            name, section, text = screened.value
            label = labels.setdefault((each.document_id, text), f"S{len(labels) + 1}")
            passages.append(replace(each, source=label, document=name, section=section, text=text))
    plan.emit(KnowledgeSearched(step=step.key, node=step.node, passages=passages, withheld=len(found) - len(passages)))
    return passages


def search(plan: Plan, step: Step, knowledge: list[str], query: str, top_k: int) -> list[Passage] | None:
    """None means wait. `step` is for this one search."""
    if (passages := knowledge_notes(plan.state).searches.get(step.key)) is not None:
        return passages
    if (output := work.result(step, "knowledge")) is not None:
        try:
            return _admit(plan, step, msgspec.convert(output.get("passages"), list[Passage]))
        except msgspec.ValidationError:
            raise Fault("knowledge", "invalid", "The result of the search is unusable.") from None
    if work.is_idle(plan, step):
        versions = [plan.manifest.knowledge[reference] for reference in knowledge]
        query = withheld(plan, query, derived=True)  # an embedding model may be another company's
        job = partial(_job, plan.run.tenant_id, versions, query, _reader(plan), top_k, payer_of(plan))
        work.start(plan, step, "retrieve", job)
    return None


def advance(place: Place, node: RetrieveNode) -> Result | None:
    passages = search(place.plan, place.step, node.knowledge, render(node.query, place.context), node.top_k)
    if passages is None:
        return None
    return Result({"found": bool(passages), "passages": [each.for_model() for each in passages]})
