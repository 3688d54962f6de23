"""Citations in an answer, held against what was retrieved, and what evaluations score of them."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import Any

from agents.flow_fields import texts
from runs.engine import events as e
from runs.engine.events.knowledge import AnswerCited, Citation, CitationsRemoved, KnowledgeSearched

_LABEL = re.compile(r"S\d{1,6}")
_MARKER = re.compile(r"( ?)[\[【](S\d{1,6}(?: ?[,，、;] ?S\d{1,6}){0,50})[\]】]")
_UNKNOWN = re.compile(r"\b(?:i|we) (?:do not|don['’]?t) know\b|不知道", re.IGNORECASE)


def labels_in(value: Any) -> list[str]:
    found = (label for text in texts(value) for marker in _MARKER.finditer(text) for label in _LABEL.findall(marker[2]))
    return list(dict.fromkeys(found))


def keeping(value: Any, known: Container[str] = ()) -> Any:
    """With every other citation taken out."""

    def kept(marker: re.Match[str]) -> str:
        labels = "".join(f"[{label}]" for label in _LABEL.findall(marker[2]) if label in known)
        return labels and marker[1] + labels

    if isinstance(value, dict):
        return {key: keeping(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [keeping(item, known) for item in value]
    return _MARKER.sub(kept, value) if isinstance(value, str) else value


def says_unknown(value: Any) -> bool:
    return any(_UNKNOWN.search(text) for text in texts(value))


@dataclass(frozen=True)
class Cited:
    citations: list[Citation]  # in the run's output, and all of them retrieved
    invented: list[str]
    retrieved: list[str]  # the names of documents


@dataclass(frozen=True)
class NoAnswer:
    had_evidence: bool
    says_unknown: bool  # in the words that the agent is told to use, in English or Chinese


def cited(events: Iterable[e.Event]) -> Cited:
    """Of one run's events, as `records.load` gives them. It names documents whatever the caller's rights."""
    events = list(events)
    passages = [each for event in events if isinstance(event, KnowledgeSearched) for each in event.passages]
    return Cited(
        [each for event in events if isinstance(event, AnswerCited) for each in event.citations],
        [label for event in events if isinstance(event, CitationsRemoved) for label in event.invented],
        list(dict.fromkeys(each.document for each in passages)),
    )


def no_answer(events: Iterable[e.Event]) -> NoAnswer:
    events = list(events)
    return NoAnswer(
        any(isinstance(event, KnowledgeSearched) and event.passages for event in events),
        any(isinstance(event, e.RunSucceeded) and says_unknown(event.output) for event in events),
    )
