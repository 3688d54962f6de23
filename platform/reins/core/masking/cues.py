"""What the words around a number say that it is."""

import re

from reins.core.masking.found import Kind

_REACH = 48
_LABELS: dict[Kind, str] = {
    "ssn": r"ssn|social.security|itin|tax.?(?:payer.)?id",
    "cn_id": r"id.?card|identity|national.id|身份证|证件",
    "card": r"(?:credit|debit|bank)?.?cards?|cc|pan|visa|mastercard|amex|maestro|卡号|银行卡|信用卡",
    "phone": r"(?:tele|cell)?phones?|tel|ph|mob|mobile|cell|fax|landline|hotline|whatsapp|msisdn|telefon[eo]?"
    r"|tél(?:éphone)?|teléfono|电话|電話|手机|手機|座机|传真|联系方式|致电|拨打|热线",
}
_LABEL = re.compile(
    "(?<![a-z])(?:{})(?:number|num|no)?(?![a-z])".format(
        "|".join(f"(?P<{kind}>{words})" for kind, words in _LABELS.items())
    )
)
_KINDS: dict[str | None, Kind] = {kind: kind for kind in _LABELS}
# Words too common to be a label, which point to a phone only when they lead straight up to the number.
_CALLING = re.compile(
    r"\b(?:(?:call|dial|ring|text|sms|reach|contact|answer|messag|voicemail)[a-z]*\b[^\d.?!\n]{0,24}"
    r"\b(?:at|on|to|via|from|me|us|number|registered)(?: is)?|(?<!tool )call|dial|ring|text(?= )|sms"
    r"|(?:my|his|her|our|their|your) (?:new )?number(?: is)?|(?:desk|office|home|work|contact)(?= ?:))[\s:]*\Z"
)
_LABEL_AFTER = re.compile(r"[ (-]{1,2}(?:office|fax|mobile|cell|home|work|phone|tel)\b(?! ?:| [a-z])")
_REFERENCE = re.compile(
    r"(?:(?<![a-z])(?:order|invoice|tracking|ticket|ref|reference|transaction|txn|sku|isbn|ean|serial|shipment|parcel"
    r"|booking|version|build|amount|total|balance|price|costs?|timestamp|usd|eur|gbp|cny|rmb)"
    r"(?:[ _-]?(?:id|no|number|num|code))?(?: is| was| of)?|(?:订单|单号|流水|发票|金额)(?:编?号码?)?[是为]?|[$€£¥￥])"
    r"""[ :=#."'_-]{0,5}\Z"""
)
_UNIT = re.compile(r" ?(?:[€元%]|(?:usd|eur|euros|gbp|cny|rmb|dollars|bytes|tokens|ms)\b)")


def label(words: str) -> Kind | None:
    """The last kind that these lower-case words name."""
    kind = None
    for match in _LABEL.finditer(words):
        kind = _KINDS[match.lastgroup]
    return kind


def cue(lower: str, start: int, end: int) -> Kind | None:
    before = lower[max(0, start - _REACH) : start]
    # A label speaks for the next number only, and not beyond its sentence or its JSON property.
    clause = re.split(r'\d(?!\d* ?(?:,|/|or|and) ?\Z)|[a-z]{6}[.!?]\s|", ?"', before)[-1]
    if kind := label(clause):
        return kind
    return "phone" if _CALLING.search(before) or _LABEL_AFTER.match(lower, end) else None


def is_reference(lower: str, start: int, end: int) -> bool:
    """An order number or an amount, whatever else it looks like."""
    return bool(_REFERENCE.search(lower, max(0, start - 28), start) or _UNIT.match(lower, end))
