"""Credentials, known by their shape or by the name they are given."""

import re
from collections.abc import Iterator

from reins.core.masking.found import HIDDEN, Found

NAMES = (
    r"password|passwd|pwd|passphrase|passcode|secret(?:[_-]?key)?|token|credentials?|authorization|cookie"
    r"|api[ _-]?key|access[_-]?key|private[_-]?key|account[_-]?key|signing[_-]?key|master[_-]?key|encryption[_-]?key"
    r"|sessionid|cvv|cvc|密码|密钥|口令"
)
# A cursor is called a token too, and opens nothing.
CURSORS = ("page_token", "pagetoken", "next_token", "nexttoken", "continuation_token", "continuationtoken")

# Each branch starts with a literal, which lets the engine skip ordinary text, and looks behind only after it.
_SHAPED = re.compile(
    r"""
      -----BEGIN[ A-Z0-9]{0,30}PRIVATE\ KEY[ A-Z]{0,10}-----(?s:.*?)(?:-----END[ A-Z0-9]{0,60}-----|\Z)
    | eyJ(?<![\w-]...)(?:[\w-]{8,}+(?:\.[\w-]++){1,4}|[\w-]{200,})
    | reins_[\w-]{40,}
    | sk-(?<![A-Za-z0-9]...)(?=[\w-]{0,60}[0-9A-Z]|[a-z]{20})[\w-]{16,}
    | sk_(?:live|test)_\w{10,} | rk_(?:live|test)_\w{10,} | whsec_[\w+/=]{16,}
    | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | glpat-[\w-]{16,} | gsk_[A-Za-z0-9]{30,}
    | xox[abeprs]-[\w-]{10,} | xapp-[\w-]{20,} | xai-[A-Za-z0-9]{30,}
    | A[KS]IA[A-Z0-9]{16}\b | AIza[\w-]{30,} | ya29\.[\w-]{20,} | LTAI[A-Za-z0-9]{12,}
    | hv[sbr]\.[\w-]{20,} | hf_[A-Za-z0-9]{30,} | npm_[A-Za-z0-9]{30,} | pypi-AgE[\w-]{30,}
    | SG\.[\w-]{16,32}\.[\w-]{30,}
    """,
    re.VERBOSE | re.ASCII,
)
_SHAPE_HINT = re.compile(r"[-_]|\.\w|eyJ|A[KSI][Iz]|LTAI", re.ASCII)
_NAME_HINT = re.compile(r":|=|>|pass|cv[vc]|key is|token is|密|口令")
_NAMED = re.compile(
    rf"""(?:{NAMES}|signature(?==)|sig(?<=[?&]sig)|key(?<=[?&]key))
    (?P<link>["']?[ \t]{{0,8}}(?:=>|[:=]|是|为|(?<=\ )is\ )[ \t]{{0,8}}|(?<=--password)\ |(?<=cv[vc])\ (?=\d)|>)""",
    re.VERBOSE,
)
_VALUE = re.compile(
    r"""(?:b?"((?:[^"\\\n]|\\.)*+)|b?'((?:[^'\\\n]|\\.)*+)
    |(?:(?:bearer|basic|token|digest)\ +)?
    ((?![{\[])(?:[^\s"'&,;<\\\u3000-\u9fff，；]|[,;](?=\w)|&(?!\w{1,40}=)(?=\w))++))""",
    re.VERBOSE,
)
_COOKIES = re.compile(r"""([^\r\n"'\\]++)""")
_SCHEME = re.compile(r"(?:bearer|basic) +([\w.~+/=-]{8,})", re.ASCII)
_IN_URL = re.compile(r"://[^\s:/?#\"]{0,256}+:([^\s/\"]{1,256})@")
_PLAIN_WORD = re.compile(r"[A-Za-z]?[a-z]*(?:[-/][A-Za-z]?[a-z]+)*\.*")
# In "Invalid token: expired" a cause follows the colon.
_COMPLAINTS = ("invalid ", "unexpected ", "missing ")
_NOT_A_VALUE = re.compile(r"(?:\**|true|false|null|none)[.)}\]]*")


def credentials(text: str, lower: str) -> Iterator[Found]:
    for start, end in _spans(text, lower):
        yield Found("credential", start, end, text[start:end], HIDDEN)


def _spans(text: str, lower: str) -> Iterator[tuple[int, int]]:
    if _SHAPE_HINT.search(text):
        yield from (match.span() for match in _SHAPED.finditer(text))
    if "bearer " in lower or "basic " in lower:
        for match in _SCHEME.finditer(lower):
            if len(match[1]) > 30 or not _PLAIN_WORD.fullmatch(text, *match.span(1)):
                yield match.span(1)
    if "://" in text and "@" in text:
        yield from (match.span(1) for match in _IN_URL.finditer(text) if match[1] != HIDDEN)
    if _NAME_HINT.search(lower):
        yield from _named(text, lower)


def _named(text: str, lower: str) -> Iterator[tuple[int, int]]:
    position = 0
    while name := _NAMED.search(lower, position):
        position = name.end()
        if lower.endswith(CURSORS, 0, name.start("link")):
            continue
        value = (name[0].startswith("cookie:") and _COOKIES.match(lower, position)) or _VALUE.match(lower, position)
        if not value:
            continue
        start, position = value.span(value.lastindex or 0)
        in_prose = name["link"].strip() == "is" or lower.endswith(_COMPLAINTS, 0, name.start())
        if in_prose and _PLAIN_WORD.fullmatch(text, start, position):
            continue
        if not _NOT_A_VALUE.fullmatch(lower, start, position):
            yield start, position
