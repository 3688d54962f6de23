"""Views of what people, models and tools wrote. None of it can become markup of the writer's choosing."""

import difflib
import json
import re
from collections.abc import Mapping
from contextlib import suppress

import nh3
from django.utils.html import conditional_escape, format_html, format_html_join
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _
from markdown_it import MarkdownIt

from reins.core.documents import load_json
from reins.core.errors import Refusal
from reins.core.ui.formats import NOTHING

MAX_MARKDOWN = 100_000
MAX_DEPTH = 6
MAX_DIFF_LINES = 5000

# An image would send whatever is in its address to another host as soon as the page opens.
_markdown = MarkdownIt("js-default", {"breaks": True, "maxNesting": 20}).disable("image")
_cleaner = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img"},
    attributes={"a": {"href"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


def markdown(text: object) -> str:
    source = str(text or "")
    if len(source) > MAX_MARKDOWN:
        return format_html('<div class="text-block">{}</div>', source)
    return format_html('<div class="prose">{}</div>', mark_safe(_cleaner.clean(_markdown.render(source))))  # noqa: S308


def data(value: object, depth: int = 0) -> str:
    """JSON data as keys beside their values."""
    if isinstance(value, str):
        return format_html('<span class="text-block">{}</span>', value or '""')
    if not depth and value in (None, {}, []):
        return NOTHING
    if value and depth < MAX_DEPTH:
        if isinstance(value, Mapping):
            pairs = ((key, data(each, depth + 1)) for key, each in value.items())
            return format_html('<dl class="pairs">{}</dl>', format_html_join("", "<dt>{}</dt><dd>{}</dd>", pairs))
        if isinstance(value, list | tuple):
            items = ((data(each, depth + 1),) for each in value)
            return format_html('<ul class="items">{}</ul>', format_html_join("", "<li>{}</li>", items))
    return format_html('<span class="literal">{}</span>', json.dumps(value, ensure_ascii=False, default=str))


def _inline(value: object, *, nested: bool = False) -> str:
    if isinstance(value, dict):
        text = ", ".join(f"{key}: {_inline(each, nested=True)}" for key, each in value.items())
    elif isinstance(value, list):
        text = ", ".join(_inline(each, nested=True) for each in value)
    else:
        return value if isinstance(value, str) else json.dumps(value, default=str)
    return f"({text})" if nested else text


def gist(value: object) -> str:
    """Data, or the text of a JSON object, on one line without the punctuation. Text that was cut short stays."""
    if isinstance(value, str) and value.startswith("{"):
        with suppress(Refusal):
            return _inline(load_json(value))
    return _inline(value)


def diff(before: str, after: str) -> str:
    old, new = before.splitlines(), after.splitlines()
    if old == new:
        return format_html('<p class="text-secondary m-0">{}</p>', _("No differences."))
    if max(len(old), len(new)) > MAX_DIFF_LINES:
        message = _("Texts of more than %(most)d lines are not compared.") % {"most": MAX_DIFF_LINES}
        return format_html('<p class="text-secondary m-0">{}</p>', message)
    lines = list(difflib.unified_diff(old, new, lineterm=""))[3:]
    tags = {"+": "ins", "-": "del"}
    rows = ((tags.get(line[0], "span"), "⋯" if line[0] == "@" else f"{line[0]} {line[1:]}") for line in lines)
    return format_html('<div class="diff">{}</div>', format_html_join("", "<{0}>{1}</{0}>", rows))


def ticks(message: str) -> str:
    """A plain message, with what it puts between backticks set as code."""
    return mark_safe(re.sub(r"`([^`<>]+)`", r"<code>\1</code>", conditional_escape(message)))  # noqa: S308
