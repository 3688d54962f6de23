import base64
import json
import logging
import sys
from collections import Counter
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reins.core.masking import HIDDEN, MaskingFormatter, find, find_json, mask, mask_json, scrub, summary

CORPUS = Path(__file__).parents[3] / "shared/data/pii/synth_dataset_v2.json"
TARGETS = {"CREDIT_CARD": 0.98, "EMAIL_ADDRESS": 0.98, "IBAN_CODE": 0.98, "US_SSN": 0.98, "PHONE_NUMBER": 0.85}

VALUES = {
    "13812345678": "138****5678",
    "+86 138-1234-5678": "138****5678",
    "１３８１２３４５６７８": "138****5678",
    "010-62345678": "****5678",
    "+44 20 7946 0958": "****0958",
    "(415) 555-2671": "****2671",
    "415.555.2671": "****2671",
    "06 12 34 56 78": "****5678",
    "alice.o'neil+shop@example.com": "a***@example.com",
    "11010519491231002X": "110****002X",
    "078-05-1120": "****1120",
    "4111 1111 1111 1111": "****1111",
    "378282246310005": "****0005",
    "DE89 3704 0044 0532 0130 00": "DE****3000",
    "reins_" + "a1-_" * 11: HIDDEN,
    "sk-proj-" + "Ab1" * 9: HIDDEN,
    "AKIA" + "A1" * 8: HIDDEN,
    "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln": HIDDEN,
    "-----BEGIN RSA PRIVATE KEY-----\nMIIB\n-----END RSA PRIVATE KEY-----": HIDDEN,
}
READABLE = [
    "Order A-1001, ORD-13812345678, order 4111111111111111 and 订单号：13812345678",
    "Order 112-1234567-1234567 and 202401151234567890",
    "550e8400-e29b-41d4-a716-446655440000 00000000-0000-0000-0000-000000000000",
    "9f86d081884c7d659a2feaa0c55ad015a13812345678b2b0b822cd15d6c15b0f00a08",
    "Call me on 2025-01-15 12:30:45, or 01.02.2025 10:00",
    "2025-01-15T12:30:45.123456+08:00 1736944245 1736944245123 20250115123045",
    "$1,234,567.89 or 1 234 567,89 € or +1234567.89 or 0.13812345678",
    "v1.22.333 10.0.19045.3803 192.168.100.200:8080 2001:db8::1 react@18.2.0 logo@2x.png",
    "max_tokens: 512, basic information, the password is required, next_page_token=abc",
    "At +37.7749295 on 01-15-24 0930 or 01/15/2024 0930. The phone costs 1299000. Invalid token: expired",
    "pages 100-200 (2019) 123-145, years 2019 2020 2021 2022",
]


@pytest.mark.parametrize("frame", ["{}", "See {}.", "这是{}谢谢", "**{}**", "a,{},b", "On 2025-01-15 {} wrote"])
@pytest.mark.parametrize(("value", "masked"), VALUES.items())
def test_masks_a_value_wherever_it_stands(frame, value, masked):
    assert mask(frame.format(value)) == frame.format(masked)


@pytest.mark.parametrize(("value", "masked"), VALUES.items())
def test_masks_encoded_values(value, masked):
    assert mask("?q=" + quote(f"to {value}", safe="")) == f"?q=to%20{masked}"
    assert json.loads(mask(json.dumps({"q": f"to\n{value}"}))) == {"q": f"to\n{masked}"}


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Authorization: Bearer abc.123", "Authorization: Bearer ********"),
        ("sent Basic dXNlcjpwYXNz", "sent Basic ********"),
        ("?password=a%26b%20c&next=1", "?password=********&next=1"),
        (r'{"api_key": "a \" b", "n": 1}', '{"api_key": "********", "n": 1}'),
        (r'"{\"secret\": \"a b\"}"', r'"{\"secret\": \"********\"}"'),
        ("postgres://app:p@ss@db.example.com/x", "postgres://app:********@db.example.com/x"),
        ("Cookie: a=1; b=2\nHost: x", "Cookie: ********\nHost: x"),
        ("my password is hunter2", "my password is ********"),
        ("密码：abc123，谢谢", "密码：********，谢谢"),
        ("Text 4155552671 or 0171/1234567", "Text ****2671 or ****4567"),
        ("For the booking 4111 1111 1111 1111 cvv 123", "For the booking ****1111 cvv ********"),
        ("邮箱：张三@例子.com", "邮箱：张***@例子.com"),
        ("Phone: 467 3395", "Phone: ****95"),
        ("My SSN is 078051120", "My SSN is ****1120"),
        ("13812345678 13912345678", "138****5678 139****5678"),
        ("+1 415 555 2671 12 times", "****2671 12 times"),
        ("4111 1111 1111 1111 123", "****1111 123"),
        ("to=" + quote_plus("+1 (415) 555-2671"), "to=****2671"),
    ],
)
def test_masks_by_context(text, masked):
    assert mask(text) == masked


@pytest.mark.parametrize("text", READABLE)
def test_references_dates_and_amounts_stay_readable(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    "spellings",
    [
        ["+86 138-1234-5678", "13812345678", "008613812345678", "１３８ １２３４ ５６７８"],
        ["+1 415 555 2671", "(415) 555-2671", "1-415-555-2671"],
        ["+44 (0)20 7946 0958", "020 7946 0958"],
        ["Ann@Example.com", "ann%40example.com"],
        ["4111-1111-1111-1111", "4111111111111111"],
    ],
)
def test_spellings_share_a_canonical_form(spellings):
    assert len({find(text)[0].canonical for text in spellings}) == 1


PIECES = [*VALUES, *' -.+()@*\n"\\%=:1', "phone ", "password=", "Bearer ", "%20", "0123", "abc", "İ", "中"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)


@settings(derandomize=True, deadline=None, max_examples=400)
@given(TEXTS | st.text())
def test_masking_twice_changes_nothing(text):
    assert mask(mask(text)) == mask(text)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(sorted(VALUES)), st.integers(1, 90))
def test_a_summary_never_shows_part_of_a_split_value(value, limit):
    text = f"Here it is, {value} " + "and more " * 500
    short = summary(text, limit)
    assert len(short) <= limit
    assert short.endswith("…")
    assert mask(text).startswith(short[:-1])


def test_a_summary_hides_a_key_that_ends_far_past_the_cut():
    assert summary('password: "' + "a b " * 9000 + '"') == 'password: "********…'
    assert summary("short") == "short"


def test_json_keys_give_context():
    value = {
        "accessToken": "x",
        "credentials": {"user": "a"},
        "max_tokens": 5,
        "phone": {"number": 4673395},
        "ssn": "078051120",
        "order_id": 13812345678,
        "other": [13812345678, 1.5, True, None],
        "ann@example.com": 1,
        "amy@example.com": 2,
    }
    assert mask_json(value) == {
        "accessToken": HIDDEN,
        "credentials": HIDDEN,
        "max_tokens": 5,
        "phone": {"number": "****95"},
        "ssn": "****1120",
        "order_id": 13812345678,
        "other": ["138****5678", 1.5, True, None],
        "a***@example.com": 1,
        "a***@example.com #9": 2,
    }
    assert mask_json(mask_json(value)) == mask_json(value)


def test_a_name_and_value_pair_is_read_like_a_property():
    pairs = [{"name": "X-Api-Key", "value": "abc"}, {"name": "Accept", "value": "abc"}]
    assert [pair["value"] for pair in mask_json(pairs)] == [HIDDEN, "abc"]


def test_a_schema_marks_what_no_pattern_could_find():
    person = {
        "allOf": [{"properties": {"name": {"anyOf": [{"type": "null"}, {"sensitive": True}]}}}],
        "properties": {"friends": {"items": {"$ref": "#/$defs/person"}}},
        "patternProperties": {"^x-": {"secret": True}},
    }
    schema = {"$ref": "#/$defs/person", "$defs": {"person": person}}
    value = {"name": "Ann", "age": 3, "friends": [{"name": "Bo", "x-mail": "Bo@Example.com"}]}
    assert mask_json(value, schema) == {"name": HIDDEN, "age": 3, "friends": [{"name": HIDDEN, "x-mail": HIDDEN}]}
    assert find_json(value, schema) == ["Ann", "Bo", "bo@example.com"]


@pytest.mark.parametrize(
    "encode", [str, quote, quote_plus, json.dumps, lambda secret: base64.b64encode(secret.encode()).decode()]
)
def test_scrubs_a_known_secret_in_any_encoding(encode):
    secret = 'p@ss "wörd"/+1'
    assert scrub(f"<{encode(secret)}>", ["", secret, "p@ss"]).replace('"', "") == f"<{HIDDEN}>"


@pytest.mark.parametrize("user", ["a", "ab", "abc"])
def test_scrubs_a_secret_inside_longer_base64(user):
    header = base64.b64encode(f"{user}:correct-horse-battery".encode()).decode()
    assert len(scrub(header, ["correct-horse-battery"]).replace(HIDDEN, "")) <= 10


def test_log_records_are_masked_with_their_tracebacks():
    try:
        raise ValueError("ann@example.com")
    except ValueError:
        record = logging.LogRecord("x", logging.ERROR, "", 0, "to %s", (13812345678,), sys.exc_info())
    text = MaskingFormatter().format(record)
    assert text.startswith("to 138****5678")
    assert text.endswith("ValueError: a***@example.com")


@pytest.mark.skipif(not CORPUS.exists(), reason="The presidio-research sentences (Microsoft, MIT) are not in ../shared")
@pytest.mark.parametrize("half", [0, 1], ids=["tuning half", "held-out half"])
def test_meets_its_targets_on_public_sentences(half):
    total, hit = Counter(), Counter()
    for row in json.loads(CORPUS.read_text())[half::2]:
        found = find(row["full_text"])
        spans = [span for span in row["spans"] if span["entity_type"] in TARGETS]
        for span in spans:
            total[span["entity_type"]] += 1
            # Only a bracket may come before what is hidden, and only an extension after it.
            start, end = span["start_position"], span["end_position"]
            if span["entity_type"] == "PHONE_NUMBER":
                end = start + len(span["entity_value"].partition("x")[0])
            hit[span["entity_type"]] += any(item.start <= start + 1 and item.end >= end for item in found)
        if not spans:
            total["altered"] += 1
            hit["altered"] += bool(found)
    print({kind: f"{hit[kind]}/{count}" for kind, count in total.items()})
    assert all(hit[kind] >= target * total[kind] for kind, target in TARGETS.items())
    assert hit["altered"] < 0.01 * total["altered"]
