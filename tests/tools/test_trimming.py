import json

from hypothesis import given
from hypothesis import strategies as st

from tests.desk import LOOK_UP
from tests.servers import say
from tools.registry.trimming import NOT_JSON, tree_of, trim

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=20).map(lambda text: text * 15),
    lambda inner: st.lists(inner, max_size=8) | st.dictionaries(st.text(max_size=30), inner, max_size=8),
    max_leaves=25,
)


@given(VALUES, st.integers(200, 900))
def test_json_stays_json_within_the_limit(value, most):
    text = json.dumps(value)
    trimmed = trim(text, {}, most, str)
    assert len(trimmed) <= most
    assert json.loads(trimmed) == value or len(text) > most


def test_fields_are_chosen_through_lists_and_keep_their_digits():
    text = '{"total": 19.90, "card": 1, "a": {"b": 1, "c": 2}, "lines": [{"sku": "A", "cost": 3}, "loose", {}]}'
    fields = tree_of(["total", "lines.sku", "a", "a.b", "missing.path"])
    assert trim(text, fields, 500, str) == '{"total":19.90,"a":{"b":1,"c":2},"lines":[{"sku":"A"},null,{}]}'
    assert trim("<p>Everything</p>", fields, 500, str) == NOT_JSON


def test_small_fields_outlast_a_long_list_and_cuts_are_marked():
    result = json.loads(trim(json.dumps({"rows": [{"id": n} for n in range(9000)], "next": "p2"}), {}, 300, str))
    *rows, mark = result["rows"]
    assert (result["next"], rows[3], mark) == ("p2", {"id": 3}, f"[{9000 - len(rows)} more items cut]")
    for text in ("word " * 900, "[" * 5000 + "]" * 5000):
        assert trim(text, {}, 200, str).endswith(f"has {len(text)} characters.]")


def test_the_model_sees_only_the_chosen_fields(open_desk):
    desk = open_desk(LOOK_UP, say("Shipped."), lookup={"result": {"fields": ["status"]}})
    desk.run()
    assert '{"status":"shipped"}' in desk.told
    assert "total" not in desk.told
