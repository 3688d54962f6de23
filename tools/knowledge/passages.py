"""Cuts a document into passages along its sections."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from msgspec import Struct
from semantic_text_splitter import TextSplitter

# In UTF-8 bytes, which follow tokens across languages more closely than characters do.
PASSAGE_BYTES = 3000
WINDOW_BYTES = 900
HEADING_CHARACTERS = 300
_FRONT_MATTER = re.compile(r"\A---\n(.{0,5000}?)\n---$", re.DOTALL | re.MULTILINE)
_IMAGE = re.compile(r"!\[([^][]*)\]\([^()]*\)")
_blocks = MarkdownIt("commonmark").disable(["inline", "text_join"])


class Passage(Struct):
    text: str
    headings: list[str] = []
    page: int | None = None
    section: int = 0


def split(text: str, most_bytes: int) -> list[str]:
    """At paragraphs, else sentences, else words, into pieces of similar length."""
    size = len(text.encode())
    if size <= most_bytes:
        return [text.strip()] if text.strip() else []
    most = most_bytes * len(text) // size
    return TextSplitter((min(most, len(text) // -(-size // most_bytes)), most)).chunks(text)


def windows(heading: str, text: str) -> list[str]:
    """A small model reads only a few sentences well, so a passage's vector is the mean of these."""
    return [f"{heading}\n{piece}".strip() for piece in split(text, WINDOW_BYTES)]


def plain(text: str, title: str = "") -> list[Passage]:
    return [Passage(piece, [title[:HEADING_CHARACTERS]] if title else []) for piece in split(text, PASSAGE_BYTES)]


def _parts(text: str) -> Iterator[tuple[int, str]]:
    """Each heading with its level, and the text between headings with level 0."""
    # The line under front matter would make a heading of it, and an image may be megabytes of base64.
    text = _IMAGE.sub(r"\1", _FRONT_MATTER.sub(r"\1\n", text))
    lines, tokens, done = text.split("\n"), _blocks.parse(text), 0
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            if len(title := tokens[index + 1].content) > HEADING_CHARACTERS:
                continue
            yield 0, "\n".join(lines[done : token.map[0]])
            yield int(token.tag[1]), title
            done = token.map[1]
    yield 0, "\n".join(lines[done:])


def sectioned(pages: Sequence[tuple[int | None, str]]) -> list[Passage]:
    """From Markdown. Headings carry over from page to page, and no passage spans two."""
    passages: list[Passage] = []
    above: dict[int, str] = {}
    bare: list[Passage] = []  # a heading with nothing under it is still text that someone may look for
    section = 0
    for page, text in pages:
        for level, part in _parts(text):
            if level:
                passages += bare if above and level <= max(above) else []
                above = {depth: title for depth, title in above.items() if depth < level}
                section += 1
                bare = [Passage(part, list(above.values()), page, section)] if part else []
                above[level] = part
            elif pieces := split(part, PASSAGE_BYTES):
                passages += [Passage(piece, list(above.values()), page, section) for piece in pieces]
                bare = []
    return passages + bare
