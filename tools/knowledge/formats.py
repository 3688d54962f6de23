"""What may be uploaded, and how much."""

from pathlib import PurePosixPath

from django.utils.translation import gettext as _

OFFICE = (".pdf", ".docx", ".doc", ".xlsx", ".xls", ".pptx", ".ppt")
PAGES = (".html", ".htm")
MARKDOWN = (".md", ".markdown")
TABLES = (".csv", ".tsv")
LINES = (".jsonl", ".ndjson")
SUFFIXES = (*OFFICE, *PAGES, *MARKDOWN, ".txt", *TABLES, *LINES, ".zip")

MOST_FILE_BYTES = 50_000_000
MOST_UNPACKED_BYTES = 200_000_000
MOST_MEMBERS = 2000
MOST_DOCUMENT_PASSAGES = 10_000
MOST_LINES = 100_000
MOST_NAME_CHARACTERS = 255


def suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def objection(name: str, size: int) -> str | None:
    """What can be said against a file without opening it."""
    if len(name) > MOST_NAME_CHARACTERS:
        return _("A file's name may have at most 255 characters.")
    if suffix(name) not in SUFFIXES:
        return _("This type of file is not supported. Use one of %(types)s.") % {"types": ", ".join(SUFFIXES)}
    if size > MOST_FILE_BYTES:
        return _("A file may be at most 50 MB. Split it.")
    return None if size else _("This file is empty.")
