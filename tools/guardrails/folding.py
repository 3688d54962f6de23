"""Undoes simple disguises: case, accents, full-width and look-alike letters, and invisible characters."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate

Span = tuple[int, int]

_LOOK_ALIKE = str.maketrans("аеорсухіјѕкмтвнԁɡıαεικνορτυχ", "aeopcyxijskmtbhdgiaeikvoptux")
_TAGS = range(0xE0020, 0xE007F)  # invisible twins of ASCII, which models can read


class _Folded(dict[int, str]):
    def __missing__(self, code: int) -> str:
        parts = unicodedata.normalize("NFKD", chr(code - 0xE0000 if code in _TAGS else code)).casefold()
        kept = "".join(each for each in parts if unicodedata.category(each) not in ("Mn", "Me", "Cf", "Cs"))
        folded = kept.translate(_LOOK_ALIKE)
        if len(self) < 50_000:
            self[code] = folded
        return folded


_FOLDED = _Folded()


def fold(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_FOLDED)


def unfolded(text: str, spans: Iterable[Span]) -> list[Span]:
    """Where spans of `fold(text)` lie in the text itself."""
    spans = list(spans)
    if text.isascii() or not spans:
        return spans
    ends = list(accumulate(len(_FOLDED[ord(each)]) for each in text))
    return [(bisect_right(ends, start), bisect_left(ends, end) + 1) for start, end in spans]
