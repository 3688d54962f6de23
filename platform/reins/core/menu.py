"""The portal's navigation. Each app adds its own entries in its `urls` module."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class Entry:
    section: Literal["work", "build", "assure", "govern", "settings"]
    order: int
    label: "StrOrPromise"
    route: str
    icon: str  # a Tabler icon's name
    permission: str = ""


ENTRIES: list[Entry] = []


def add(*entries: Entry) -> None:
    ENTRIES.extend(entries)
    ENTRIES.sort(key=lambda entry: entry.order)
