import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reins.core.documents import MAX_BYTES, dump_yaml, load_json, load_yaml
from reins.core.errors import Invalid

TEXT = st.text(st.characters(exclude_characters="\0", codec="utf-8")) | st.sampled_from(
    ["no", "1e3", "00123", "null", "<<", "2025-01-01", "a\n b\n", ".inf", "1.", "-0"]
)
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=12,
)
BOMB = "a0: &a0 [" + "x" * 99 + "]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize("typed", ["no", "on", "00123", "12:30", "2025-01-31", "+8613812345678", "1_000", "0x1F"])
def test_ambiguous_scalars_stay_as_typed(typed):
    assert load_yaml(f"a: {typed}") == [{"a": typed}]


def test_reads_documents_with_typed_values_and_text_keys():
    text = "---\n# none\n---\n200: [1, -2.5, 1e3, true, ~, '1', !!str 2]\ntrue: x\n---\n"
    assert load_yaml(text) == [{"200": [1, -2.5, 1000.0, True, None, "1", "2"], "true": "x"}]


def test_anchors_merge_and_are_copied():
    [document] = load_yaml("a: &a {x: [1], y: 2}\nb: {y: 3, <<: *a}")
    assert document["b"] == {"x": [1], "y": 3}
    assert document["b"]["x"] is not document["a"]["x"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_reads_files_as_windows_saves_them(encoding):
    assert load_yaml("a: |\r\n  健康\r\n".encode(encoding)) == [{"a": "健康\n"}]
    assert load_json('{"a":\r\n"健康"}'.encode(encoding)) == {"a": "健康"}


@pytest.mark.parametrize(
    ("load", "data", "message"),
    [
        (load_yaml, "a: 1\nb: 2\na: 3", "Line 3, column 1: The key 'a' appears twice"),
        (load_yaml, "a: .nan", "Line 1, column 4: NaN"),
        (load_yaml, "a: 1e999", "infinity"),
        (load_yaml, "a:\n\tb: 1", "Line 2, column 1: .*tabs"),
        (load_yaml, "a: 1\nb:\u00a02\nc: 3", "Line 2, column 3: .*no-break space"),
        (load_yaml, "```yaml\na: 1\n```", "Remove the ```"),
        (load_yaml, "a: {{ b }}", "in quotes"),
        (load_yaml, "a: [1", "Line 2.*expected"),
        (load_yaml, "a: &a [*a]", "anchor"),
        (load_yaml, "a: !!python/name:os.getcwd", "not supported"),
        (load_yaml, "é: 1\nb: \x01", "Line 2, column 4: .*control"),
        (load_yaml, b"a: 1\nb: caf\xe9", "Line 2, column 7: .*UTF-8"),
        (load_yaml, BOMB, "Aliases expand"),
        (load_yaml, "[" * 100_000, "64 levels"),
        (load_yaml, f"a: &a {'[' * 40}{']' * 40}\nb: {'[' * 40}*a{']' * 40}", "64 levels"),
        (load_json, "[" * 100_000, "Line 1, column 65: .*64 levels"),
        (load_json, '{"a":\n NaN}', "Line 2, column 2: NaN"),
        (load_json, "[1e999]", "infinity"),
        (load_json, '{"a": 1,\n}', "Line 2, column 1: Expecting"),
        (load_json, '["' + '\\"' * 100_000, "Unterminated"),
        (load_json, "", "Line 1, column 1"),
    ],
    ids=lambda value: repr(getattr(value, "__name__", value))[:24],
)
def test_refusals_give_the_place_and_the_cause(load, data, message):
    with pytest.raises(Invalid, match=message):
        load(data)


@pytest.mark.parametrize("load", [load_yaml, load_json])
def test_limits(load):
    assert load("[" * 64 + "]" * 64)
    with pytest.raises(Invalid, match="64 levels"):
        load("[" * 65 + "]" * 65)
    with pytest.raises(Invalid, match="10 MB"):
        load(b" " * (MAX_BYTES + 1))


def test_json_text_is_made_storable():
    assert load_json(rb'{"a\u0000": 1}') == {"a\ufffd": 1}
    assert load_json(rb'["\ud83d", "\ud83d\ude00"]') == ["\ufffd", "😀"]
    assert load_json('"\ud83d"') == "\ufffd"


def test_dumped_yaml_is_readable():
    assert dump_yaml([{"name": "健康", "prompt": "Hi 😀\nBye\n"}, {"a": 1}]) == (
        "name: 健康\nprompt: |\n  Hi 😀\n  Bye\n---\na: 1\n"
    )


@settings(derandomize=True, deadline=None)
@given(DATA)
def test_round_trips(value):
    assert load_yaml(dump_yaml([{"a": value}, [value]])) == [{"a": value}, [value]]
    assert load_json(json.dumps(value)) == value
