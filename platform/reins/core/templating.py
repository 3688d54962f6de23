"""Templates and conditions that users write, evaluated over plain data within fixed limits."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import minijinja
import msgspec

# Fuel pays for instructions and for the text that they build, so it bounds memory as well as time.
FUEL = 1_000_000
MAX_OUTPUT = 4_000_000

_SYNTAX = re.compile(r"\{[{%#]")
_SINGLE = re.compile(r"\s*\{\{-?((?:(?!\}\}\s*\S.*\{\{).)*?)-?\}\}\s*", re.DOTALL)
_BUILT_IN = frozenset({"range", "dict", "namespace", "cycler", "joiner"})


class TemplateFault(Exception):
    pass


def _environment() -> minijinja.Environment:
    return minijinja.Environment(fuel=FUEL, undefined_behavior="strict", keep_trailing_newline=True)


def render(template: str, context: Mapping[str, Any]) -> str:
    try:
        return _environment().render_str(template, **msgspec.to_builtins(context))
    except minijinja.TemplateError as error:
        raise TemplateFault(error.detail) from None


def fill(value: Any, context: Mapping[str, Any]) -> Any:
    if isinstance(value, str):
        if single := _SINGLE.fullmatch(value):
            render(value, context)
            return _environment().eval_expr(single[1], **context)
        return render(value, context)
    if isinstance(value, dict):
        return {key: fill(item, context) for key, item in value.items()}
    return [fill(item, context) for item in value] if isinstance(value, list) else value


def holds(expression: str, context: Mapping[str, Any]) -> bool:
    return bool(fill("{{ " + expression + " }}", context))


def variables(value: Any) -> set[str]:
    if isinstance(value, dict | list):
        return set().union(*map(variables, value.values() if isinstance(value, dict) else value))
    try:
        return _environment().undeclared_variables_in_str(value) - _BUILT_IN if isinstance(value, str) else set()
    except minijinja.TemplateError as error:
        raise TemplateFault(error.detail) from None


def expression_variables(expression: str) -> set[str]:
    return variables("{{ " + expression + " }}")
