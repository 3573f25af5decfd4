"""Excel 97-2003 workbooks."""

import io
from itertools import pairwise
from typing import Any

import xlrd
from xlrd.biffh import XLRDError

from ...state.documents import DocumentParseError
from .builder import DocumentBuilder
from .delimited import read_delimited
from .html import read_html
from .inline import mark_subscript, mark_superscript
from .number_formats import BUILTIN_FORMATS, format_number
from .sheet import CellComment, CellRange, Sheet
from .xlsx import read_xlsx


def read_xls(data: bytes, builder: DocumentBuilder) -> None:
    # Many programs export XLSX, HTML or tab-separated text under this extension.
    if data.startswith(b"PK"):
        return read_xlsx(data, builder)
    if b"\0" not in data[:1000] and b"<?xml" not in data[:10]:
        return (read_html if b"<table" in data[:100_000].lower() else read_delimited)(data, builder)
    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except XLRDError as error:
        if "encrypted" in str(error):
            raise DocumentParseError("password_protected", "it is password-protected") from error
        raise
    for source in book.sheets():
        if source.visibility:
            builder.hidden_counts["sheets"] += 1
        else:
            _read_sheet(book, source, builder).add_to_document(builder)
    return None


def _read_sheet(book: Any, source: Any, builder: DocumentBuilder) -> Sheet:
    sheet = Sheet(source.name)
    sheet.merged_ranges = [
        CellRange(top, left, bottom - 1, right - 1) for top, bottom, left, right in source.merged_cells
    ]
    sheet.hidden_rows = {row for row, info in source.rowinfo_map.items() if info.hidden}
    sheet.hidden_columns = [range(column, column + 1) for column, info in source.colinfo_map.items() if info.hidden]
    sheet.comments = [
        CellComment(note.rowx, note.colx, note.text, note.author) for note in source.cell_note_map.values()
    ]
    for row in range(source.nrows):
        for column, cell in enumerate(source.row(row)):
            if cell.value == "":
                continue
            style = book.xf_list[cell.xf_index]
            text, parts = _format_cell(book, cell, style.format_key), []
            runs = [(0, style.font_index), *source.rich_text_runlist_map.get((row, column), ()), (len(text), 0)]
            for (start, font_index), (end, _) in pairwise(runs):
                font, part = book.font_list[font_index], text if len(runs) == 2 else text[start:end]
                if font.struck_out:
                    builder.hidden_counts["struck text"] += bool(part)
                else:
                    parts.append(
                        part if not font.escapement else (mark_superscript, mark_subscript)[font.escapement > 1](part)
                    )
            sheet.set_cell(
                row,
                column,
                parts[0] if len(parts) == 1 else "".join(parts),
                book.font_list[style.font_index].weight > 500,
            )
    return sheet


def _format_cell(book: Any, cell: Any, format_id: int) -> str:
    if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
        stored = book.format_map[format_id].format_str if format_id in book.format_map else None
        return format_number(cell.value, BUILTIN_FORMATS.get(format_id) or stored or "General", bool(book.datemode))
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return "TRUE" if cell.value else "FALSE"
    return xlrd.error_text_from_code.get(cell.value, "#N/A") if cell.ctype == xlrd.XL_CELL_ERROR else cell.value
