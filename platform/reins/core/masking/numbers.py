"""Phone, card and identity numbers, told apart from the dates, amounts and references that resemble them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import phonenumbers
from stdnum import luhn

from reins.core.masking.cues import cue, is_reference
from reins.core.masking.found import Found, Kind

# At least seven digits, with the separators that people write between them.
RUN = re.compile(r"[0-9](?:[ ()./-]{0,3}+[0-9]){6,}+")
_NOT_DIGIT = re.compile(r"[^0-9X]")
_DIGITS = re.compile(r"[0-9]+")
_GLUED_BEFORE = re.compile(r"(?<=[a-z])|(?<=[a-z0-9]-)(?<!\A-)")
_GLUED_AFTER = re.compile(r"(?!(?:x|ext)\.?\d{1,6}\b)[a-z]|-[0-9a-f]{4}", re.ASCII)
_ISSUED = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12,17}|35\d{14,17}|(?:1800|2131)\d{11}"
    r"|(?:5[06-8]|6\d)\d{10,17}|0604\d{8}|(?:81|9[5-9])\d{14,17}"
)
_DAY, _MONTH, _YEAR = r"(?:[0-2]?\d|3[01])", r"(?:0?\d|1[0-2])", r"(?:19|20)\d\d"
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_BIRTHDAY = r"\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])"


@dataclass(frozen=True)
class _Rule:
    kind: Kind | None  # None keeps the match readable, and away from later rules.
    pattern: re.Pattern[str]
    needs_cue: bool


def _rule(kind: Kind | None, pattern: str, *, needs_cue: bool = False) -> _Rule:
    # Never a piece of a longer number.
    return _Rule(kind, re.compile(rf"(?<!\d)(?<!\d[.-])(?:{pattern})(?!\d|[.-]\d)", re.ASCII), needs_cue)


_INTERNATIONAL = _rule("phone", r"\(?\+ ?(?!\d+\.\d{1,8}(?![\d.]))[1-9](?:[ ().-]{0,3}\d){6,16}")
_RULES = (
    _INTERNATIONAL,
    _rule(None, rf"{_YEAR}([.-]){_MONTH}\1{_DAY}|{_DAY}([.-]){_DAY}\2{_YEAR}|{_OCTET}(?:\.{_OCTET}){{3}}"),
    _rule(
        "cn_id", rf"(?:1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|[78][1-3])\d{{4}} ?(?:19|20){_BIRTHDAY} ?\d{{3}}[\dx]"
    ),
    _rule("cn_id", r"\d{17}[\dx]|\d{15}", needs_cue=True),
    _rule("card", r"\d{4}([ .-]) ?\d{4}(?:\1 ?\d{4}){2}\1\d{1,3}"),
    _rule("card", r"\d{12,19}|\d{4}([ .-]) ?(?:\d{4}\1 ?\d{4}\1 ?\d{1,4}|\d{6}\1\d{4,5})|\d{6} \d{13}"),
    _rule("card", r"\d{4}([ -])\d{4}\1\d{4,7}", needs_cue=True),
    _rule("ssn", r"\d{3}-\d\d-\d{4}|(?<!\d )[0-8]\d\d([ .])\d\d\1\d{4}(?! \d)"),
    _rule("ssn", r"\d{3}[ .-]?\d\d[ .-]?\d{4}", needs_cue=True),
    _rule(None, rf"\d++\.\d++|{_DAY}([./-]){_DAY}\1(?:{_YEAR}|\d\d)|{_YEAR}/{_MONTH}/{_DAY}"),
    _rule("phone", r"(?:(?:00)?86[ -]?)?1[3-9]\d(?:[ .-]?\d{4}[ .-]?\d{4}|\d([ -])\d{3}\1\d{4})"),
    _rule("phone", r"\d{3}-\d{3}-\d{4}|0[1-9]\d{1,3} ?/ ?\d{6,8}"),
    _rule("phone", r"(?:(?:00)?1[ .-]?)?(?:\(\d{3}\)[ -]?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}|[48]00-\d{4}-\d{3}"),
    _rule("phone", r"(?<!\d )(?=(?:[ ().-]{0,2}\d){9})(?:00?[1-9]\d{0,3}(?:[ .-]\d{2,8}){1,4}|0[1-9]\d{8,10})"),
    _rule("phone", rf"\((?!{_YEAR})\d{{2,5}}\) ?(?:\d{{2,5}}(?:[ -]\d{{2,4}}){{1,3}}|\d{{6,8}})"),
    _rule("phone", r"\(?\d(?:[ ().-]{0,3}\d){6,14}", needs_cue=True),
)


def numbers(lower: str) -> Iterator[Found]:
    for run in RUN.finditer(lower):
        # Room for `(+ ` in front, and for the X that may end an identity number.
        offset = max(0, run.start() - 3)
        rest = lower[offset : run.end() + 1]
        for rule in _RULES:
            claimed = []
            for match in rule.pattern.finditer(rest):
                start, end = offset + match.start(), offset + match.end()
                if rule.kind is None:
                    claimed.append(match.span())
                elif found := _judge(rule, rule.kind, lower, start, end):
                    claimed.append((match.start(), found.end - offset))
                    yield found
            if claimed:
                rest = _blank(rest, claimed)
                if not RUN.search(rest):
                    break


def _blank(text: str, spans: list[tuple[int, int]]) -> str:
    characters = list(text)
    for start, end in spans:
        characters[start:end] = "#" * (end - start)
    return "".join(characters)


def _judge(rule: _Rule, kind: Kind, lower: str, start: int, end: int) -> Found | None:
    if lower[start] == "(" and ")" not in lower[start:end]:
        start += 1
    if rule is _INTERNATIONAL:
        return _international(lower, start, end)
    if _GLUED_AFTER.match(lower, end) or (lower.endswith("****", 0, start) and not lower[start : start + 5].isdigit()):
        return None
    written = lower[start:end]
    digits = _NOT_DIGIT.sub("", written.upper())
    needs_cue = rule.needs_cue or bool(_GLUED_BEFORE.match(lower, start))
    if kind == "card":
        if not luhn.is_valid(digits):
            # With a label a mistyped card is hidden too, unless the digits past sixteen may be something else.
            if len(digits) > 16 and not written.isdigit():
                return None
            needs_cue = True
        needs_cue = needs_cue or not _ISSUED.fullmatch(digits)
    elif kind == "phone" and len(digits) > 15:
        return None
    if needs_cue and cue(lower, start, end) != kind:
        return None
    # Nobody writes an order number in a card's groups with a card's check digit.
    if (kind != "card" or needs_cue or written.isdigit()) and is_reference(lower, start, end):
        return None
    if kind == "phone":
        return _phone(start, end, _national(written, digits))
    return Found(kind, start, end, digits, f"{digits[:3] if kind == 'cn_id' else ''}****{digits[-4:]}")


def _international(lower: str, start: int, end: int) -> Found | None:
    """The longest reading that is a real number, so that a number which follows it is left alone."""
    readings = []
    digits = ""
    for group in _DIGITS.finditer(lower, start, end):
        digits += group[0]
        if 8 <= len(digits) <= 16 and (number := _parse(digits)):
            readings.append((number, group.end()))
    if not readings:
        return None
    number, end = max(
        readings, key=lambda reading: (len(readings) > 1 and phonenumbers.is_valid_number(reading[0]), reading[1])
    )
    unbroken = lower[start + 1 : end].isdigit()
    if unbroken and (not phonenumbers.is_possible_number(number) or is_reference(lower, start, end)):
        return None
    return _phone(start, end, str(number.national_number))


def _parse(digits: str) -> phonenumbers.PhoneNumber | None:
    try:
        return phonenumbers.parse(f"+{digits}")
    except phonenumbers.NumberParseException:
        return None


def _national(written: str, digits: str) -> str:
    """Without country code or trunk prefix, since a number written nationally does not name its country."""
    if digits.startswith("00") and (number := _parse(digits[2:])):
        return str(number.national_number)
    if len(digits) == 13 and digits.startswith("861"):
        return digits[2:]
    if len(digits) == 11 and digits[0] == "1" and not written[1].isdigit():
        return digits[1:]
    return digits.lstrip("0") or digits


def _phone(start: int, end: int, national: str) -> Found:
    head = national[:3] if len(national) > 10 else ""
    return Found("phone", start, end, national, f"{head}****{national[-4 if len(national) > 8 else -2 :]}")
