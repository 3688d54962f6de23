"""Keeps out of the readable record whatever may quote a document, since its readers may not be the document's."""

from collections.abc import Iterable, Sequence

from agents.flow_fields import texts
from reins.core.masking import find_json
from runs.engine import events as e
from runs.engine.events.guard import TextVeiled, guard_notes
from runs.engine.events.knowledge import RetrievalCompleted, knowledge_notes
from runs.engine.plan import Plan
from runs.engine.redaction import SHORTEST_TRACKED
from runs.engine.values import parsed
from tools.guardrails.checks import Guarded

SHORTEST_PROSE = 16  # bytes. Below it are identifiers and choices, which a trace needs.
QUOTE = 16  # characters in a row


def guarded(plan: Plan) -> Guarded:
    secrets = [plan.state.started.input.get(name) for name in plan.manifest.secret_fields]
    known = find_json([secrets, plan.state.derived_secrets], e.SECRET) if secrets else []
    return Guarded(plan.manifest.prompts, {each for each in known if len(each) >= SHORTEST_TRACKED})


def rests_on_documents(plan: Plan) -> bool:
    manifest, state = plan.manifest, plan.state
    if not manifest.draws_on_knowledge:
        return False
    called = any(name in outputs for outputs in state.outputs.values() for name in manifest.knowing_agents)
    return called or bool(knowledge_notes(state).documents)


def hide(plan: Plan, found: Iterable[str]) -> None:
    if fresh := set(found) - guard_notes(plan.state).veiled - {""}:
        plan.emit(TextVeiled(texts=sorted(fresh)))


def prose_in(value: object) -> list[str]:
    return [text for text in texts(value) if len(text.encode(errors="replace")) >= SHORTEST_PROSE]


def hide_calls(plan: Plan, reply: e.ModelCalled) -> None:
    """A model can paraphrase, so nothing that it writes at length is shown."""
    if rests_on_documents(plan):
        hide(plan, prose_in([parsed(call.arguments) for call in reply.message.calls]))


def hide_quotes(plan: Plan, events: Sequence[e.Event]) -> None:
    """What templates and code have made of retrieved passages."""
    passages = knowledge_notes(plan.state).passages.values()
    if not passages:
        return
    source = "\n".join(f"{each.section}\n{each.text}" for each in passages).casefold()
    names = {each.document for each in passages}

    def quotes(text: str) -> bool:
        folded = text.casefold()
        pieces = (folded[at : at + QUOTE] for at in range(0, len(folded) - QUOTE + 1, QUOTE // 2))
        return any(name in text for name in names) or any(piece in source for piece in pieces)

    shown = [event.content() for event in events if event.structured and not isinstance(event, RetrievalCompleted)]
    hide(plan, filter(quotes, texts(shown)))
