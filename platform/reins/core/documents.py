"""YAML and JSON read as plain JSON data, within limits, with errors that say where the fault is."""

import json
import math
import re
from collections.abc import Iterable
from typing import Any, NoReturn

import msgspec
import yaml

from reins.core.errors import Invalid
from reins.core.text import storable, storable_json

MAX_BYTES = 10 * 1024 * 1024
MAX_DEPTH = 64

_TOO_DEEP = f"Data may be nested at most {MAX_DEPTH} levels deep."
_NOT_FINITE = "NaN and infinity are not allowed. Put the value in quotes if it is text."
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
# A leading zero or a plus sign marks a code or a phone number, which must stay as typed.
_NUMBER = re.compile(
    r"(?P<int>-?(?:0|[1-9][0-9]{0,99}))|(?:-?(?:(?:0|[1-9][0-9]{0,99})(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?)"
    r"|(?P<special>[-+]?\.(?:inf|Inf|INF|nan|NaN|NAN))"
)
_TAG = "tag:yaml.org,2002:"
_TEXT_TAGS = {"!", f"{_TAG}str", f"{_TAG}timestamp", f"{_TAG}binary"}
_TAGS = {None, *_TEXT_TAGS, *(_TAG + name for name in ("int", "float", "bool", "null", "map", "seq"))}
_NO_BREAK_SPACE = re.compile(r"^[ -]*(?:\w+:)?\u00a0", re.MULTILINE)
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]|NaN|-?Infinity|-?[0-9][0-9.eE+-]*+')


def load_yaml(data: bytes | str) -> list[Any]:
    text = _decode(data)
    try:
        return _Reader(text).documents()
    except yaml.MarkedYAMLError as error:
        _explain(error, text)
    except yaml.reader.ReaderError as error:
        before = text.encode()[: error.position].decode(errors="ignore")
        _refuse_at(text, len(before), "YAML cannot hold this control character.")


def dump_yaml(documents: Iterable[Any]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=120)


def load_json(data: bytes | str) -> Any:
    _check_size(data)
    try:
        value = msgspec.json.decode(data)
    except (ValueError, RecursionError):
        # Only the standard library reads lone surrogates, and reports a line and column.
        text = _decode(data)
        _check_json(text)
        try:
            return storable_json(json.loads(text))
        except json.JSONDecodeError as error:
            _refuse_at(text, error.pos, f"{error.msg.removesuffix(' at')}.")
    if _too_deep(value):
        _check_json(_decode(data))
    has_nul = "\\u0000" in data if isinstance(data, str) else b"\\u0000" in data
    return storable_json(value) if has_nul else value


def _explain(error: yaml.MarkedYAMLError, text: str) -> NoReturn:
    cause = " ".join(part for part in (error.problem, error.context) if part)
    mark = error.problem_mark
    index = mark.index if mark else 0
    if "nesting depth" in cause:
        _refuse(mark, _TOO_DEEP)
    if text.startswith("\t", index):
        _refuse(mark, "YAML is indented with spaces, not tabs.")
    if text.startswith("```", index):
        _refuse(mark, "Remove the ``` lines around the YAML.")
    # The parser notices this only on the line after it.
    if pasted := _NO_BREAK_SPACE.search(text, max(0, index - 200), index):
        _refuse_at(text, pasted.end() - 1, "This is a no-break space. Type an ordinary space in its place.")
    _refuse(mark, f"{cause[:1].upper()}{cause[1:]}.")


def _too_deep(value: Any) -> bool:
    level = [value] if type(value) in (dict, list) else []
    for _ in range(MAX_DEPTH):
        if not level:
            break
        level = [
            item
            for node in level
            for item in (node.values() if type(node) is dict else node)
            if type(item) is dict or type(item) is list
        ]
    return bool(level)


def _check_json(text: str) -> None:
    depth = 0
    for token in _JSON_TOKEN.finditer(text):
        first = token[0][0]
        depth += (first in "[{") - (first in "]}")
        if depth > MAX_DEPTH:
            _refuse_at(text, token.start(), _TOO_DEEP)
        if first not in '"[]{}':
            try:
                finite = math.isfinite(float(token[0]))
            except ValueError:
                return
            if not finite:
                _refuse_at(text, token.start(), _NOT_FINITE)


def _check_size(data: bytes | str) -> None:
    if len(data) > MAX_BYTES:
        raise Invalid.at("", f"A document may be at most {MAX_BYTES >> 20} MB.")


def _decode(data: bytes | str) -> str:
    _check_size(data)
    if isinstance(data, str):
        return storable(data.removeprefix("\ufeff"))
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        _refuse_at(before, len(before), "This is not UTF-8 text. Save the file as UTF-8.")


def _refuse_at(text: str, index: int, cause: str) -> NoReturn:
    line, column = text.count("\n", 0, index), index - text.rfind("\n", 0, index) - 1
    _refuse(yaml.Mark("", index, line, column, None, 0), cause)


def _refuse(mark: Any, cause: str) -> NoReturn:
    raise Invalid.at("", f"Line {mark.line + 1}, column {mark.column + 1}: {cause}") from None


class _Reader:
    """Builds values from the C parser's events: its own composer checks neither keys nor the growth of aliases."""

    def __init__(self, text: str) -> None:
        self.parser: Any = yaml.CSafeLoader(text)
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.size = 0
        self.deepest = 0

    def documents(self) -> list[Any]:
        documents = []
        while event := self.parser.get_event():
            if isinstance(event, yaml.DocumentStartEvent):
                self.anchors.clear()
                documents.append(self._node(self.parser.get_event(), 0))
        return [document for document in documents if document is not None]

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if event.tag not in _TAGS:
            _refuse(event.start_mark, f"The tag {event.tag[:60]} is not supported. Put the value in quotes.")
        size, deepest = self.size, self.deepest
        if isinstance(event, yaml.ScalarEvent):
            self.size += len(event.value) + 1
            self.deepest = depth
            value = _scalar(event)
        elif depth >= MAX_DEPTH:
            _refuse(event.start_mark, _TOO_DEEP)
        else:
            self.size += 1
            self.deepest = depth + 1
            value = (self._mapping if isinstance(event, yaml.MappingStartEvent) else self._sequence)(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - size, self.deepest - depth
        self.deepest = max(deepest, self.deepest)
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            _refuse(event.start_mark, f"No complete value above has the anchor &{event.anchor[:60]}.")
        value, size, height = self.anchors[event.anchor]
        self.size += size
        self.deepest = max(self.deepest, depth + height)
        if self.size > MAX_BYTES:
            _refuse(event.start_mark, f"Aliases expand the document past {MAX_BYTES >> 20} MB.")
        if depth + height > MAX_DEPTH:
            _refuse(event.start_mark, _TOO_DEEP)
        # A copy, so that changing one use of an anchor leaves the others alone.
        return msgspec.to_builtins(value)

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        while not isinstance(event := self.parser.get_event(), yaml.SequenceEndEvent):
            items.append(self._node(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(event := self.parser.get_event(), yaml.MappingEndEvent):
            key = self._node(event, depth)
            if isinstance(key, dict | list):
                _refuse(event.start_mark, "A key must be text. Put a value that starts with {{ in quotes.")
            if not isinstance(key, str):
                key = event.value if isinstance(event, yaml.ScalarEvent) else json.dumps(key)
            if key in own:
                _refuse(event.start_mark, f"The key {key[:60]!r} appears twice. Is a --- missing between documents?")
            value = self._node(self.parser.get_event(), depth)
            if key == "<<" and not getattr(event, "style", None):
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        _refuse(event.start_mark, "Only mappings can be merged with <<.")
                    for name, item in source.items():
                        merged.setdefault(name, item)
            else:
                own[key] = value
        return merged | own if merged else own


def _scalar(event: Any) -> Any:
    text: str = event.value
    if event.tag in _TEXT_TAGS or (event.style and not event.tag):
        return storable(text)
    if text in _WORDS:
        return _WORDS[text]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if number["int"]:
        return int(text)
    if number["special"] or math.isinf(float(text)):
        _refuse(event.start_mark, _NOT_FINITE)
    return float(text)


class _Dumper(yaml.SafeDumper):
    # The C emitter would escape emoji, and with them any prompt that has one.
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else "'" if _NUMBER.fullmatch(text) else None
        # Parsers fold these as line breaks unless they are escaped.
        return self.represent_scalar(f"{_TAG}str", text, '"' if re.search("[\x85\u2028\u2029]", text) else style)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_multi_representer(str, lambda dumper, text: dumper.represent_text(str(text)))
