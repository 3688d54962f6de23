import re
from decimal import Decimal
from html.parser import HTMLParser
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reins.core import menu
from reins.core.ui import content, formats, marks

TEMPLATES = Path(__file__).parents[2] / "templates"
HOSTILE = st.lists(
    st.sampled_from(
        ["<script>", "<img src=x>", '"', "`", "![a](", "[a](", "javascript:x", "//b.example", ")", "\n", "&"]
    )
).map("".join)


def elements(html):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


@pytest.mark.parametrize(
    ("amount", "shown"),
    [(0, "$0.00"), ("0.25", "$0.25"), ("0.054399", "$0.0544"), ("4.1e-7", "$0.00000041"), (-1234.5, "-$1,234.50")],
)
def test_money_is_legible(amount, shown):
    assert formats.money(amount) == shown


@given(st.decimals(Decimal("1e-12"), 10**6, places=12))
def test_money_is_never_off_by_more_than_half_a_percent(amount):
    assert abs(Decimal(formats.money(amount)[1:].replace(",", "")) - amount) <= amount / 200


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [(0.0421, "42 ms"), (0.9999, "1.0 s"), (59.99, "1 min 0 s"), (3725, "1 h 2 min"), (90000, "1 d 1 h"), (None, "—")],
)
def test_a_duration_takes_the_unit_that_fits(seconds, shown):
    assert formats.duration(seconds) == shown


@given(HOSTILE)
def test_written_text_never_loads_or_runs_anything(text):
    views = [content.markdown(text), content.data({text: [text]}), content.diff("a", text), content.ticks(text)]
    for tag, attributes in elements("".join([*views, marks.badge(text)])):
        assert tag not in ("script", "img")
        assert attributes.keys() <= {"class", "href", "rel", "target"}
        assert not attributes.get("href", "").startswith("javascript")


def test_markdown_keeps_formatting_and_shows_html_as_text():
    html = content.markdown("**Done** <b>x</b> [order](https://shop.example/1)")
    assert "<strong>Done</strong> &lt;b&gt;x&lt;/b&gt;" in html
    assert 'href="https://shop.example/1"' in html


def test_a_diff_marks_lines_that_look_like_its_own_headers():
    assert "<del>- --a</del><ins>+ ++b</ins>" in content.diff("same\n--a", "same\n++b")


def test_every_icon_in_use_is_vendored():
    import_module("reins.site.urls")
    pages = "".join(path.read_text() for path in TEMPLATES.rglob("*.html"))
    used = {*re.findall(r'\bicon[ =]"([a-z0-9-]+)"', pages), *(entry.icon for entry in menu.ENTRIES)}
    assert used - marks.icons().keys() == set()
