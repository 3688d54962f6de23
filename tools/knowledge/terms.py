"""The words that keyword search matches: English stems, and Chinese characters singly and in pairs."""

import hashlib
import re
import threading
import unicodedata
from functools import lru_cache
from uuid import UUID

import Stemmer  # type: ignore[import-not-found]

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_RUNS = re.compile(f"([{_UNSPACED}]+)|([^\\W_{_UNSPACED}]{{1,64}})")
_ACCENTS = re.compile("[\u0300-\u036f]")
_LATIN = re.compile("[A-Za-z]")
_COMMON = frozenset(
    """a about am an and any are as at be been being but by can could did do does for from had has have he her his how
    i if in into is it its me my of on or our please s she should so such t than that the their them then there these
    they this those to us was we were what when where which who whom why will with would you your
    的 了 是 在 和 与 吗 呢 吧 啊 我 你 您 我们 你们 请 请问 有 什么 哪 哪些 哪个 哪里 哪儿 哪一 谁 怎么 怎样 怎么样
    如何 为什么 多少 几 多久 什么样 可以""".split()  # noqa: SIM905
)
HEADING_WEIGHT = 2
MOST_QUERY_TERMS = 64
_thread = threading.local()


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    if not hasattr(_thread, "stemmer"):
        _thread.stemmer = Stemmer.Stemmer("english", 0)  # it keeps state
    return str(_thread.stemmer.stemWord(word))


def _runs(text: str) -> list[tuple[str, str]]:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return _RUNS.findall(unicodedata.normalize("NFC", bare).casefold())


def _pairs(run: str) -> list[str]:
    return [run[index : index + 2] for index in range(len(run) - 1)]


def words(text: str) -> list[str]:
    """Pairs need no dictionary, so a word is found however its neighbours would be segmented."""
    found: list[str] = []
    for unspaced, word in _runs(text):
        if unspaced:
            found += [*unspaced, *_pairs(unspaced)]
        elif word not in _COMMON:
            found.append(_stem(word))
    return found


def in_passage(headings: list[str], text: str) -> list[str]:
    return words(" ".join(headings)) * HEADING_WEIGHT + words(text)


def of_query(query: str) -> dict[str, bool]:
    """Each term, and whether it is a word in its own right rather than a piece of one or a pair across two."""
    found: dict[str, bool] = {}
    for unspaced, word in _runs(query):
        if unspaced:
            import rjieba  # its dictionary is large, and many installations never need it

            segments = rjieba.cut(unspaced)
            kept = [each for each in segments if each not in _COMMON] or segments
            found |= {term: True for each in kept for term in _pairs(each) or [each]}
            found |= {term: False for term in [*_pairs(unspaced), *"".join(kept)] if term not in found}
        elif word not in _COMMON:
            found[_stem(word)] = True
    return dict(sorted(found.items(), key=lambda item: not item[1])[:MOST_QUERY_TERMS])


def key(base_id: UUID, term: str) -> int:
    return int.from_bytes(hashlib.blake2b(term.encode(), digest_size=8, salt=base_id.bytes).digest(), signed=True)


def is_latin(text: str) -> bool:
    """A character of an unspaced script says as much as about three letters."""
    latin = len(_LATIN.findall(text))
    return latin > 3 * (sum(map(str.isalpha, text)) - latin)
