import io
import zipfile

import docx
import openpyxl
import pptx
import pypdfium2 as pdfium
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given
from hypothesis import strategies as st
from sample_files import build_pdf, draw_text, save_to_bytes

from folkmoot import api
from folkmoot.ingestion.pool import read_documents
from folkmoot.ingestion.readers import READERS, read_bytes
from folkmoot.state import limits


def texts(data, kind):
    return [block.text for block in read_bytes(data, kind).blocks]


def pdf_with_a_scan(text):
    file = pdfium.PdfDocument(build_pdf(draw_text(72, 700, text)))
    page, image = file.new_page(100, 100), pdfium.PdfImage.new(file)
    image.set_bitmap(pdfium.PdfBitmap.new_native(10, 10, pdfium.raw.FPDFBitmap_Gray))
    page.insert_obj(image)
    page.gen_content()
    return save_to_bytes(file)


def test_a_scanned_page_and_bad_files_are_named_and_the_rest_is_read(write, monkeypatch):
    monkeypatch.setenv("PATH", "")  # An installed Tesseract would read the scan.
    write("d/mixed.pdf", pdf_with_a_scan("The boiler was serviced in March."))
    write("d/broken.docx", b"PK\x03\x04 torn")
    directory = write("d/locked.xlsx", b"\xd0\xcf\x11\xe0 encrypted").parent
    result = api.search("boiler", [directory])
    assert (result.passages[0].page, len(result.passages)) == (1, 1)
    assert all(
        any(a in w and b in w for w in result.warnings)
        for a, b in [("mixed", "page 2 is scanned"), ("broken", "damaged"), ("locked", "password")]
    )


def test_docx_cells_keep_their_headers_and_tracked_changes_are_accepted():
    document = docx.Document()
    document.add_heading("Stock", 1)
    table = document.add_table(2, 2)
    for cell, text in zip(table._cells, ["Bolts", "Nuts", "12", "34"], strict=True):
        cell.text = text
    paragraph = document.add_paragraph("Due in ")._p
    paragraph.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>May</w:delText></w:r></w:del>"))
    paragraph.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>June</w:t></w:r></w:ins>"))
    blocks = read_bytes(save_to_bytes(document), "docx").blocks
    assert [(b.heading, b.text) for b in blocks[1:]] == [("Stock", "Bolts: 12; Nuts: 34"), ("Stock", "Due in June")]


def test_slides_are_pages_and_sheets_skip_their_title_rows():
    deck = pptx.Presentation()
    for title in ("Welcome", "Costs"):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = title
    slide.placeholders[1].text = "Fuel is up."
    assert [(b.page, b.heading, b.text) for b in read_bytes(save_to_bytes(deck), "pptx").blocks] == [
        (1, "Welcome", "Welcome"),
        (2, "Costs", "Fuel is up."),
    ]
    book = openpyxl.Workbook()
    for row in (["Ducks by year"], [], ["Year", "Ducks"], [2020, 0.1 + 0.2]):
        book.active.append(row)
    assert texts(save_to_bytes(book), "xlsx")[::2] == ["Ducks by year", "Year: 2020; Ducks: 0.3"]
    book.active["A4"].number_format, book.active["B4"].number_format = "[$€-407] #,##0", "0%"
    assert texts(save_to_bytes(book), "xlsx")[-1] == "Year: € 2,020; Ducks: 30%"


def test_html_and_epub_lose_scripts_and_navigation():
    page = "<nav>Menu</nav><script>x()</script><h1>Ducks</h1><div>They <b>swim</b>.<p hidden>No.</p></div>"
    table = "<table><tr><th>Kind<th>Eggs<tr><td rowspan=2>Teal<td>8<tr><td>9</table>"
    assert texts((page + table).encode(), "html")[::3] == ["They swim.", "Kind: Teal; Eggs: 9"]
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as book:
        book.writestr("META-INF/container.xml", '<container><rootfile full-path="b/p.opf"/></container>')
        book.writestr("b/p.opf", '<package><item id="c" href="one%20a.html"/><itemref idref="c"/></package>')
        book.writestr("b/one a.html", page)
    assert texts(buffer.getvalue(), "epub") == ["They swim."]


@pytest.mark.parametrize(
    "data",
    [
        'Name,Price\nCafé Müller,"3,50 €"\n'.encode(),
        "Name;Price\r\nCafé Müller;3,50 €\r\n;\r\n".encode("cp1252"),
        "sep=;\r\nName;Price\r\nCafé Müller;3,50 €\r\n".encode("utf-8-sig"),
        "Name\tPrice\r\nCafé Müller\t3,50 €\r\n".encode("utf-16"),
        "Price list;\n\nName;Price\nCafé Müller;3,50 €".encode(),
    ],
)
def test_a_csv_reads_the_same_however_it_was_save_to_bytes(data):
    assert texts(data, "csv")[-1] == "Name: Café Müller; Price: 3,50 €"


def test_a_tables_row_count_can_be_found(write):
    table = write("orders.csv", "id,item\n" + "".join(f"{i},bolt\n" for i in range(200)))
    assert "rows is 200," in api.run("How many rows?", [table]).text


def test_markdown_keeps_its_own_characters_and_its_headings():
    blocks = read_bytes(b"# A\n\n## B\n\n- **Rent** is\n  due.\n\n| x | y |\n|---|---|\n| 1 | 2 |\n", "md").blocks
    assert (blocks[0].heading, blocks[0].text) == ("A > B", "**Rent** is\n  due.")
    assert (blocks[-1].text, blocks[-1].verbatim) == ("x: 1; y: 2", "| 1 | 2 |")


def test_a_lone_surrogate_is_indexed_and_checkpointed(write):
    note = write("n.html", "<p>The rent is 850&#xD800; euros.</p>")
    assert api.run("What is the rent?\ud800", [note]).status == "complete"


def test_size_limits_refuse_before_parsing(write, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    assert read_bytes(save_to_bytes(docx.Document()), "docx").problems[0].code == "too_large"
    monkeypatch.setattr(limits, "FILES", 1)
    with pytest.raises(api.Refused, match="more than 1 files"):
        api.search("x", [write("d/a.txt", "x").parent, write("d/b.txt", "x")])


def test_a_file_that_never_ends_costs_only_itself(write, tmp_path, monkeypatch):
    import os

    monkeypatch.setattr(limits, "READ_SECONDS", 3)
    os.mkfifo(tmp_path / "stuck.pdf")
    stuck, fine = read_documents([str(tmp_path / "stuck.pdf"), str(write("fine.txt", "Fine."))])
    assert "took more than" in stuck.problems[0].message
    assert fine.blocks[0].text == "Fine."


@given(
    st.text('ab ,;"\n|-#<>/td`', max_size=80).map(str.encode) | st.binary(max_size=80),
    st.sampled_from(sorted(set(READERS))),
)
def test_any_bytes_give_blocks_or_a_named_problem(data, kind):
    document = read_bytes(data, kind)
    assert all(block.text.strip().encode() for block in document.blocks)
    assert all(p.message for p in document.problems)


@pytest.mark.parametrize(
    ("top", "bottom", "first"),
    [
        ("Item,Cost\n,EUR\n", "", "Item: a; Cost EUR: 1"),
        ("Stock,Stock\nItem,Cost\n", "", "Stock Item: a; Stock Cost: 1"),
        ("Item,Cost\n", "Total,6\n", "Item: a; Cost: 1"),
    ],
)
def test_units_group_names_and_totals_are_not_counted_as_rows(top, bottom, first):
    size, row, *_ = texts(f"{top}\x1b[32ma\x1b[0m,1\nb,2\nc,3\n{bottom}".encode(), "csv")
    assert " 3 rows" in size
    assert row == first


def test_a_row_with_a_word_for_a_number_is_still_a_row():
    assert texts(b"Item,Cost\nBag,free\nb,2\nc,3\n", "csv")[1] == "Item: Bag; Cost: free"
