"""An extraction's grid as CSV or XLSX. Every cell stays text."""

import csv
import io

import xlsxwriter

from ..ingestion.output_marker import build_marker, read_package_content
from ..state.results import ExtractedRow
from .markdown import shorten_path

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "＝", "＋", "－", "＠")
_MAX_CELL_CHARS, _COLUMN_WIDTH = 32_000, 40


def render_csv(rows: list[ExtractedRow], roots: list[str]) -> bytes:
    """The header of an empty last column is the output marker. The byte order mark is for Excel."""
    output, (header, *records) = io.StringIO(), _list_records(rows, roots)
    writer = csv.writer(output, quoting=csv.QUOTE_ALL)
    for record in [[*header, ""], *([*record, ""] for record in records)]:
        writer.writerow("'" * text.lstrip(" ").startswith(_FORMULA_STARTS) + text for text in record)
    data = output.getvalue().encode("utf-8-sig")
    return data.replace(b'""\r\n', f'"{build_marker(data)}"\r\n'.encode(), 1)


def render_xlsx(rows: list[ExtractedRow], roots: list[str]) -> bytes:
    records = _list_records(rows, roots)
    return _write_workbook(records, build_marker(read_package_content(_write_workbook(records, ""))))


def _write_workbook(records: list[list[str]], marker: str) -> bytes:
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as workbook:
        workbook.set_properties({"comments": marker})
        sheet, styles = workbook.add_worksheet(), {"num_format": "@", "text_wrap": True, "valign": "top"}
        formats = workbook.add_format(styles), workbook.add_format(styles | {"bold": True})
        sheet.set_column(0, len(records[0]) - 1, _COLUMN_WIDTH)
        sheet.freeze_panes(1, 1)
        for row_index, record in enumerate(records):
            for column_index, text in enumerate(record):
                sheet.write_string(row_index, column_index, text[:_MAX_CELL_CHARS], formats[not row_index])
    return output.getvalue()


def _list_records(rows: list[ExtractedRow], roots: list[str]) -> list[list[str]]:
    records = [["source", *(name + suffix for name in rows[0].cells for suffix in ("", " status", " quote"))]]
    for row in rows:
        records.append([shorten_path(row.source, roots)])
        for cell in row.cells.values():
            citations = [citation for claim in cell.claims for citation in claim.citations]
            quotes = dict.fromkeys(f"{c.quote} (p. {c.page})" if c.page else c.quote for c in citations)
            records[-1] += [cell.text, ": ".join(filter(None, [cell.status, cell.stop_reason])), "\n".join(quotes)]
    return records
