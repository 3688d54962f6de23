import io
import json
import zipfile

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tools.knowledge.samples import archive, cell, paragraph, pdf, slides, table, word, workbook
from tools.knowledge import formats, passages, terms
from tools.knowledge.parsing import parse, read

CHINESE = "每天坚持锻炼对保持身体健康非常重要。退货请在七天内联系客服。"


def passages_of(name, data):
    parsed = read(name, data)
    assert parsed.error == ""
    return parsed.texts[0].passages


def text_of(name, data):
    return "\n".join(passage.text for passage in passages_of(name, data))


def test_pages_slides_and_sheets_are_numbered():
    found = passages_of("a.pdf", pdf("Refunds take five days.", "", "Shipping is free."))
    assert [(each.page, each.text) for each in found] == [(1, "Refunds take five days."), (3, "Shipping is free.")]
    assert [(each.page, each.text) for each in passages_of("a.pptx", slides("One", "两张"))] == [
        (1, "One"),
        (2, "两张"),
    ]
    found = passages_of("a.xlsx", workbook(Fees=[["id"], ["00123"]], Empty=[], 健康=[["note"], ["NA"]]))
    assert [each.headings for each in found] == [["Fees"], ["健康"]]
    assert "00123" in found[0].text


def test_a_word_table_with_merged_cells_gives_every_cell_once_and_in_order():
    merged = table(
        [cell("wide", '<w:gridSpan w:val="2"/>'), cell("c")],
        [cell("tall", '<w:vMerge w:val="restart"/>'), cell("e"), cell("f")],
        [cell("", "<w:vMerge/>"), cell("h"), cell("i")],
    )
    [found] = passages_of(
        "a.docx", word(paragraph("Fees", "Heading1"), paragraph("before"), merged, paragraph("after"))
    )
    assert found.headings == ["Fees"]
    assert " ".join(filter(str.isalpha, found.text.split())) == "before wide c tall e f h i after"


def test_chinese_reads_the_same_in_each_encoding():
    for encoding in ("gbk", "utf-8-sig", "utf-16"):
        assert text_of("a.txt", CHINESE.encode(encoding)) == CHINESE
        page = f'<meta charset="{encoding}"><script>var x</script><h1>指南</h1><p>{CHINESE}<img src="data:,AAAA"></p>'
        last = passages_of("a.html", page.encode(encoding))[-1]
        assert (last.headings, last.text) == (["指南"], CHINESE)


def test_cells_stay_as_typed_beside_their_columns():
    data = "\ufeffid;region;account\n00123;NA;1234567890123456789\n".encode()
    assert text_of("a.csv", data) == "id: 00123; region: NA; account: 1234567890123456789"


def test_markdown_is_split_by_section_and_loses_no_heading():
    text = "---\ntitle: Rules\n---\n# Returns\n## Shoes\nThirty days.\n```\n# code\n```\n## Hats\n# Shipping\nFree."
    assert [(each.headings, each.text) for each in passages_of("a.md", text.encode())] == [
        ([], "title: Rules"),
        (["Returns", "Shoes"], "Thirty days.\n```\n# code\n```"),
        (["Returns"], "Hats"),
        (["Shipping"], "Free."),
    ]


def test_an_unreadable_file_says_why():
    sealed = b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le")
    for name, data, reason in [
        ("a.pdf", pdf(""), "OCR"),
        ("a.pdf", pdf("Secret", locked=True), "encrypted"),
        ("a.pdf", b"%PDF-1.4 junk", "corrupt"),
        ("a.docx", sealed, "encrypted"),
        ("a.docx", word(paragraph("Cut"))[:200], "corrupt"),
        ("a.txt", b" \n ", "no text"),
        ("a.txt", b"\x00\x00\x00\x01\x02", "encoding"),
        ("a.zip", archive({}), "no documents"),
        ("a.jsonl", b"nonsense\n" * 200, "line 1"),
    ]:
        assert reason in read(name, data).error, (name, reason)


def test_a_bad_line_fails_alone():
    lines = [
        {"id": 1, "text": "One"},
        {"text": "No id"},
        {"id": "1", "text": "Again"},
        {"_id": "b", "title": "Bare", "text": ""},
    ]
    parsed = read("a.jsonl", "\r\n".join([*map(json.dumps, lines), "{"]).encode())
    assert [text.name for text in parsed.texts] == ["1", "b"]
    assert [part.name for part in parsed.parts] == ["a.jsonl, line 2", "a.jsonl, line 3", "a.jsonl, line 5"]


def test_archives_refuse_escaping_paths_nesting_and_bombs(monkeypatch):
    members = {"docs/a.txt": "Fine", "../b.txt": "x", "/c.txt": "x", "C:\\d.txt": "x", "e.zip": "x", "f.exe": "x"}
    parts = read("a.zip", archive(members | {"__MACOSX/._a.txt": "x"})).parts
    assert [(part.name, part.data) for part in parts if not part.error] == [("docs/a.txt", b"Fine")]
    assert len(parts) == len(members)
    monkeypatch.setattr(formats, "MOST_UNPACKED_BYTES", 10_000)
    for name in ("a.zip", "a.docx"):
        assert "once unpacked" in read(name, archive({"a.txt": "0" * 10_001})).error


def test_names_packed_on_chinese_windows_are_read():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as packed:
        packed.writestr("XXXXXXXXXXXX.txt", "Fine")
    data = out.getvalue().replace(b"X" * 12, "退货政策说明".encode("gbk"))
    assert [part.name for part in read("a.zip", data).parts] == ["退货政策说明.txt"]


def test_a_parser_that_hangs_or_crashes_fails_only_its_file(settings, monkeypatch):
    settings.KNOWLEDGE_PARSE_SECONDS = 0.001
    assert "took more than" in parse("a.txt", b"Fine").error
    settings.KNOWLEDGE_PARSE_SECONDS = 60
    monkeypatch.setattr("sys.executable", "/bin/false")
    assert "crashed" in parse("a.txt", b"Fine").error


@settings(max_examples=60)
@given(st.text("ab 健康。.\n", max_size=400), st.integers(20, 100))
def test_splitting_loses_nothing(text, size):
    assert "".join("".join(passages.split(text, size)).split()) == "".join(text.split())


@settings(max_examples=60)
@given(st.text("的健康身体保持是", max_size=8), st.text("的健康身体保持是", max_size=8))
def test_a_chinese_word_is_found_whatever_surrounds_it(before, after):
    assert set(terms.of_query("健康")) <= set(terms.words(f"{before}健康{after}"))
