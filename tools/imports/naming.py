"""Names that models accept, for tools and their arguments."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Container

from tools.imports.source import Operation

MOST = 64


def _digest(words: str) -> str:
    return hashlib.sha256(words.encode()).hexdigest()[:8]


def _unaccented(words: str) -> str:
    return "".join(each for each in unicodedata.normalize("NFKD", words) if not unicodedata.combining(each))


def _slug(words: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]+", "_", _unaccented(words)).strip("_-")


def _wanted(operation: Operation) -> str:
    if re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_-]*", operation.id):
        return operation.id
    if _unaccented(operation.id).isascii() and (name := _slug(operation.id)):
        return name
    return _slug(f"{operation.method.lower()}/{operation.path}")


def tool_names(operations: list[Operation], prefix: str) -> list[str]:
    """A name depends on its own operation, not on the order of the document or on which others are chosen."""
    lead = prefix if not prefix or prefix.endswith(("_", "-")) else f"{prefix}_"
    wanted = [lead + _wanted(operation) for operation in operations]
    rivals = Counter(wanted)
    owners = Counter(lead + operation.id for operation in operations)
    names = []
    for operation, name in zip(operations, wanted, strict=True):
        is_own = rivals[name] == 1 or (name == lead + operation.id and owners[name] == 1)
        names.append(name if is_own and len(name) <= MOST else f"{name[: MOST - 9]}_{_digest(str(operation))}")
    return names


def argument_name(name: str, location: str, taken: Container[str]) -> str:
    fit = name
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name):
        fit = re.sub(r"[^A-Za-z0-9_.-]+", "_", _unaccented(name)).strip("_")[:MOST] or f"{location}_{_digest(name)}"
    candidates = (fit, f"{location}_{fit}"[:MOST], f"{fit[: MOST - 9]}_{_digest(location + name)}")
    return next((each for each in candidates if each not in taken), candidates[-1])
