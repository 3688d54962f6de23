"""The checks that need no model. Each finds spans of a text, in linear time."""

import math
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import re2

from reins.core.masking import HIDDEN, find, scrub
from reins.core.text import storable
from tools.guardrails import injection
from tools.guardrails import spec as s
from tools.guardrails.folding import fold, unfolded

REMOVED = "[removed]"
LEAKED_WORDS = 10  # in a row. A Chinese character counts as one.
USUAL_REACH = 120
_CHINESE = "\u3040-\u9fff"
_WORD = re.compile(rf"[{_CHINESE}]|[^\W_{_CHINESE}]+")
_COUNT = re.compile(r"\{(?:\d+,)?(\d{1,4})\}")
_ENDLESS = re.compile(r"[*+]|,\}")


class Hit(NamedTuple):
    start: int
    end: int
    sign: str = ""  # what was recognised, in words that never come from the text
    masked: str = REMOVED


@dataclass(frozen=True)
class Guarded:
    """What must not leak."""

    prompts: tuple[str, ...] = ()
    secrets: Collection[str] = ()


@lru_cache(maxsize=1024)
def compiled(pattern: str) -> Any:
    """Raises `re2.error`."""
    options = re2.Options()
    options.case_sensitive, options.log_errors = False, False
    return re2.compile(storable(pattern), options)


def _runs(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[shift:] for shift in range(LEAKED_WORDS)), strict=False)


@lru_cache(maxsize=256)
def _prompt_runs(prompts: tuple[str, ...]) -> frozenset[tuple[str, ...]]:
    return frozenset(run for prompt in prompts for run in _runs(_WORD.findall(fold(prompt))))


def _leaked(text: str, prompts: tuple[str, ...]) -> list[Hit]:
    known, words = _prompt_runs(prompts), list(_WORD.finditer(fold(text)))
    starts = [index for index, run in enumerate(_runs([word[0] for word in words])) if run in known]
    spans = ((words[index].start(), words[index + LEAKED_WORDS - 1].end()) for index in starts)
    return [Hit(*span) for span in unfolded(text, spans)]


def _secrets(text: str, known: Collection[str]) -> list[Hit]:
    found = [each for each in find(text) if each.kind == "credential" or each.canonical in known]
    hits = [Hit(each.start, each.end, each.kind, HIDDEN) for each in found]
    if known and scrub(text, known) != text:
        return [Hit(0, len(text), "secret_field", scrub(masked(text, hits), known))]
    return hits


def _is_spaced(character: str) -> bool:
    return character.isascii() and character.isalnum()


def phrase_words(phrase: str) -> list[str]:
    return _WORD.findall(fold(phrase))


def _phrase(phrase: str) -> str:
    """Whole words, whatever stands between them."""
    words = phrase_words(phrase)
    before, after = (r"\b" if _is_spaced(edge) else "" for edge in (words[0][0], words[-1][-1]))
    return before + r"[^\pL\pN]*".join(words) + after


@dataclass(frozen=True)
class Rule:
    """One check of one version of a guardrail."""

    guardrail: str
    number: int
    check: s.AnyCheck
    spec: s.GuardrailSpec

    @cached_property
    def pattern(self) -> Any:
        check = self.check
        if isinstance(check, s.Topic):
            return compiled("|".join(map(_phrase, sorted(check.phrases, key=len, reverse=True))))
        return compiled(check.pattern) if isinstance(check, s.Pattern) else None

    def _spans(self, text: str) -> list[tuple[int, int]]:
        return [match.span() for match in self.pattern.finditer(text) if match.end() > match.start()]

    def hits(self, text: str, guarded: Guarded) -> list[Hit]:
        match self.check:
            case s.Injection():
                # There is no telling where a planted instruction ends.
                return [Hit(0, len(text), sign)] if (sign := injection.sign_in(text)) else []
            case s.Topic():
                return [Hit(*span) for span in unfolded(text, self._spans(fold(text)))]
            case s.Pattern():
                disguised = [] if text.isascii() else unfolded(text, self._spans(fold(text)))
                return [Hit(*span) for span in {*self._spans(text), *disguised}]
            case s.PersonalData(kinds=kinds):
                found = (each for each in find(text) if each.kind in kinds)
                return [Hit(each.start, each.end, each.kind, each.masked or HIDDEN) for each in found]
            case s.PromptLeak():
                return _leaked(text, guarded.prompts)
            case s.SecretLeak():
                return _secrets(text, guarded.secrets)
        return []

    def reach(self, guarded: Guarded) -> float:
        """How many letters and digits a hit can span before it is recognised."""
        match self.check:
            case s.Injection() | s.Judge():
                return math.inf
            case s.Pattern(pattern=pattern):
                counts = (max(int(count), 1) for count in _COUNT.findall(pattern))
                return math.inf if _ENDLESS.search(pattern) else len(pattern) * math.prod(counts)
            case s.Topic(phrases=phrases):
                return max(len(fold(each)) for each in phrases) + 1
            case s.PromptLeak():
                return _longest_run(guarded.prompts) + 1
            case s.SecretLeak():
                return max([USUAL_REACH * 2, *(len(each) * 3 for each in guarded.secrets)])
        return USUAL_REACH


@lru_cache(maxsize=256)
def _longest_run(prompts: tuple[str, ...]) -> int:
    return max((sum(map(len, run)) for run in _prompt_runs(prompts)), default=0)


def rules_of(guardrail: str, spec: s.GuardrailSpec) -> list[Rule]:
    return [Rule(guardrail, number, check, spec) for number, check in enumerate(spec.checks, 1)]


def masked(text: str, hits: list[Hit]) -> str:
    pieces, end = [], 0
    for hit in sorted(hits, key=lambda hit: (hit.start, -hit.end)):
        if hit.start >= end:
            pieces += [text[end : hit.start], hit.masked]
        end = max(end, hit.end)
    return "".join([*pieces, text[end:]])


def rewritten(value: Any, change: Callable[[str], str]) -> Any:
    """Keys and long numbers are text too: a planted instruction or a card number can be either."""
    if isinstance(value, dict):
        return {change(key): rewritten(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [rewritten(item, change) for item in value]
    if isinstance(value, str):
        return change(value)
    if type(value) is int and (changed := change(str(value))) != str(value):
        return changed
    return value
