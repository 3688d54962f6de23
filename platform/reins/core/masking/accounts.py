"""Email addresses and IBANs."""

import re
from collections.abc import Iterator

from stdnum import numdb
from stdnum.iso7064 import mod_97_10

from reins.core.masking.found import Found

# Scripts that are written with spaces. Others would run on into the sentence around an address.
_LETTER = r"A-Za-z\u00c0-\u024f\u0370-\u052f"
_DOMAIN = re.compile(rf"@((?:(?:[{_LETTER}0-9-]{{1,63}}+|[\u4e00-\u9fff]{{1,20}}+)\.){{1,8}}[{_LETTER}]{{2,24}})")
_LOCAL_REVERSED = re.compile(rf"[{_LETTER}0-9_.+'-]{{0,127}}[{_LETTER}0-9_]|[\u4e00-\u9fff]{{1,4}}")
_SCALED_IMAGE = re.compile(r"\dx\.(?:png|jpe?g|gif|webp|svg)")

_IBAN_START = re.compile(r"\d(?<=[A-Za-z]{2}\d)(?<![A-Za-z0-9]...)\d(?=(?:[ -]?[A-Za-z0-9]){11})", re.ASCII)
_IBAN_LENGTHS = {
    country: 4 + sum(map(int, re.findall(r"\d+", properties["bban"])))
    for _, country, _, properties, _ in numdb.get("iban").prefixes
}
_IBAN_BODIES = {
    length: re.compile(rf"(?:[ -]?[A-Za-z0-9]){{{length}}}(?![A-Za-z0-9])") for length in set(_IBAN_LENGTHS.values())
}


def emails(text: str) -> Iterator[Found]:
    # Searching outwards from each `@` keeps a long word from being scanned once for each of its letters.
    for domain in _DOMAIN.finditer(text):
        at = domain.start()
        local = _LOCAL_REVERSED.match(text[max(0, at - 128) : at][::-1])
        if local and not _SCALED_IMAGE.fullmatch(domain[1]):
            start = at - local.end()
            yield Found(
                "email", start, domain.end(), text[start : domain.end()].lower(), f"{text[start]}***{domain[0]}"
            )


def ibans(text: str) -> Iterator[Found]:
    for match in _IBAN_START.finditer(text):
        start = match.start() - 2
        length = _IBAN_LENGTHS.get(text[start : start + 2].upper())
        if length and (body := _IBAN_BODIES[length].match(text, start)):
            iban = body[0].replace(" ", "").replace("-", "").upper()
            # A mistyped account number gives away as much as a correct one.
            if mod_97_10.is_valid(iban[4:] + iban[:4]) or "iban" in text[max(0, start - 24) : start].lower():
                yield Found("iban", start, body.end(), iban, f"{iban[:2]}****{iban[-4:]}")
