"""The aid that gives an llm node evidence, a tool to search for more, and the rules for citing."""

import msgspec

from agents.nodes import LlmNode
from runs.engine import untrusted
from runs.engine.events.knowledge import SEARCH_TOOL, knowledge_notes
from runs.engine.use import Use
from runs.nodes import retrieve
from runs.nodes.aids import Aid, BuiltIn, aside
from runs.nodes.place import Place
from tools.llm.messages import Message, ToolResult

TOP_K = 5
RULES = (
    "Base what you say about policies and other documented facts on the passages that were found for you. "
    "After each such statement cite its passage's source in square brackets, as in [S1], and cite nothing else. "
    'If neither the passages nor a tool\'s result answer the question, say "I don\'t know" (in Chinese, "我不知道") '
    "and do not guess."
)
NOTHING = "No passage was found."
WITHDRAWN = '{"passages":[],"note":"These results are no longer available. Search again."}'
SEARCH = BuiltIn(
    SEARCH_TOOL,
    "Searches the documents that you and this user may read. Use it when the passages that you have are not enough.",
    {
        "type": "object",
        "properties": {"query": {"type": "string", "minLength": 1, "maxLength": 2000}},
        "required": ["query"],
    },
)


def _bases(place: Place, node: LlmNode) -> list[str]:
    return place.plan.manifest.spec.knowledge_of(node)


class KnowledgeAid(Aid):
    def applies(self, place: Place, node: LlmNode) -> bool:
        return place.name in place.plan.manifest.citing

    def prepare(self, place: Place, node: LlmNode, message: str) -> bool:
        if not _bases(place, node):
            return True
        query = untrusted.unmarked(message)
        return retrieve.search(place.plan, aside(place, "search"), _bases(place, node), query, TOP_K) is not None

    def instructions(self, place: Place, node: LlmNode) -> str:
        return RULES

    def context(self, place: Place, node: LlmNode) -> str:
        if not _bases(place, node):
            return ""
        searches = knowledge_notes(place.plan.state).searches
        # A node that is tried again after its first call does not search again.
        keys = (f"{place.key}/~search.{tried}" for tried in range(place.step.chat.reopenings, -1, -1))
        passages = next((searches[key] for key in keys if key in searches), [])
        closed = retrieve.withdrawn(place.plan, passages)
        found = [each.for_model() for each in passages if each.document_id not in closed]
        return f"Passages found for the next message:\n{untrusted.quoted(found)}" if found else NOTHING

    def tools(self, place: Place, node: LlmNode) -> list[BuiltIn]:
        return [SEARCH] if _bases(place, node) else []

    def answer(self, place: Place, node: LlmNode, use: Use) -> str | None:
        step = aside(place, f"search.{len(place.step.chat.messages)}.{place.step.uses.index(use)}")
        passages = retrieve.search(place.plan, step, _bases(place, node), use.arguments["query"], TOP_K)
        if passages is None:
            return None
        note = {} if passages else {"note": NOTHING}
        return msgspec.json.encode({"passages": [each.for_model() for each in passages], **note}).decode()


def still_open(place: Place, messages: list[Message]) -> list[Message]:
    """Without the results of searches, once a document has been withdrawn while the run was under way."""
    passages = knowledge_notes(place.plan.state).passages
    closed = retrieve.withdrawn(place.plan, passages.values())
    marks = [f'"source":"{label}"' for label, each in passages.items() if each.document_id in closed]
    return [
        msgspec.structs.replace(each, text=WITHDRAWN)
        if isinstance(each, ToolResult) and each.name == SEARCH_TOOL and any(mark in each.text for mark in marks)
        else each
        for each in messages
    ]
