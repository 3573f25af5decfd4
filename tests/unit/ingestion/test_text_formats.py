import json
import time
from email.message import EmailMessage

import pytest
from sample_files import build_pdf, draw_text, read_texts

from folkmoot.ingestion.readers import read_bytes

PRIVATE_KEY = "-----BEGIN PRIVATE KEY-----\n" + "Qk9HVVM0" * 8 + "\n-----END PRIVATE KEY-----\n"


def build_message(body, **attachments):
    message = EmailMessage()
    message["Subject"] = "Café hours"
    message.set_content(body, cte="base64")
    for name, content in attachments.items():
        message.add_attachment(content, "application", "octet-stream", filename=name.replace("_dot_", "."))
    return message


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<p>The <img src=a>fee is <ix:nonfraction>4<wbr>0</ix:nonfraction> euros.", ["The fee is 40 euros."]),
        ("<a><div>Tern</div><font><p>40</p><p>55</p></font></a>", ["Tern", "40", "55"]),
        (
            "<button aria-controls=a>Can I swim?</button><p id=a hidden>Yes.</p><button>Menu</button>",
            ["Can I swim?", "Yes."],
        ),
        ("<style>.old{text-decoration:line-through}</style><p><del>9</del><b class=old>14</b>21 days", ["21 days"]),
        ("<p>$18<sup>2</sup> on the 3<sup>rd</sup>, CO<sub>2</sub>", ["$18^2 on the 3rd, CO2"]),
        (
            "<p><input type=checkbox>Insured<p><input type=checkbox checked>Paid",
            ["[not checked] Insured", "[checked] Paid"],
        ),
        ("<ol start=4 type=i><li><p>Moor.<li>Pay.</ol>", ["iv. Moor.", "v. Pay."]),
        ("<table><tr><th>Fee<td>Waived<tr><th>Pier<td>East</table>", ["Fee: Waived", "Pier: East"]),
        (
            "<table><tr><td><td colspan=3>2030<td colspan=3>2031<tr><td>Loss<td>$<td>(41<td>)<td>$<td>52<td>"
            "<tr><td>Tax<td colspan=2>7<td><td colspan=2>9<td></table>",
            ["Loss; 2030: $(41); 2031: $52", "Tax; 2030: 7; 2031: 9"],
        ),
        (
            "<table><tr><th rowspan=2>Boat<th colspan=2>May<tr><th>In<th>Out<tr><td>Tern<td>4<td>5</table>",
            ["Boat: Tern; May In: 4; May Out: 5"],
        ),
    ],
)
def test_html_reads_as_it_is_displayed(source, expected):
    assert read_texts(source, "html") == expected


@pytest.mark.parametrize("item", ["<span>word</span> ", "<p>A line.</p>", "<i hidden>x</i>text "])
def test_html_time_is_linear(item):
    def measure_seconds(count):
        start_time = time.process_time()
        assert read_texts(f"<div>{item * count}</div>", "html")
        return time.process_time() - start_time

    assert measure_seconds(80_000) < 20 * measure_seconds(10_000) + 0.2


def test_markdown_keeps_lists_code_and_html_tables_as_structure():
    source = (
        "Before sailing:\n\n1. Check the ~~old~~ chart.\n2. [ ] Refuel.\n\nThen run:\n\n```\nsail ~~now~~\n\n  --fast\n```\n\n"
        "<table>\n<tr><th>Boat</th><th>Fee</th></tr>\n\n<tr><td>Tern</td><td>40</td></tr>\n</table>\n\nDone."
    )
    blocks = read_bytes(source.encode(), "md").blocks
    assert [
        (block.kind, block.text, block.lead_in) for block in blocks if block.kind not in ("paragraph", "table")
    ] == [
        ("list_item", "1. Check the chart.", "Before sailing:"),
        ("list_item", "2. [not checked] Refuel.", "Before sailing:"),
        ("code", "sail ~~now~~\n\n  --fast", "Then run:"),
        ("table_row", "Boat: Tern; Fee: 40", ""),
    ]
    assert blocks[-1].text == "Done."


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("2030-05-01,Tern,40\n2030-05-02,Skua,55\n", ["2030-05-01; Tern; 40", "2030-05-02; Skua; 55"]),
        ("Vessel,Marigold\nOwner,Ines\nFee,40 euros\n", ["Vessel: Marigold", "Owner: Ines", "Fee: 40 euros"]),
        ("```csv\nBoat,Fee\n,$\nTern,40\n```\n", ["Boat: Tern; Fee $: 40"]),
        (",2030,2031\nFees,40,55\n", ["Fees; 2030: 40; 2031: 55"]),
        ("Boat,Fee\nTern,40\n\nSkua,55\n", ["Boat: Tern; Fee: 40", "Boat: Skua; Fee: 55"]),
        ("Boat,Fee\nTern,40\n\nCrew,Hours\nInes,7\n", ["Boat: Tern; Fee: 40", "Crew: Ines; Hours: 7"]),
        (
            "Boat,May,,June,\n,In,Out,In,Out\nTern,1,2,3,4\n",
            ["Boat: Tern; May In: 1; May Out: 2; June In: 3; June Out: 4"],
        ),
    ],
)
def test_csv_header_is_found_from_the_types_of_its_cells(source, expected):
    assert read_texts(source, "csv") == expected


@pytest.mark.parametrize(
    ("extension", "source", "expected"),
    [
        (
            "json",
            r'{"port": "Troms\u00f8 \ud83d\udea2", "path": "a\\u0041"}',
            ['{"port": "Tromsø 🚢", "path": "a\\u0041"}'],
        ),
        ("xml", "<a>Troms&#248; &amp; <![CDATA[R&amp;D]]><!-- old --></a>", ["<a>Tromsø & R&amp;D</a>"]),
        ("tex", 'Up 4\\% in K\\"oln. % was 9\n% Down.\n\\sout{Flat.}', ["Up 4% in Köln."]),
        ("rtf", "{\\rtf1 Café 🚢 open}", ["Café 🚢 open"]),
        ("txt", "☐ Insured\n☒ Paid", ["[not checked] Insured", "[checked] Paid"]),
        (
            "vtt",
            "WEBVTT\n\nNOTE draft\n\n00:01.000 --> 00:02.000\n<v Ines>We sail\n\n00:02.000 --> 00:03.000\n<i>at noon.</i>\n\n"
            "00:03.000 --> 00:04.000\n<v Omar>Agreed.",
            ["Ines: We sail at noon.", "Omar: Agreed."],
        ),
        (
            "srt",
            "1\n00:00:01,000 --> 00:00:02,000\nThe fee is\n\n2\n00:00:02,000 --> 00:00:03,000\n40 euros.",
            ["The fee is 40 euros."],
        ),
    ],
)
def test_escapes_and_markup_are_decoded(extension, source, expected):
    assert read_texts(source, extension) == expected


def test_notebook_gives_text_code_and_output_without_images():
    outputs = [{"text": ["mean 4", ".2"]}, {"data": {"image/png": "AAAA"}}]
    cells = [
        {"cell_type": "markdown", "source": ["# Tides\n", "Measured daily."]},
        {"cell_type": "code", "source": "plot()", "outputs": outputs},
    ]
    assert read_texts(json.dumps({"cells": cells}), "ipynb") == ["Measured daily.", "plot()", "mean 4.2"]


def test_mail_is_decoded_with_its_attachments_and_names_those_it_cannot_read():
    message = build_message(
        "Opens at 9.", quote_dot_pdf=build_pdf(draw_text(72, 700, "The crane costs 75 euros.")), plan_dot_dwg=b"\0"
    )
    document = read_bytes(message.as_bytes(), "eml")
    assert [(block.heading, block.text) for block in document.blocks] == [
        ("Café hours", "Opens at 9."),
        ("Café hours > Attachment quote.pdf", "The crane costs 75 euros."),
    ]
    assert [(problem.code, "plan.dwg" in problem.message) for problem in document.problems] == [("unsupported", True)]


@pytest.mark.parametrize(
    ("name", "content"),
    [("id_rsa", "bogus"), ("notes.txt", PRIVATE_KEY), ("app.yaml", "password: b0gus-value"), (".env", "A=b")],
)
def test_attached_credentials_stay_out_of_the_text(name, content):
    document = read_bytes(build_message("See attached.", **{name: content.encode()}).as_bytes(), "eml")
    assert [block.text for block in document.blocks] == ["See attached."]
    assert name in document.problems[0].message


def test_attachments_nest_only_to_the_limit():
    data = build_message("Innermost.").as_bytes()
    for _ in range(6):
        data = build_message("Forwarded.", inner_dot_eml=data).as_bytes()
    assert [problem.code for problem in read_bytes(data, "eml").problems] == ["too_large"]


def test_mailbox_keeps_each_message_under_its_subject():
    separator = "From a@example.org Tue Jan  1 09:00:00 2030\n"
    source = f"{separator}Subject: Keys\n\n>From Monday, ask Ines.\n\n{separator}Subject: Fuel\n\nIt is ordered.\n"
    blocks = read_bytes(source.encode(), "mbox").blocks
    assert [(block.heading, block.text) for block in blocks] == [
        ("Keys", "From Monday, ask Ines."),
        ("Fuel", "It is ordered."),
    ]
