"""Templates and conditions that users write, evaluated over plain data within fixed limits."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from reins.core.templating import engine, sandbox
from reins.core.templating.engine import Mode, TemplateFault
from reins.core.text import storable_json

__all__ = ["TemplateFault", "expression_variables", "fill", "holds", "render", "variables"]

MAX_TEMPLATE = 1_000_000

_SYNTAX = re.compile(r"\{[{%#]")
_STRING = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
_TOKEN = re.compile(rf"""{_STRING}|[{{}}"']""", re.DOTALL)


def render(template: str, context: Mapping[str, Any]) -> str:
    """Objects, lists and booleans are written as JSON, and null as nothing."""
    if not _SYNTAX.search(template):
        return template
    text: str = _evaluate("text", template, context)
    return text


def fill(value: Any, context: Mapping[str, Any]) -> Any:
    """Render every string value. One that is a single `{{ expression }}` keeps the expression's type."""
    if isinstance(value, str):
        expression = _sole_expression(value)
        return render(value, context) if expression is None else _evaluate("value", expression, context)
    if isinstance(value, dict):
        return {key: fill(item, context) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [fill(item, context) for item in value]
    return value


def holds(expression: str, context: Mapping[str, Any]) -> bool:
    return bool(_evaluate("value", _condition(expression), context))


def variables(value: Any) -> set[str]:
    if isinstance(value, dict | list | tuple):
        return set().union(*map(variables, value.values() if isinstance(value, dict) else value))
    if isinstance(value, str) and _SYNTAX.search(value):
        return set(_inspect(value)[0] - engine.GLOBALS)
    return set()


def expression_variables(expression: str) -> set[str]:
    return variables(engine.source_of("value", _condition(expression)))


def _evaluate(mode: Mode, source: str, context: Mapping[str, Any]) -> Any:
    names, simple = _inspect(engine.source_of(mode, source))
    data = {name: context[name] for name in names if name in context}
    return storable_json((engine.run if simple else sandbox.run)(mode, source, data))


@lru_cache(maxsize=512)
def _inspect(template: str) -> tuple[frozenset[str], bool]:
    if len(template) > MAX_TEMPLATE:
        raise TemplateFault(f"A template may have at most {MAX_TEMPLATE:,} characters.")
    simple = sandbox.is_needless(template)
    return frozenset((engine.run if simple else sandbox.run)("names", template, {})), simple


def _condition(expression: str) -> str:
    """Written with or without its braces."""
    inner = _sole_expression(expression) or _sole_expression(f"{{{{ {expression} }}}}")
    if inner is None:
        raise TemplateFault("Syntax error: a condition is one expression, with its quotes and braces closed.")
    return inner


def _sole_expression(template: str) -> str | None:
    # A YAML block ends in a line break that its author does not see.
    template = template.removesuffix("\n")
    if not (template.startswith("{{") and template.endswith("}}")):
        return None
    inner = template[2:-2].removeprefix("-").removesuffix("-")
    depth = 0
    for token in _TOKEN.finditer(inner):
        depth += (token[0] == "{") - (token[0] == "}")
        if depth < 0 or token[0] in ('"', "'"):
            return None
    return None if depth else inner
