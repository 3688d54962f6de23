"""Turns a file into passages. It runs as a process of its own, so that no file can crash or hang the indexer."""

import asyncio
import io
import os
import resource
import signal
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath, PureWindowsPath

import msgspec
from django.conf import settings
from msgspec import Struct

from reins.core.documents import load_json
from reins.core.errors import Invalid, Refusal
from reins.core.tabular import decode, read_table
from reins.core.text import storable
from tools.knowledge import formats, passages
from tools.knowledge.passages import Passage

MOST_MEMORY_BYTES = 2 * 2**30
MOST_BAD_LINES = 100


class Text(Struct):
    name: str
    passages: list[Passage]


class Part(Struct):
    """A member of an archive, or a line that is at fault."""

    name: str
    data: bytes = b""
    error: str = ""


class Parsed(Struct):
    texts: list[Text] = []
    parts: list[Part] = []
    error: str = ""


class Unreadable(Exception):
    pass


def parse(name: str, data: bytes) -> Parsed:
    seconds = settings.KNOWLEDGE_PARSE_SECONDS
    command = [sys.executable, "-P", "-m", __name__, name, str(seconds)]
    try:
        # With no environment, a parser that a file subverts finds no credentials there.
        done = subprocess.run(command, input=data, stdout=subprocess.PIPE, timeout=seconds, env={}, check=True)  # noqa: S603
        return msgspec.msgpack.decode(done.stdout, type=Parsed)
    except subprocess.TimeoutExpired:
        return Parsed(error=f"Reading this file took more than {seconds:g} seconds. Split it, or save it again.")
    except (subprocess.CalledProcessError, msgspec.DecodeError):
        return Parsed(error="The parser crashed on this file, or ran out of memory. Split it, or save it again.")


def _decoded(data: bytes) -> str:
    try:
        return storable(decode(data)).replace("\r\n", "\n").replace("\r", "\n")
    except Invalid:
        raise Unreadable("This is not text in a known encoding. Save it as UTF-8.") from None


def _archive(data: bytes) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise Unreadable("This file is corrupt or cut short: it cannot be unpacked.") from None
    # A member is never read past its declared size.
    if sum(member.file_size for member in archive.infolist()) > formats.MOST_UNPACKED_BYTES:
        raise Unreadable("A file may be at most 200 MB once unpacked.")
    return archive


def _member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & 0x800 and not name.isascii():  # written in the code page of whoever packed it
        name = decode(name.encode("cp437"))
    return storable(name).replace("\\", "/")


def _members(data: bytes) -> Iterator[Part]:
    archive = _archive(data)
    files = [member for member in archive.infolist() if not member.is_dir()]
    if len(files) > formats.MOST_MEMBERS:
        raise Unreadable("An archive may hold at most 2,000 files.")
    for member in files:
        name = _member_name(member)
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or PureWindowsPath(name).drive:
            yield Part(name, error="Its path leads outside the archive.")
        elif path.name.startswith((".", "~$")) or path.name == "Thumbs.db" or "__MACOSX" in path.parts:
            continue  # what operating systems leave behind
        elif member.flag_bits & 1:
            yield Part(name, error="This file is encrypted. Pack it without a password.")
        elif formats.suffix(name) == ".zip":
            yield Part(name, error="An archive within an archive is not opened. Upload it by itself.")
        elif objection := formats.objection(name, member.file_size):
            yield Part(name, error=objection)
        else:
            try:
                with archive.open(member) as file:
                    yield Part(str(path), file.read(member.file_size))
            except Exception as error:  # each compression method has its own
                yield Part(name, error=f"This file is corrupt: {error}")


def _record(line: str) -> Text:
    try:
        record = load_json(line)
    except Refusal as error:
        raise Unreadable(f"This is not one JSON object ({str(error).removeprefix('Line 1, ').rstrip('.')}).") from None
    if not isinstance(record, dict):
        raise Unreadable('Each line must be an object, as in {"id": "a", "title": "…", "text": "…"}.')
    record = {key.strip().lower(): value for key, value in record.items()}
    name, title, text = record.get("id", record.get("_id")), record.get("title") or "", record.get("text")
    if type(name) not in (str, int) or not 0 < len(str(name).strip()) <= formats.MOST_NAME_CHARACTERS:
        raise Unreadable("`id` must be a text of 1 to 255 characters, or a whole number.")
    if not isinstance(title, str) or not isinstance(text, str):
        raise Unreadable("`text` is required, and it and `title` must be texts.")
    return _text(storable(str(name).strip()), passages.plain(storable(text.strip() or title), storable(title.strip())))


def _records(name: str, text: str) -> Parsed:
    parsed, seen = Parsed(), dict[str, int]()
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        if len(seen) >= formats.MOST_LINES:
            raise Unreadable("A file may hold at most 100,000 documents. Split it.")
        try:
            document = _record(line)
            if (first := seen.setdefault(document.name, number)) != number:
                raise Unreadable(f"Line {first} already has the id {document.name}.")
            parsed.texts.append(document)
        except Unreadable as error:
            parsed.parts.append(Part(f"{name[:230]}, line {number}", error=str(error)))
            if len(parsed.parts) > MOST_BAD_LINES:
                worst = parsed.parts[0]
                raise Unreadable(f"More than 100 lines are faulty. The first is {worst.name}: {worst.error}") from None
    return parsed


def _rows(name: str, data: bytes) -> list[Passage]:
    """Each row names its columns, so that it can be read wherever a passage begins."""
    table = read_table(name, data)
    lines = ("; ".join(f"{column}: {cell.strip()}" for column, cell in row.cells.items()) for row in table.rows)
    return passages.plain("\n\n".join(lines), " ".join(table.titles))


def _extracted(name: str, data: bytes) -> list[Passage]:
    import xberg  # slow to load, and text needs none of it

    suffix = formats.suffix(name)
    if data.startswith(b"PK"):
        _archive(data)
    elif data.startswith(b"\xd0\xcf\x11\xe0") and "EncryptedPackage".encode("utf-16-le") in data:
        raise Unreadable("This file is encrypted. Save it without a password.")
    config = xberg.ExtractionConfig(
        mime_detection_policy="trust_extension",
        use_cache=False,
        disable_ocr=True,
        enable_quality_processing=False,
        output_format="markdown",
        escape_markdown=False,
        max_archive_depth=0,
        pages=xberg.PageConfig(extract_pages=True),
        security_limits=xberg.SecurityLimits(max_table_cells=2_000_000, max_compression_ratio=1000),
    )
    try:
        result = asyncio.run(xberg.extract(xberg.ExtractInput(kind="bytes", bytes=data, filename=f"f{suffix}"), config))
        if not result.results:
            raise RuntimeError(result.errors[0].message)
    except Exception as error:  # it raises builtin errors as well as its own
        if any(word in str(error).lower() for word in ("password", "encrypt")):
            raise Unreadable("This file is encrypted. Save it without a password.") from None
        raise Unreadable(f"This file is corrupt, or is not what its name says: {str(error)[:300]}") from None
    document = result.results[0]
    # Word decides its pages only when it lays them out.
    if not document.pages or suffix in (".docx", ".doc"):
        return passages.sectioned([(None, storable(document.content))])
    pages = [page for page in document.pages if page.tables or not page.sheet_name]  # without empty sheets
    titled = [(page, f"# {page.sheet_name}\n" if page.sheet_name else "") for page in pages]
    return passages.sectioned([(page.page_number, storable(title + page.content)) for page, title in titled])


def _text(name: str, found: list[Passage]) -> Text:
    if not any(character.isalnum() for passage in found for character in passage.text):
        scanned = " If it is a scan, run it through OCR first." if formats.suffix(name) == ".pdf" else ""
        raise Unreadable(f"There is no text in it.{scanned}")
    if len(found) > formats.MOST_DOCUMENT_PASSAGES:
        raise Unreadable("A document may have at most 10,000 passages. Split it.")
    return Text(name, found)


def read(name: str, data: bytes) -> Parsed:
    suffix = formats.suffix(name)
    try:
        if suffix == ".zip":
            parsed = Parsed(parts=list(_members(data)))
        elif suffix in formats.LINES:
            parsed = _records(name, _decoded(data))
        elif suffix in formats.TABLES:
            parsed = Parsed([_text(name, _rows(name, data))])
        elif suffix in formats.MARKDOWN:
            parsed = Parsed([_text(name, passages.sectioned([(None, _decoded(data))]))])
        elif suffix == ".txt":
            parsed = Parsed([_text(name, passages.plain(_decoded(data)))])
        else:
            parsed = Parsed(
                [_text(name, _extracted(name, _decoded(data).encode() if suffix in formats.PAGES else data))]
            )
    except (Unreadable, Refusal) as error:
        return Parsed(error=str(error).removeprefix("file: "))
    return parsed if parsed.texts or parsed.parts else Parsed(error="There are no documents in it.")


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY_BYTES, MOST_MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.alarm(int(float(sys.argv[2])) + 5)  # in case the indexer is no longer there to end it
    settings.configure(USE_I18N=False)
    sys.stdout.buffer.write(msgspec.msgpack.encode(read(sys.argv[1], sys.stdin.buffer.read())))
    sys.stdout.buffer.flush()
    os._exit(0)  # xberg's threads can abort an interpreter that is shutting down, which would fail a good file
