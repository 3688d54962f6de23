"""What is left of an event once its run is erased. Text goes unless it is listed here, so a new event is covered."""

from functools import cache

import msgspec
from msgspec import inspect

from runs.engine import events as e

# These hold only what builders and staff have named, or what Reins has computed.
NAMES = {
    *("step", "node", "scope", "next", "compensates", "tool", "tools", "effect", "agent", "version", "status"),
    *("model", "route", "served_by", "finish", "parameters", "masked", "template", "price_version", "saved_usd"),
    *("hash", "by", "approvers", "confirm", "budget", "group", "guardrail", "release"),
    *("hits", "cited", "invented"),  # the labels of sources, and the ids of documents
}
EXCEPTIONS = {"route.fell_back": {"to"}, "built_in.requested": {"name"}, "tool.invalid": {"tool"}}  # to that list
_TEXTLESS = (
    *(inspect.NoneType, inspect.BoolType, inspect.IntType, inspect.FloatType, inspect.DecimalType),
    *(inspect.UUIDType, inspect.DateTimeType, inspect.DateType, inspect.LiteralType, inspect.EnumType),
)


def _is_textless(kind: inspect.Type) -> bool:
    if isinstance(kind, inspect.UnionType):
        return all(map(_is_textless, kind.types))
    if isinstance(kind, inspect.CollectionType):
        return _is_textless(kind.item_type)
    if isinstance(kind, inspect.StructType):
        return all(_is_textless(field.type) for field in kind.fields)
    return isinstance(kind, _TEXTLESS)


@cache
def kept_fields() -> dict[str, list[str]]:
    """By the event's type."""
    kinds, kept = [e.Event], {}
    for kind in kinds:
        kinds += kind.__subclasses__()
        tag = str(kind.__struct_config__.tag)
        typed = {each.name for each in msgspec.structs.fields(kind) if _is_textless(inspect.type_info(each.type))}
        kept[tag] = sorted((typed | (NAMES ^ EXCEPTIONS.get(tag, set()))) - set(kind.private))
    return kept
