"""Small files of each format, written here so that the tests show what is in them."""

import io
import zipfile

import openpyxl

OFFICE = "http://schemas.openxmlformats.org"


def archive(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, data in members.items():
            packed.writestr(name, data)
    return out.getvalue()


def pdf(*pages, locked=False):
    """Each page is one line of ASCII, or empty."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for index, text in enumerate(pages):
        drawn = f"BT /F1 12 Tf 72 500 Td ({text}) Tj ET" if text else ""
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F1 3 0 R>>>>"
            f"/Contents {5 + 2 * index} 0 R>>",
            f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream",
        ]
    if locked:
        objects.append(f"<</Filter/Standard/V 1/R 2/P -4/O<{'ab' * 32}>/U<{'cd' * 32}>>>")
    out, offsets = "%PDF-1.4\n", ""
    for number, body in enumerate(objects, 1):
        offsets += f"{len(out):010} 00000 n \n"
        out += f"{number} 0 obj\n{body}\nendobj\n"
    lock = f"/Encrypt {len(objects)} 0 R/ID[<{'01' * 16}><{'01' * 16}>]" if locked else ""
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{lock}>>\nstartxref\n{len(out)}\n%%EOF\n"
    return f"{out}xref\n0 {len(objects) + 1}\n0000000000 65535 f \n{offsets}{trailer}".encode()


def _relations(kind, *targets):
    listed = "".join(
        f'<Relationship Id="rId{number}" Type="{OFFICE}/officeDocument/2006/relationships/{kind}" Target="{target}"/>'
        for number, target in enumerate(targets, 1)
    )
    return f'<Relationships xmlns="{OFFICE}/package/2006/relationships">{listed}</Relationships>'


def _package(main, parts):
    types = f'<Types xmlns="{OFFICE}/package/2006/content-types"/>'
    return archive({"[Content_Types].xml": types, "_rels/.rels": _relations("officeDocument", main), **parts})


def paragraph(text, style=""):
    styled = f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>' if style else ""
    return f"<w:p>{styled}<w:r><w:t>{text}</w:t></w:r></w:p>"


def cell(text, merge=""):
    return f"<w:tc><w:tcPr>{merge}</w:tcPr>{paragraph(text)}</w:tc>"


def table(*rows):
    return "<w:tbl>" + "".join(f"<w:tr>{''.join(row)}</w:tr>" for row in rows) + "</w:tbl>"


def word(*blocks):
    body = f'<w:document xmlns:w="{OFFICE}/wordprocessingml/2006/main"><w:body>{"".join(blocks)}</w:body></w:document>'
    return _package("word/document.xml", {"word/document.xml": body})


def slides(*texts):
    spaces = f'xmlns:p="{OFFICE}/presentationml/2006/main" xmlns:a="{OFFICE}/drawingml/2006/main"'
    shape = (
        "<p:cSld><p:spTree><p:sp><p:txBody><a:p><a:r><a:t>{}</a:t></a:r></a:p></p:txBody></p:sp></p:spTree></p:cSld>"
    )
    parts = {f"slides/slide{n}.xml": f"<p:sld {spaces}>{shape.format(text)}</p:sld>" for n, text in enumerate(texts, 1)}
    files = {
        "presentation.xml": f"<p:presentation {spaces}/>",
        "_rels/presentation.xml.rels": _relations("slide", *parts),
    }
    return _package("ppt/presentation.xml", {f"ppt/{name}": text for name, text in (files | parts).items()})


def workbook(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()
