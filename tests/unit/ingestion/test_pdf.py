import pytest
from sample_files import build_pdf, draw_rows, draw_text, read_texts

from folkmoot.ingestion.readers import read_bytes

LEDGER = [["Entry", "Paid out", "Paid in"], ["Fuel", "212", ""], ["Ticket sales", "", "1,480"], ["Repairs", "95", ""]]


def test_sparse_table_keeps_cells_under_their_headers():
    document = read_bytes(
        build_pdf(draw_text(72, 730, "Amounts in thousands") + draw_rows(LEDGER, [72, 250, 350])), "pdf"
    )
    row = document.blocks[3]
    assert (row.kind, row.text, row.verbatim) == (
        "table_row",
        "Entry: Ticket sales; Paid in: 1,480",
        "Ticket sales | 1,480",
    )
    assert [tuple(cell) for cell in row.cells] == [("Entry", "Ticket sales"), ("Paid out", ""), ("Paid in", "1,480")]
    assert row.lead_in == "Amounts in thousands"


def test_table_drawn_column_by_column_is_read_by_rows():
    content = "".join(draw_rows([[row[index]] for row in LEDGER], [x]) for index, x in enumerate([72, 250, 350]))
    assert read_texts(build_pdf(content), "pdf")[1] == "Entry: Ticket sales; Paid in: 1,480"


def test_table_continues_on_the_next_page_under_its_header():
    pages = (
        draw_rows(LEDGER, [72, 250, 350], top=140),
        draw_rows([["Tolls", "14", ""], ["Grant", "", "600"]], [72, 250, 350]),
    )
    last = read_bytes(build_pdf(*pages), "pdf").blocks[-1]
    assert (last.text, last.page) == ("Entry: Grant; Paid in: 600", 2)


def test_group_header_spans_its_columns_and_currency_signs_join_their_amounts():
    content = draw_text(262, 716, "First half") + draw_text(420, 716, "Second half")
    content += draw_rows([["2030", "2031", "2030", "2031"]], [232, 312, 392, 472])
    rows = [["Sales", "$", "410", "455", "470", "520"], ["Costs", "", "300", "310", "320", "330"]]
    content += draw_rows(rows, [72, 200, 238, 318, 398, 478], top=684)
    expected = "Sales; First half 2030: $410; First half 2031: 455; Second half 2030: 470; Second half 2031: 520"
    assert read_texts(build_pdf(content), "pdf")[0] == expected


def test_tight_table_with_a_wrapped_cell_centred_on_its_row():
    content = draw_text(72, 740, "The store room was counted by two of the crew on the first of May.")
    content += draw_rows([["Item", "Description", "Stock"]], [72, 109, 210])
    content += draw_text(109, 680, "Braided line for") + draw_rows([["Rope", "", "14"]], [72, 109, 210], 673)
    content += draw_text(109, 666, "larger boats") + draw_rows([["Chain", "Steel", "3"]], [72, 109, 210], 646)
    assert read_texts(build_pdf(content), "pdf")[1:] == [
        "Item: Rope; Description: Braided line for larger boats; Stock: 14",
        "Item: Chain; Description: Steel; Stock: 3",
    ]


def test_two_columns_of_prose_are_not_a_table():
    left = [
        "The ferry leaves the north quay at dawn",
        "and calls at each of the outer islands in",
        "turn, unless the harbour master decides",
        "that the swell is too high for it to berth",
    ]
    right = [
        "safely at the smaller of the two piers and",
        "sends it back to the mainland, where the",
        "passengers are given a bed for the night",
        "and a ticket for the following morning.",
    ]
    content = draw_rows([[line] for line in left], [72]) + draw_rows([[line] for line in right], [320])
    assert read_texts(build_pdf(content), "pdf") == [" ".join(left + right)]


def test_sentence_crosses_a_page_without_running_header_or_page_number():
    bodies = [
        "Members who have paid in full for three years may",
        "borrow the van for a weekend. Fuel is extra.",
        "Keys are at the desk.",
    ]
    pages = [
        draw_text(72, 760, "Harbour Club rules") + draw_text(72, 600, body) + draw_text(280, 30, f"Page {number} of 3")
        for number, body in enumerate(bodies, 1)
    ]
    blocks = read_bytes(build_pdf(*pages), "pdf").blocks
    assert [(block.page, block.text) for block in blocks] == [
        (1, "Members who have paid in full for three years may borrow the van for a weekend."),
        (2, "Fuel is extra."),
        (3, "Keys are at the desk."),
    ]
    second = blocks[0].regions[1]
    assert (second.page, blocks[0].text[second.start : second.end]) == (2, "borrow the van for a weekend.")
    assert (second.left, second.bottom) == pytest.approx((72 / 612, 194 / 792), abs=0.005)


def test_region_follows_the_rotation_of_the_page():
    (region,) = (
        read_bytes(build_pdf(draw_text(72, 700, "The gate opens at nine."), page_entries="/Rotate 90"), "pdf")
        .blocks[0]
        .regions
    )
    assert (region.left, region.top) == pytest.approx((698 / 792, 72 / 612), abs=0.005)


def test_text_drawn_sideways_on_a_rotated_page_is_read_as_a_table():
    content = f"0 1 -1 0 792 0 cm {draw_rows(LEDGER, [72, 250, 350])}"
    assert read_texts(build_pdf(content, page_entries="/Rotate 90"), "pdf")[1] == "Entry: Ticket sales; Paid in: 1,480"


def test_headings_and_list_items_keep_their_structure():
    content = draw_text(72, 720, "Mooring", 20) + draw_text(72, 690, "Winter", font="Bold")
    content += draw_rows(
        [["Before the first frost, every owner must:"], ["(a) drain the engine;"], ["(b) remove the sails."]], [72], 670
    )
    item = read_bytes(build_pdf(content), "pdf").blocks[-1]
    assert (item.heading, item.kind, item.number) == ("Mooring > Winter", "list_item", "(b)")
    assert item.lead_in == "Before the first frost, every owner must:"


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [("Vance-", "Ibarra", "Vance-Ibarra"), ("refur-", "bished", "refurbished"), ("self-", "funded", "self-funded")],
)
def test_hyphen_at_a_line_end_stays_only_in_a_compound(start, end, expected):
    content = draw_rows([[f"The committee met last week in the old and much {start}"], [f"{end} hall."]], [72])
    assert f" {expected} hall." in read_texts(build_pdf(content), "pdf")[0]


@pytest.mark.parametrize(
    ("mark", "after", "expected"),
    [("7", " a day", "$18^7 a day"), ("12", ".", "$18^12."), ("(a)", ", net", "$18^(a), net")],
)
def test_superscript_does_not_join_the_number(mark, after, expected):
    content = f"BT /Regular 11 Tf 72 700 Td (It costs $18) Tj /Regular 7 Tf 4 Ts ({mark}) Tj /Regular 11 Tf 0 Ts ({after}) Tj ET"
    assert read_texts(build_pdf(content), "pdf") == [f"It costs {expected}"]


@pytest.mark.parametrize(
    ("graphics", "expected"),
    [
        ("72 703 12.2 0.6 re f", "21 days remain."),
        ("72 698 12.2 0.6 re f", "1421 days remain."),
        ("72 703 12.2 0.6 re f 1 g 60 690 200 30 re f 0 g", "1421 days remain."),
    ],
    ids=["struck", "underlined", "painted over"],
)
def test_only_visibly_struck_text_is_left_out(graphics, expected):
    assert read_texts(build_pdf(f"{graphics} {draw_text(72, 700, '1421 days remain.')}"), "pdf") == [expected]


def test_form_values_checkboxes_and_comments_are_read():
    annotations = [
        "<</Subtype/Widget/FT/Tx/T(f1)/V(Berth 12)/Rect[200 696 400 712]>>",
        "<</Subtype/Widget/FT/Btn/T(f2)/V/Off/AS/Off/Rect[72 658 84 670]>>",
        "<</Subtype/Widget/FT/Btn/T(f3)/V/Yes/AS/Yes/Rect[72 638 84 650]>>",
        "<</Subtype/Text/T(Ines)/Contents(Check the date.)/Rect[500 700 520 720]>>",
    ]
    content = (
        draw_text(72, 700, "Location")
        + draw_text(90, 660, "The hull is sound.")
        + draw_text(90, 640, "The mast is new.")
    )
    assert read_texts(build_pdf(content, annotations=annotations), "pdf") == [
        "Location: Berth 12",
        "[not checked] The hull is sound.",
        "[checked] The mast is new.",
        "Comment by Ines: Check the date.",
    ]


def test_right_to_left_text_is_in_reading_order():
    letters = dict(zip("abcdefgh", "מחירשקלם", strict=True))
    assert read_texts(build_pdf(draw_text(300, 700, "hcgfe 250 dcba"), to_unicode=letters), "pdf") == ["מחיר 250 שקלים"]
