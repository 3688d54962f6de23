import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reins.core.templating import TemplateFault, expression_variables, fill, holds, render, sandbox, variables

CONTEXT = {"name": "<Ann>", "n": 3, "none": None, "order": {"id": "A-1", "lines": [{"qty": 2}, {"qty": 5}]}}


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("Hi {{ name }}\n", "Hi <Ann>\n"),
        ('plain {"json": {"a": 1}}\r\n', 'plain {"json": {"a": 1}}\r\n'),
        ("{% for line in order.lines %}{{ line.qty }},{% endfor %}", "2,5,"),
        ("{{ order.lines }} {{ n > 1 }} [{{ none }}]", '[{"qty": 2}, {"qty": 5}] true []'),
        ("{{ order.lines[0]|tojson }}", '{"qty": 2}'),
        ("{{ order.lines|map(attribute='qty')|sum * 2 }}", "14"),
        ("{% for key, item in order.lines[-1].items() %}{{ key }}={{ item }}{% endfor %}", "qty=5"),
        ("{% for key, item in order.lines[0]|items %}{{ key }}={{ item }}{% endfor %}", "qty=2"),
        ("{{ order.get('note', '-') }}{{ order.items|default('?') if false }}", "-"),
        ("{{ order.items|default('no items') }}", "no items"),
        ("{% raw %}{{ name }}{% endraw %}", "{{ name }}"),
    ],
)
def test_renders(template, expected):
    assert render(template, CONTEXT) == expected


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("{{ n }}", 3),
        ("{{ n * 2 }}\n", 6),
        ("{{ none }}", None),
        ("{{ order }}", CONTEXT["order"]),
        ("{{ order.lines[1:] }}", [{"qty": 5}]),
        ("{{ {'a': {'b': n}} }}", {"a": {"b": 3}}),
        ("{{ '}}' }}", "}}"),
        ("{{ n }}{{ n }}", "33"),
        ({"a": ["{{ n }}", "n={{ n }}", 1, None]}, {"a": [3, "n=3", 1, None]}),
    ],
)
def test_a_sole_expression_keeps_its_type(value, expected):
    assert fill(value, CONTEXT) == expected


def test_conditions():
    assert holds("n > 2 and order.id in ['A-1', 'A-2']", CONTEXT)
    assert holds("{{ order.note is not defined and 'id' in order }}", CONTEXT)
    assert holds("order.lines == [{'qty': 2}, {'qty': 5}]", CONTEXT)
    assert not holds("empty", {"empty": []})
    assert not holds("empty", {"empty": {}})


@pytest.mark.parametrize("expression", ["", "n >", "n }}{{ n", "n) or (n", "'open"])
def test_a_broken_condition_is_a_syntax_error(expression):
    with pytest.raises(TemplateFault, match="Syntax error"):
        holds(expression, CONTEXT)


@pytest.mark.parametrize("evaluate", [render, fill])
@pytest.mark.parametrize("name", ["missing", "order.total", "order.items", "missing * 2"])
def test_an_undefined_variable_is_named(evaluate, name):
    with pytest.raises(TemplateFault, match=rf"`{name.split()[0]}` is undefined"):
        evaluate("{{ " + name + " }}", CONTEXT)


def test_an_undefined_variable_inside_a_literal_does_not_become_null():
    with pytest.raises(TemplateFault, match=r"order\.total.* is undefined"):
        fill("{{ {'total': order.total} }}", CONTEXT)


@pytest.mark.parametrize("source", ["order[word]", "pin / 0", "[1]|map(word)|list", "word + 1", "order.get(word).x"])
def test_a_fault_never_quotes_data(source):
    with pytest.raises(TemplateFault) as fault:
        render("{{ " + source + " }}", {"order": {}, "word": "hunter2", "pin": 8642})
    assert "hunter2" not in fault.value.message
    assert "8642" not in fault.value.message


def test_lists_the_variables_that_are_read():
    assert variables({"a": ["{{ x.y }}", "{% for i in range(z) %}{{ i }}{% endfor %}"], "b": 1}) == {"x", "z"}
    assert expression_variables("a.b > c") == {"a", "c"}
    assert variables("{{ a.b[:n] }} {{ c[d[0]:] }}") == {"a", "n", "c", "d"}
    with pytest.raises(TemplateFault, match="Syntax error on line 2"):
        variables("\n{{ a b }}")


@pytest.mark.parametrize("source", ["data.clear()", "data.list.append(1)", "lock.acquire()", "data._data", "debug()"])
def test_a_template_cannot_reach_python(source):
    context = {"data": {"list": []}, "lock": threading.Lock()}
    with pytest.raises(TemplateFault):
        render("{{ " + source + " }}", context)
    assert context["data"] == {"list": []}
    assert not context["lock"].locked()


def test_dates_are_given_as_text():
    assert fill("{{ day }}", {"day": date(2025, 1, 2)}) == "2025-01-02"


@pytest.mark.parametrize(
    "template",
    [
        "{{ range(10**9)|list }}",
        "{{ 'a' * 10**10 }}",
        "{{ big }}" * 5,
        "{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}",
        "{{ ([big] * 100000)|string|length }}",
        "{{ [[1]]|tojson(indent=9999999999) }}",
        "{{ 1" + "+1" * 200_000 + " }}",
        "{% include 'pyproject.toml' %}",
    ],
    ids=lambda template: template[:30],
)
def test_a_runaway_template_fails_and_the_next_one_works(template):
    with pytest.raises(TemplateFault):
        render(template, {"big": "a" * 1_000_000})
    assert render("{{ n * 2 }}", CONTEXT) == "6"


def test_everyday_templates_need_no_other_process():
    assert sandbox.is_needless("{% if a.b[0] in ['x', 'y'] %}{{ c|default('-')|upper }}{% endif %} {a}")
    assert not sandbox.is_needless("{{ [a] * 9 }}")


@pytest.mark.parametrize("template", ["{{ a.n }}", "{{ a.n * 1 }}"])
def test_threads_get_their_own_results(template):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: fill(template, {"a": {"n": n}}), range(400))) == list(range(400))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["{{", "}}", "{% if", "%}", " n ", "7*7", "\n", "é", '"'])).map("".join))
def test_data_is_never_evaluated(text):
    assert fill(["{{ text }}", "<{{ text }}>", "{{ text * 1 }}"], {"text": text}) == [text, f"<{text}>", text]
