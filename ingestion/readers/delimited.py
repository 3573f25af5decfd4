"""CSV and TSV files."""

import csv
import io
from collections import Counter

from ...state import limits
from ...state.documents import DocumentParseError
from .builder import DocumentBuilder
from .grid import Row
from .text import decode_text


def read_delimited(data: bytes, builder: DocumentBuilder) -> None:
    lines = io.StringIO(decode_text(data)).readlines()
    if lines and lines[0].startswith("```"):
        lines = [line for line in lines if not line.startswith("```")]
    if lines and lines[0].lower().startswith("sep="):
        delimiter = lines.pop(0)[4]
    else:
        delimiter = max("\t;|,", key=lambda candidate: _score_delimiter(lines[:200], candidate))
    csv.field_size_limit(limits.EXTRACTED_CHARS)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows, start = list[Row](), 0
    for cells in reader:
        rows.append(Row(cells, line="".join(lines[start : reader.line_num]).strip()))
        start = reader.line_num
    if rows and "\n" in rows[-1].line and rows[-1].line.count('"') % 2:
        raise DocumentParseError("corrupt", f"a quotation mark in row {len(rows)} is never closed")
    builder.add_sheet(rows, expects_header=True)


def _score_delimiter(lines: list[str], delimiter: str) -> tuple[int, int]:
    # csv.Sniffer gives up on a title above the header, and takes decimal commas for delimiters.
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=delimiter) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
