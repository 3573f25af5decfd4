import io
import time
import zipfile

import docx
import openpyxl
import pptx
import pytest
import xlwt
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.comments import Comment
from openpyxl.styles import Font
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from sample_files import build_opendocument, build_zip, read_texts, save_to_bytes

from folkmoot import api
from folkmoot.ingestion.readers import read_bytes
from folkmoot.ingestion.readers.number_formats import format_number
from folkmoot.state import limits


def build_docx(*paragraphs, numbering=""):
    document = docx.Document()
    for content in paragraphs:
        document.element.body.insert(-1, parse_xml(f"<w:p {nsdecls('w', 'm')}>{content}</w:p>"))
    document.part.numbering_part.element.extend(
        list(parse_xml(f"<w:numbering {nsdecls('w')}>{numbering}</w:numbering>"))
    )
    return save_to_bytes(document)


def build_run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def build_workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def convert_to_strict(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    old, new = b"schemas.openxmlformats.org/%b/2006", b"purl.oclc.org/ooxml/%b"
    parts = {name: archive.read(name) for name in archive.namelist()}
    for name in (b"officeDocument", b"wordprocessingml", b"spreadsheetml"):
        parts = {path: content.replace(old % name, new % name) for path, content in parts.items()}
    return build_zip(parts)


@pytest.mark.parametrize("switch", ["strike", "dstrike", "vanish"])
def test_docx_leaves_out_struck_and_hidden_runs_and_says_so(switch):
    runs = build_run("Pay in ") + build_run("14", f"<w:{switch}/>") + build_run("21 days.", f'<w:{switch} w:val="0"/>')
    document = read_bytes(build_docx(runs), "docx")
    assert [block.text for block in document.blocks] == ["Pay in 21 days."]
    assert [problem.code for problem in document.problems] == ["hidden_content"]


def test_docx_spells_superscripts_symbols_equations_and_checkboxes():
    raised = '<w:vertAlign w:val="superscript"/>'
    data = build_docx(
        build_run("$18")
        + build_run("1", raised)
        + build_run("2", raised)
        + build_run(" per m")
        + build_run("2", raised),
        build_run("Keep it ") + '<w:r><w:sym w:font="Symbol" w:char="F0A3"/></w:r>'
        "<m:oMath><m:f><m:num><m:r><m:t>a+1</m:t></m:r></m:num><m:den><m:r><m:t>4</m:t></m:r></m:den></m:f></m:oMath>",
        '<w:r><w:sym w:font="Wingdings" w:char="F0A8"/></w:r>' + build_run(" Insured"),
    )
    assert read_texts(data, "docx") == ["$18^12 per m²", "Keep it ≤(a+1)/4", "[not checked] Insured"]


def test_docx_computes_clause_numbers():
    formats = [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")]
    levels = "".join(
        f'<w:lvl w:ilvl="{index}"><w:start w:val="1"/><w:numFmt w:val="{name}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for index, (name, text) in enumerate(formats)
    )
    numbering = f'<w:abstractNum w:abstractNumId="90">{levels}</w:abstractNum><w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num>'
    paragraphs = [
        f'<w:pPr><w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="90"/></w:numPr></w:pPr>{build_run(text)}'
        for level, text in [
            (0, "Fees"),
            (1, "Fees are annual."),
            (0, "Boats"),
            (1, "Owners must:"),
            (2, "insure them."),
        ]
    ]
    blocks = read_bytes(build_docx(*paragraphs, numbering=numbering), "docx").blocks
    assert [block.number for block in blocks] == ["1", "1.1", "2", "2.1", "(a)"]
    assert (blocks[-1].text, blocks[-1].lead_in) == ("(a) insure them.", "2. Boats 2.1 Owners must:")


def test_docx_labels_comments_and_reads_label_value_tables():
    document = docx.Document()
    document.add_comment(document.add_paragraph("The fee is fixed.").runs, "Is it?", author="Ines")
    for cell, text in zip(
        document.add_table(3, 2)._cells, ["Vessel", "Marigold", "Owner", "I. Vance", "Length", "9 m"], strict=True
    ):
        cell.text = text
    expected = ["Comment by Ines on “The fee is fixed.”: Is it?", "Vessel: Marigold", "Owner: I. Vance", "Length: 9 m"]
    assert read_texts(save_to_bytes(document), "docx")[1:] == expected


def test_strict_ooxml_reads_like_transitional():
    assert read_texts(convert_to_strict(build_docx(build_run("Open daily."))), "docx") == ["Open daily."]
    book = build_workbook(["Boat", "Fee"], ["Tern", 40])
    assert read_texts(convert_to_strict(save_to_bytes(book)), "xlsx") == ["Boat: Tern; Fee: 40"]


def test_pptx_reads_charts_and_leaves_out_hidden_slides():
    deck, chart = pptx.Presentation(), CategoryChartData()
    chart.categories = ["May", "June"]
    chart.add_series("Visitors", [120, 340])
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9000, 9000, chart)
    hidden = deck.slides.add_slide(deck.slide_layouts[1])
    hidden.shapes.title.text = "Closure plan"
    hidden.element.set("show", "0")
    document = read_bytes(save_to_bytes(deck), "pptx")
    assert (document.blocks[-1].text, document.blocks[-1].page) == ("Category: June; Visitors: 340", 1)
    assert document.problems[0].message == "hidden content was left out: slides (1)"


@pytest.mark.parametrize(
    ("value", "format_code", "expected"),
    [
        (1234.5, "[$CHF-807] #,##0.00", "CHF 1,234.50"),
        (-80, '"A$"#,##0;[Red]("A$"#,##0)', "(A$80)"),
        (-80, "#,##0;[Red]#,##0", "-80"),
        (2.5, '0.0" kg"', "2.5 kg"),
        (0.125, "0%", "13%"),
        (4_200_000, '0.0,,"M"', "4.2M"),
        (731, "00000", "00731"),
        (5550123, "000-0000", "555-0123"),
        (0, '_($* #,##0_);_($* (#,##0);_($* "-"??_);_(@_)', "$-"),
        (1.5, "# ?/?", "1 1/2"),
        (47_484, "dd/mm/yy", "2030-01-01"),
        (1.25, "[h]:mm", "30:00"),
        (12_500, "0.00E+00", "1.25E+04"),
        (900, '[>=1000]0.0,"k";0', "900"),
    ],
)
def test_number_is_formatted_as_displayed(value, format_code, expected):
    assert format_number(value, format_code) == expected


def test_xlsx_merged_cells_apply_to_every_row_and_column_that_they_cover():
    book = build_workbook(
        ["Pier", "Boat", "Summer", None],
        [None, None, "Trips", "Fee"],
        ["East", "Tern", 4, 30],
        [None, "Puffin", 6, None],
    )
    for cell_range in ("A1:A2", "B1:B2", "C1:D1", "A3:A4", "D3:D4"):
        book.active.merge_cells(cell_range)
    expected = "Pier: East; Boat: Puffin; Summer Trips: 6; Summer Fee: 30 (merged with the row above)"
    assert read_texts(save_to_bytes(book), "xlsx")[-1] == expected


def test_xlsx_tables_side_by_side_and_stacked_are_separate():
    book = build_workbook(
        [None, "Boat", "Fee", None, "Crew", "Hours"],
        [None, "Tern", 40, None, "Ines", 7],
        [],
        [None, "Tool", "Stock"],
        [None, "Saw", 2],
    )
    assert read_texts(save_to_bytes(book), "xlsx") == [
        "Boat: Tern; Fee: 40",
        "Crew: Ines; Hours: 7",
        "Tool: Saw; Stock: 2",
    ]


def test_xlsx_leaves_out_hidden_and_struck_cells_and_names_unsaved_formulas():
    book = build_workbook(
        ["Boat", "Cost", "Fee", "Tax"], ["Tern", 11, 40, "=C2/5"], ["Puffin", 12, 55], ["Skua", 13, 70]
    )
    book.active.column_dimensions["B"].hidden = book.active.row_dimensions[4].hidden = True
    book.active["C3"].font, book.active["C2"].comment = Font(strike=True), Comment("Agreed.", "Ines")
    book.create_sheet("Old").sheet_state = "hidden"
    book["Old"]["A1"] = "Withdrawn"
    document = read_bytes(save_to_bytes(book), "xlsx")
    assert [block.text for block in document.blocks[1:]] == [
        "Boat: Tern; Fee: 40",
        "Boat: Puffin",
        "Comment by Ines on “Tern: 40”: Agreed.",
    ]
    assert [problem.code for problem in document.problems] == ["uncached_formulas", "hidden_content"]


def test_total_uses_unrounded_values_and_says_that_it_includes_hidden_rows(write):
    book = build_workbook(["Boat", "Fee"], ["Tern", 10.25], ["Puffin", 20.25], ["Skua", 5])
    book.active.row_dimensions[3].hidden = True
    for cell in book.active["B"]:
        cell.number_format = "0"
    result = api.run("What is the total fee?", [write("fees.xlsx", save_to_bytes(book))])
    assert " is 35.50," in result.claims[0].text
    assert "1 row that the spreadsheet hides" in result.model_dump_json()


def test_far_formatted_cells_cost_no_time():
    book = build_workbook(["Boat", "Fee"], ["Tern", 40])
    for row in range(1000, 1_000_000, 1000):
        book.active.cell(row, 16_000).font = Font(bold=True)
    data, start_time = save_to_bytes(book), time.process_time()
    assert read_texts(data, "xlsx") == ["Boat: Tern; Fee: 40"]
    assert time.process_time() - start_time < 1


def test_xls_keeps_formats_and_leaves_out_struck_cells():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Fees")
    for row, cells in enumerate([["Boat", "Fee"], ["Tern", 1400], ["Puffin", 55]]):
        sheet.write(row, 0, cells[0])
        sheet.write(row, 1, cells[1], xlwt.easyxf("font: struck_out on" * (row == 2), '"£"#,##0'))
    assert read_texts(save_to_bytes(book), "xls") == ["Boat: Tern; Fee: £1,400", "Boat: Puffin"]


def test_odt_numbers_lists_and_leaves_out_struck_text():
    styles = (
        '<style:style style:name="S"><style:text-properties style:text-line-through-style="solid"/></style:style>'
        '<text:list-style style:name="L"><text:list-level-style-number text:level="1" '
        'style:num-format="a" style:num-suffix=")"/></text:list-style>'
    )
    body = (
        '<office:text><text:h text:outline-level="1">Rules</text:h><text:list text:style-name="L"><text:list-item>'
        '<text:p>Pay in <text:span text:style-name="S">14</text:span>21<text:s/>days.<office:annotation>'
        "<dc:creator>Ines</dc:creator><text:p>Agreed.</text:p></office:annotation></text:p></text:list-item></text:list></office:text>"
    )
    assert read_texts(build_opendocument(body, styles), "odt") == [
        "a) Pay in 21 days.",
        "Comment by Ines on “Pay in 21 days.”: Agreed.",
    ]


def test_odp_slides_are_pages_and_hidden_ones_are_left_out():
    styles = (
        '<style:style style:name="H"><style:drawing-page-properties presentation:visibility="hidden"/></style:style>'
    )
    frame = "<draw:frame><draw:text-box><text:p>{}</text:p></draw:text-box></draw:frame>"
    slides = f'<draw:page draw:style-name="H">{frame.format("Old.")}</draw:page><draw:page>{frame.format("New.")}</draw:page>'
    blocks = read_bytes(
        build_opendocument(f"<office:presentation>{slides}</office:presentation>", styles), "odp"
    ).blocks
    assert [(block.page, block.text) for block in blocks] == [(2, "New.")]


def test_ods_expands_repeated_cells_up_to_the_limit():
    def build_sheet(repeat_count):
        cell = '<table:table-cell table:number-columns-repeated="{}"><text:p>{}</text:p></table:table-cell>'.format
        rows = f"<table:table-row>{cell(1, 'Boat')}{cell(1, 'May')}{cell(1, 'June')}</table:table-row>"
        rows += f'<table:table-row table:number-rows-repeated="{repeat_count}">{cell(1, "Tern")}{cell(2, 4)}</table:table-row>'
        rows += '<table:table-row table:number-rows-repeated="1000000">'
        rows += '<table:table-cell table:number-columns-repeated="16000"/></table:table-row>'
        return build_opendocument(
            f'<office:spreadsheet><table:table table:name="A">{rows}</table:table></office:spreadsheet>'
        )

    assert read_texts(build_sheet(2), "ods") == ["Boat: Tern; May: 4; June: 4"] * 2
    assert read_bytes(build_sheet(limits.TABLE_CELLS + 1), "ods").problems[0].code == "too_large"


def test_rtf_decodes_characters_and_keeps_tables_without_struck_text():
    source = (
        r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}{\f1\fcharset204 Arial;}}{\*\generator X;}"
        r"Caf\'e9 {\f1\'c4\'e0} costs \u8364?{\strike 14}21{\super 3}.{\v secret}\par"
        r"\trowd\cellx1\cellx2\pard\intbl Boat\cell Fee\cell\row\trowd\cellx1\cellx2\pard\intbl Tern\cell 40\cell\row\pard End.\par}"
    )
    assert read_texts(source, "rtf") == ["Café Да costs €21^3.", "Boat: Tern; Fee: 40", "End."]
