import csv
import io
import zipfile
from datetime import date

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reins.core.errors import Invalid, TooLarge
from reins.core.tabular import read_table
from reins.core.text import formula_safe

ROWS = [["00123", "NA", "Größe, süß"], ["1234567890123456789", "1e5", 'She said "no";\nthen left']]
HEADER = ["id", "region", "note"]


def cells(name, data, **options):
    return [row.cells for row in read_table(name, data, **options).rows]


def written(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_table_reads_the_same_however_it_was_saved(separator, encoding):
    rows = [["Orders of May"], [], [name.upper() for name in HEADER], ROWS[0], ["", "", ""], ROWS[1]]
    expected = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    assert cells("a.csv", written(rows, separator).encode(encoding)) == cells("a.xlsx", workbook(rows)) == expected


@settings(max_examples=40)
@given(st.lists(st.lists(st.text('ab1 ,;"\n健', min_size=1).filter(str.strip), min_size=3, max_size=3), min_size=1))
def test_what_a_csv_writer_wrote_comes_back(rows):
    assert cells("a.csv", written([HEADER, *rows]).encode()) == [dict(zip(HEADER, row, strict=True)) for row in rows]


def test_excel_values_become_the_text_that_was_typed():
    data = workbook([["a", "b", "c", "d"], [7, 0.1 + 0.2, date(2027, 1, 2), True]])
    assert cells("a.xlsx", data) == [{"a": "7", "b": "0.3", "c": "2027-01-02", "d": "true"}]


def test_json_lines_keep_their_values_and_chinese_its_characters():
    line = b'\xef\xbb\xbf{"ID": 1234567890123456789, "tags": ["a"], "none": null}\n\n'
    assert cells("a.jsonl", line) == [{"id": 1234567890123456789, "tags": ["a"]}]
    text = "编号,内容\n1,我的订单什么时候可以发货\n2,请帮我查询退款进度\n"
    assert cells("a.csv", text.encode("gbk")) == cells("a.csv", text.encode())


def test_an_expected_name_tells_a_single_column_from_its_title():
    assert cells("a.csv", b"Questions\nMessage\nHello\n", expected=["message"]) == [{"message": "Hello"}]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", b"a,b\n1,2\n1,2,3\n", "Row 3 has a value in column 3"),
        ("a.csv", b"a,A\n1,2\n", "`a` twice"),
        ("a.csv", b'a,b\n1,"2\n3,4\n', "Row 2 has a stray or unclosed quote"),
        ("a.csv", b"a,b\n", "no rows"),
        ("a.csv", b"", "no rows"),
        ("a.jsonl", b'{"a": 1}\n{"a"\n', "Line 2 is not JSON"),
        ("a.xlsx", b"a,b", "not a readable Excel workbook"),
        ("a.xlsx", workbook([["a"], [1]], [["b"], [2]]), "Several sheets"),
    ],
    ids=range(8),
)
def test_what_is_wrong_or_ambiguous_is_named(name, data, cause):
    with pytest.raises(Invalid, match=cause):
        read_table(name, data)


def test_limits_are_refused_before_the_work():
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(100_000_001))
    for data, limit in ((bomb.getvalue(), "100 MB"), (b"a,b\n" * 50_002, "50,000 rows"), (b"a," * 201, "200 columns")):
        with pytest.raises(TooLarge, match=limit):
            read_table("a.csv", data)


def test_a_formula_is_made_text():
    assert [formula_safe(each) for each in ("=1", " @a", "-2+3", "a=1")] == ["'=1", "' @a", "'-2+3", "a=1"]
