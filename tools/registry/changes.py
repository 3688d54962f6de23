"""How the arguments and the result of one version of a tool differ from another's."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Literal, Self

from django.utils.translation import gettext as _

from reins.core.errors import Invalid
from reins.core.specs import canonical
from tools.registry.arguments import LIMITS
from tools.registry.models import ToolVersion
from tools.registry.spec import ToolSpec

MOST_SCHEMAS = 50_000  # references can make a small schema describe very many fields
DEEPEST = 100
TYPE_OF = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}

Path = tuple[str, ...]


@dataclass
class Field:
    types: set[str] = field(default_factory=set)  # with none, anything
    required: bool = False
    limits: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        limits = [f"{key} {value}" for key, value in sorted(self.limits.items())]
        return ", ".join([" | ".join(sorted(self.types)) or _("any"), *[_("required")] * self.required, *limits])

    def accepts(self, other: "Field") -> bool:
        wider = self.types | ({"integer"} if "number" in self.types else set())
        return not self.types or (bool(other.types) and other.types <= wider)


@dataclass(frozen=True)
class Change:
    side: Literal["argument", "result"]
    field: str
    change: Literal["added", "dropped", "retyped", "required", "changed"]
    before: str
    after: str
    breaking: bool

    def __str__(self) -> str:
        what = _("The argument `%(name)s`") if self.side == "argument" else _("The result's `%(name)s`")
        how = {
            "dropped": _("is dropped."),
            "retyped": _("changes from %(before)s to %(after)s.") % {"before": self.before, "after": self.after},
        }
        return f"{what % {'name': self.field}} {how.get(self.change, _('is newly required.'))}"


def _step(schema: Any, key: str) -> Any:
    key = key.replace("~1", "/").replace("~0", "~")
    parts = {str(index): each for index, each in enumerate(schema)} if isinstance(schema, list) else schema
    return parts.get(key) if isinstance(parts, dict) else None


class Fields(dict[Path, Field]):
    """Every field that a schema describes, by its path. A field that contains itself is followed once."""

    def __init__(self, root: dict[str, Any] | None) -> None:
        self.root, self.visits = root, 0
        if root is not None:
            self._visit(root, (), ())

    def _visit(self, schema: Any, path: Path, within: tuple[int, ...]) -> None:
        here = self.setdefault(path, Field())
        if not isinstance(schema, dict):
            return
        self.visits += 1
        if self.visits > MOST_SCHEMAS or len(within) > DEEPEST:
            raise Invalid.at("", _("These schemas describe too many fields to be compared."))
        kinds = schema.get("type") or [TYPE_OF.get(type(each), "null") for each in schema.get("enum", ())]
        here.types.update([kinds] if isinstance(kinds, str) else kinds)
        here.limits |= {key: canonical(schema[key]).decode() for key in (*LIMITS, "format") if key in schema}
        if id(schema) in within:
            return
        within = (*within, id(schema))
        same = [each for key in ("allOf", "anyOf", "oneOf") for each in schema.get(key, ())]
        if str(schema.get("$ref")).startswith("#"):
            same.append(reduce(_step, schema["$ref"].split("/")[1:], self.root))
        for each in same:
            self._visit(each, path, within)
        for name, each in schema.get("properties", {}).items():
            self._visit(each, (*path, name), within)
        for key, name in (("items", "[]"), ("additionalProperties", "*")):
            if isinstance(schema.get(key), dict):
                self._visit(schema[key], (*path, name), within)
        for name in schema.get("required", ()):
            self.setdefault((*path, name), Field()).required = True


def _result(spec: ToolSpec) -> dict[Path, Field]:
    """Without the fields that trimming keeps from the model."""
    kept = [tuple(each.split(".")) for each in spec.result.fields] if spec.result else []
    prefixes = {each[:length] for each in kept for length in range(len(each))}
    whole = set(kept) or {()}

    def is_kept(path: Path) -> bool:
        names = tuple(name for name in path if name != "[]")
        return names in prefixes or any(names[:length] in whole for length in range(len(names) + 1))

    return {path: each for path, each in Fields(spec.output).items() if is_kept(path)}


def _changes(side: Any, before: dict[Path, Field], after: dict[Path, Field]) -> Iterator[Change]:
    for path in before | after:
        old, new = before.get(path), after.get(path)
        if old == new or (path and (path[:-1] in before) != (path[:-1] in after)):
            continue  # what lies inside an added or dropped field is told with it
        demanded = side == "argument" and bool(new and new.required and not (old and old.required))
        change: Any
        if old is None:
            change, breaking = "added", demanded
        elif new is None:
            change, breaking = "dropped", side == "result"
        elif old.types != new.types:
            change, breaking = "retyped", demanded or (bool(old.types) if side == "result" else not new.accepts(old))
        else:
            change, breaking = "required" if demanded else "changed", demanded
        name = ".".join(path).replace(".[]", "[]") or _("(whole)")
        yield Change(side, name, change, str(old or ""), str(new or ""), breaking)


def compare(old: ToolSpec, new: ToolSpec) -> list[Change]:
    arguments = _changes("argument", Fields(old.offered_input), Fields(new.offered_input))
    return [*arguments, *_changes("result", _result(old), _result(new))]


@dataclass(frozen=True)
class Comparison:
    old: ToolVersion
    new: ToolVersion
    changes: list[Change]

    @classmethod
    def of(cls, old: ToolVersion, new: ToolVersion) -> Self:
        return cls(old, new, compare(old.spec, new.spec))

    @property
    def compatible(self) -> bool:
        return not any(each.breaking for each in self.changes)
