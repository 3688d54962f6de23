"""MiniJinja, set up strictly and shown read-only views of the data."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

import minijinja
import msgspec

# One unit pays for an instruction, or for about 64 bytes of text.
FUEL = 500_000
MAX_OUTPUT = 4_000_000
GLOBALS = frozenset({"range", "dict", "namespace", "cycler", "joiner"})

Mode = Literal["text", "value", "names"]

_NAME = "template"
_METHODS: dict[str, Callable[..., Any]] = {
    "get": dict.get,
    "items": lambda data: list(data.items()),
    "keys": list,
    "values": lambda data: list(data.values()),
}
_SLICE = re.compile(r"\[(?:[^\[\]{}:]|\[[^\[\]]*+\])*+:(?:[^\[\]{}]|\[[^\[\]]*+\])*+\]")
_LITERAL = re.compile(r"(?<![\w\])])[\[(]|\{|dict\(")


class TemplateFault(Exception):
    """Quotes the template, and never the data."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message


TOO_MUCH = "The template does too much work or builds too much text."


class _View:
    """MiniJinja calls any public method of what it is given, such as `clear`, so a view has none that writes."""

    __slots__ = ("_data",)

    def __init__(self, data: Any) -> None:
        self._data = data

    def __getitem__(self, key: Any) -> Any:
        return _view(self._data[key])

    def __iter__(self) -> Iterator[Any]:
        return (_view(item) for item in self._data)

    def __len__(self) -> int:
        return len(self._data)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _View) and self._data == other._data

    def __repr__(self) -> str:
        return _json(self._data)


@Sequence.register
class _List(_View):
    __slots__ = ()


@Mapping.register
class _Object(_View):
    __slots__ = ("_missed",)

    def __init__(self, data: Any) -> None:
        self._data = data
        self._missed = None

    def __getitem__(self, key: Any) -> Any:
        self._missed = None if key in self._data else key
        return _view(self._data[key])

    def __getattr__(self, name: str) -> Any:
        # A key that is missing is tried next as an attribute. `order.items` must then be undefined, not a method.
        missed, self._missed = self._missed, None
        if name == missed or name not in _METHODS:
            raise AttributeError(name)
        return lambda *arguments: _view(_METHODS[name](self._data, *arguments))


def _view(value: Any) -> Any:
    if value is None or type(value) in (str, int, float, bool) or isinstance(value, _View):
        return value
    if isinstance(value, dict):
        return _Object(value)
    if isinstance(value, list | tuple):
        return _List(value)
    return _view(msgspec.json.decode(encode(value)))


def _plain(value: Any) -> Any:
    if isinstance(value, _View):
        return value._data
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TemplateFault("A template can only use JSON data: text, numbers, booleans, lists and objects.")


encode = msgspec.json.Encoder(enc_hook=_plain).encode


def _json(value: Any) -> str:
    return msgspec.json.format(encode(value), indent=0).decode()


def _written(value: Any) -> Any:
    if value is None:
        return ""
    return NotImplemented if isinstance(value, str) or type(value) in (int, float) else _json(value)


def source_of(mode: Mode, source: str) -> str:
    return f"{{{{ {source} }}}}" if mode == "value" else source


def _environment(source: str) -> minijinja.Environment:
    environment = minijinja.Environment(
        fuel=FUEL, undefined_behavior="strict", keep_trailing_newline=True, finalizer=_written
    )
    environment.remove_global("debug")
    environment.add_template(_NAME, source)
    return environment


@lru_cache(maxsize=512)
def _idle(source: str) -> list[minijinja.Environment]:
    """Compiled copies. An environment holds a lock while it calls back into Python, so threads never share one."""
    return []


def run(mode: Mode, source: str, data: dict[str, Any]) -> Any:
    template = source
    if mode == "value":
        # Strictness stops at a list or object written in the template, but its text shows what it lacks.
        shown = "_value|string" if _LITERAL.search(source) else "''"
        template = f"{{% set _value = ({source}) %}}{{% if _value %}}{{% endif %}}{{{{ _keep(_value, {shown}) }}}}"
    idle = _idle(template)
    try:
        try:
            environment = idle.pop()
        except IndexError:
            environment = _environment(template)
        result = _run(environment, mode, source, data)
    except minijinja.TemplateError as error:
        raise TemplateFault(_explain(error, template, source)) from None
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError, RecursionError):
        raise TemplateFault("The template calls a method that its data lacks, or the data is not valid JSON.") from None
    idle.append(environment)
    return result


def _run(environment: minijinja.Environment, mode: Mode, source: str, data: dict[str, Any]) -> Any:
    if mode == "names":
        names = environment.undeclared_variables_in_template(_NAME)
        if ":" in source:
            # MiniJinja overlooks the value that a slice is taken from, but sees one that is indexed.
            with suppress(minijinja.TemplateError):
                names |= environment.undeclared_variables_in_str(_SLICE.sub("[0]", source))
        return list(names)
    context = {name: _view(value) for name, value in data.items()}
    if mode == "text":
        text = environment.render_template(_NAME, **context)
        _check_size(text)
        return text
    kept: list[Any] = []
    environment.render_template(_NAME, **context, _keep=lambda *arguments: kept.extend(arguments))
    value, shown = kept
    encoded = encode(value)
    _check_size(encoded)
    if shown and shown.count("undefined") > encoded.count(b"undefined"):
        raise TemplateFault(f"Something in `{source.strip()[:200]}` is undefined.")
    return msgspec.json.decode(encoded)


def _check_size(output: str | bytes) -> None:
    if len(output) > MAX_OUTPUT:
        raise TemplateFault(f"A template may produce at most {MAX_OUTPUT:,} characters.")


def _explain(error: minijinja.TemplateError, template: str, source: str) -> str:
    detail = error.detail or ""
    if error.kind == "OutOfFuel":
        return TOO_MUCH
    if error.kind == "SyntaxError":
        return f"Syntax error on line {error.line}: {detail[:200]}."
    # Other details may quote data, so only what the template itself says is repeated.
    named = re.search(r"`([^`]{1,200})` is undefined", detail)
    if named and named[1] in source:
        return f"`{named[1]}` is undefined (line {error.line})."
    place = template.encode()[slice(*error.range)].decode(errors="ignore") if error.range else source
    place = (place if place in source else source).strip()[:200]
    if error.kind == "UndefinedError":
        return f"`{place}` is undefined (line {error.line})."
    cause = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", error.kind).capitalize()
    return f"{cause} in `{place}` (line {error.line})."
