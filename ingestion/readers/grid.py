"""Finds the tables in a grid of cells, and the title and header rows of each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Literal, NamedTuple, Self

from ...state import limits
from ...state.documents import DocumentParseError, Region

CellType = Literal["empty", "year", "date", "number", "text"]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = re.compile(
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?(?:[ T][\d:.]+Z?)?|\d\d?[-/.]\d\d?[-/.]\d{{2,4}}(?: [\d:]+)?|\d{{4}}-(?:0\d|1[0-2])"
    rf"|(?:\d\d?[ -])?{_MONTH}[ -](?:\d\d?,? )?\d{{2,4}}",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?:19|20)\d\d(?:[/–-](?:20)?\d\d)?(?: ?\^?\(\w\)|\^\w|\*)?")
_NUMBER = re.compile(r"(?:[A-Z]{1,2}\$|[A-Z]{3} )?\W{0,4}\d[\d.,' ]{0,30}(?:[eE][-+]?\d+)?\W{0,3}(?:\^\S{1,6})?")
_PLACEHOLDER = re.compile(r"(?:(?:\$ ?)?[-–—?]{1,3} ?%?)?|n/?a|n/?m|tb[cd]|none|null|nil", re.IGNORECASE)
_COLUMN_NOUNS = frozenset(
    """value values description details detail definition meaning answer amount cost price name notes note result
    status type role purpose action example count total quantity date comment comments address title default""".split()
)
_SAMPLE_ROWS, _MAX_HEADER_ROWS = 30, 4


class FormattedNumber(str):
    """A number as a spreadsheet displays it. `exact` is unrounded, for calculations."""

    exact: str


@dataclass(slots=True)
class Row:
    cells: list[str]
    spans: frozenset[int] = frozenset()
    """Indexes of the empty cells that are merged with the cell on their left."""
    line: str = ""
    """The row as a text file spells it."""
    is_header: bool = False
    """The format or the row's style declares it a header."""
    has_label: bool = False
    """The first cell is declared or styled as the row's header, and the other cells are not."""
    is_hidden: bool = False
    region: Region | None = None

    @classmethod
    def from_merged_cells(cls, cells: Sequence[str | None]) -> Self:
        """None in `cells` continues the cell on its left."""
        return cls([cell or "" for cell in cells], frozenset(index for index, cell in enumerate(cells) if cell is None))

    def apply_emphasis(self, bold_flags: Sequence[bool]) -> None:
        """Infers `is_header` and `has_label` from `bold_flags`, one for each filled cell."""
        self.is_header = bool(bold_flags) and all(bold_flags) and "number" not in map(classify_cell, self.cells)
        self.has_label = list(bold_flags) == [True, False]

    def count_filled(self) -> int:
        return len(self.cells) - self.cells.count("")


class TableLayout(NamedTuple):
    titles: list[Row]
    header_rows: list[Row]
    header: list[str]
    """One name for each column, or no names if the table has no header."""
    body: list[Row]


def check_cell_count(cell_count: int) -> None:
    if cell_count > limits.TABLE_CELLS:
        raise DocumentParseError("too_large", f"a table in it has more than {limits.TABLE_CELLS:,} cells")


@lru_cache(maxsize=4096)
def classify_cell(text: str) -> CellType:
    if len(text) > 40:
        return "text"
    if _PLACEHOLDER.fullmatch(text):
        return "empty"
    if _YEAR.fullmatch(text):
        return "year"
    return "date" if _DATE.fullmatch(text) else "number" if _NUMBER.fullmatch(text) else "text"


def repeat_merged_cell(text: str, column_index: int) -> str:
    """The text for the later rows of a vertically merged cell. An amount is marked, so that no total adds it twice."""
    return f"{text} (merged with the row above)" if column_index and classify_cell(text.strip()) == "number" else text


def split_tables(rows: list[Row]) -> Iterator[list[Row]]:
    """Yields the tables of a sheet, whether stacked or side by side, without empty rows and columns."""
    for band in _split_stacked(rows):
        parts = _split_adjacent(band)
        for part in parts:
            yield from map(drop_empty_cells, _split_stacked(part) if len(parts) > 1 else [part])


def drop_empty_cells(rows: list[Row]) -> list[Row]:
    """Removes the empty rows and columns, and pads the remaining `rows` to one width."""
    rows = [row for row in rows if any(row.cells)]
    columns = _list_filled_columns(rows)
    check_cell_count(len(rows) * len(columns))
    if columns and columns[-1] == len(columns) - 1 and all(len(row.cells) == len(columns) for row in rows):
        return rows
    return [_select_columns(row, columns) for row in rows]


def _list_filled_columns(rows: Sequence[Row]) -> list[int]:
    return sorted({index for row in rows for index, cell in enumerate(row.cells) if cell})


def _select_columns(row: Row, columns: Sequence[int]) -> Row:
    cells = [row.cells[index] if index < len(row.cells) else "" for index in columns]
    spans = frozenset(position for position, index in enumerate(columns) if index in row.spans)
    return replace(row, cells=cells, spans=spans)


def _split_stacked(rows: list[Row]) -> list[list[Row]]:
    tables: list[list[Row]] = [[]]
    header: Row | None = None
    data_rows: list[Row] = []
    blank_count = 0
    for index, row in enumerate(rows):
        if not (filled_count := row.count_filled()):
            blank_count += 1
            tables[-1].append(row)
            continue
        if header and data_rows and (blank_count or filled_count == 1):
            following = [other for other in rows[index : index + 8] if any(other.cells)]
            if _starts_table(following, header, data_rows[-5:], blank_count):
                tables.append([])
                header, data_rows = None, []
        if filled_count > 1 and header:
            data_rows.append(row)
        elif filled_count > 1:
            header = row
        tables[-1].append(row)
        blank_count = 0
    return tables


def _starts_table(following: list[Row], header: Row, data_rows: list[Row], blank_count: int) -> bool:
    """Whether `following` opens with a new header, after optional titles, instead of continuing `data_rows`."""
    start = next((index for index, row in enumerate(following[:3]) if row.count_filled() > 1), None)
    if start is None:
        # Notes under a table are not among its rows.
        return bool(blank_count) and all(row.count_filled() == 1 for row in following) and header.count_filled() > 1
    first, rest = following[start], following[start + 1 :]
    if first.cells == header.cells:
        return start > 0
    types = set(map(classify_cell, first.cells))
    if not blank_count or not rest or "number" in types:
        return False
    if first.is_header or _count_type_changes(first, data_rows) or _count_type_changes(first, rest[:2]):
        return True
    is_reshaped = _list_filled_columns(following[start : start + 3]) != _list_filled_columns([header, *data_rows])
    return "date" not in types and (start > 0 or blank_count > 1) and is_reshaped


def _split_adjacent(rows: list[Row]) -> list[list[Row]]:
    """An empty column separates two tables if each side is at least 2 columns wide and has its own labels."""
    columns = _list_filled_columns(rows)
    runs = [[column for _, column in run] for _, run in groupby(enumerate(columns), lambda pair: pair[1] - pair[0])]
    groups = runs[:1]
    for run in runs[1:]:
        labels = [row.cells[run[0]] for row in rows[:_SAMPLE_ROWS] if run[0] < len(row.cells) and row.cells[run[0]]]
        if len(run) > 1 and len(groups[-1]) > 1 and "number" not in map(classify_cell, labels):
            groups.append(run)
        else:
            groups[-1] += run
    if len(groups) < 2:
        return [rows]
    return [[replace(_select_columns(row, group), line="") for row in rows] for group in groups]


def _get_column_type(rows: Sequence[Row], column_index: int) -> CellType:
    """The type that two thirds of the column's filled cells share, or else "text"."""
    cells = (row.cells[column_index] for row in rows[:_SAMPLE_ROWS] if column_index < len(row.cells))
    counts = Counter[CellType](map(classify_cell, cells))
    del counts["empty"]
    if counts["number"]:
        counts["number"] += counts.pop("year", 0)
    if not counts.total():
        return "empty"
    cell_type, count = counts.most_common(1)[0]
    return cell_type if 3 * count >= 2 * counts.total() else "text"


def _count_type_changes(row: Row, data_rows: Sequence[Row]) -> int:
    """The cells of `row` that look like the name of a column of numbers or dates in `data_rows`."""
    cell_types = list(map(classify_cell, row.cells))
    years = [cell for cell, cell_type in zip(row.cells, cell_types, strict=True) if cell_type == "year"]
    # One number between 1900 and 2099 may be an amount.
    names = ("text", "date", "year") if len(years) > 1 or not any(row.cells[:1]) else ("text", "date")
    return sum(
        cell_type in names and _get_column_type(data_rows, index) not in ("text", "empty", cell_type)
        for index, cell_type in enumerate(cell_types)
    )


def find_layout(rows: list[Row], expects_header: bool) -> TableLayout:
    """`rows` are of one width. With `expects_header`, as in a CSV file, a first row of words is presumed to be the header."""
    width = len(rows[0].cells)
    widest = max(row.count_filled() for row in rows)
    start = next(index for index, row in enumerate(rows) if _is_table_start(row, widest, width))
    titles, rows = rows[:start], rows[start:]
    header_count = _count_header_rows(rows, expects_header)
    header_rows, body = rows[:header_count], rows[header_count:]
    repeated = [row.cells for row in header_rows]
    body = [row for row in body if row.cells not in repeated]
    return TableLayout(titles, header_rows, _join_header(header_rows), body)


def _is_table_start(row: Row, widest: int, width: int) -> bool:
    """Titles and notes fill fewer cells than a header, or one cell that starts at the left edge."""
    filled_count = row.count_filled()
    if filled_count == widest:
        return True
    if filled_count == 1:
        return not row.cells[0] and (bool(row.spans) or row.is_header or width == 2)
    return filled_count + len(row.spans) >= widest / 2 or not row.cells[0] or row.is_header


def _count_header_rows(rows: list[Row], expects_header: bool) -> int:
    if len(rows) == 1:
        return int(all(classify_cell(cell) == "text" for cell in rows[0].cells) and len(rows[0].cells) > 2)
    if not _is_header(rows[0], rows[1:], expects_header):
        return 0
    count = 1
    while count < min(_MAX_HEADER_ROWS, len(rows) - 1) and _continues_header(
        rows[count - 1], rows[count], rows[count + 1 :]
    ):
        count += 1
    return count


def _is_header(first: Row, body: list[Row], expects_header: bool) -> bool:
    types = list(map(classify_cell, first.cells))
    if first.has_label or (len(types) > 1 and all(row.cells[0].endswith(":") for row in [first, *body[:3]])):
        return False
    if first.is_header or (not first.cells[0] and any(row.cells[0] for row in body[:3])):
        return True
    if len(types) == 2 and body[0].cells[0] and (not expects_header or _has_mixed_values(body)):
        return _is_two_column_header(first, body)
    if _count_type_changes(first, body):
        return True
    matches = [
        cell_type
        for index, cell_type in enumerate(types)
        if cell_type in ("number", "date", "year") and _get_column_type(body, index) == cell_type
    ]
    if not matches:
        return "text" in types or "year" in types
    # Sizes or months may head the columns of a matrix: 1, 2, 3.
    numbers = [int(cell) for cell in first.cells[1:] if cell.isdecimal() and len(cell) < 5]
    return len(numbers) == len(types) - 1 > 2 and all(right - left == 1 for left, right in pairwise(numbers))


def _has_mixed_values(body: list[Row]) -> bool:
    """Whether the second column of a short table mixes words with amounts or dates, as a list of properties does."""
    starts = [row.cells[1].lstrip("$€£ ")[:1].isdigit() for row in body if classify_cell(row.cells[1]) != "empty"]
    return len(body) <= 15 and 0 < sum(starts) < len(starts) and _get_column_type(body, 1) == "text"


def _is_two_column_header(first: Row, body: list[Row]) -> bool:
    """Distinguishes a header from the first pair of a label-value table."""
    value_type, column_type = classify_cell(first.cells[1]), _get_column_type(body, 1)
    if value_type == "number" or value_type == column_type != "text":
        return False
    if column_type != "text" or _get_column_type(body, 0) != "text":
        return True
    values = [row.cells[1] for row in body if row.cells[1]]
    # Codes such as K19 under a word without digits.
    if all(re.fullmatch(r"\S*[\d@]\S*", value) for value in values) and first.cells[1].replace(" ", "").isalpha():
        return len({re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "0", value)) for value in values}) == 1
    is_noun = first.cells[1].lower().rpartition(" ")[2] in _COLUMN_NOUNS
    return value_type == "text" and (is_noun or len(body) > 15 or 3 * len(set(values)) <= 2 * len(values))


def _continues_header(above: Row, row: Row, body: list[Row]) -> bool:
    if row.count_filled() == 1 and row.cells[0] and len(row.cells) > 1:
        return False
    if row.is_header:
        return True
    if "number" in map(classify_cell, row.cells):
        return False
    # Group names are merged, repeated or leave gaps, and a row of units leaves its first cell empty.
    has_groups = len(set(filter(None, above.cells[1:]))) < len(row.cells) - 1 or above.cells[0] == above.cells[-1]
    if not (has_groups or row.cells[0] in ("", above.cells[0])):
        return False
    if any(index and row.cells[index] for index in above.spans):
        return True
    return (len(body) > 1 or not row.cells[0]) and _count_type_changes(row, body) > 0


def _join_header(header_rows: list[Row]) -> list[str]:
    levels: list[list[str]] = []
    for row in header_rows:
        names, is_group_row = list(row.cells), row is not header_rows[-1]
        # A format without merged cells, such as CSV, writes a group's name above its first column only.
        lower = list(filter(None, header_rows[-1].cells))
        has_implied_spans = is_group_row and not row.spans and not row.region and len(set(lower)) < len(lower)
        for index in range(1, len(names)):
            if not names[index] and (index in row.spans or (has_implied_spans and index > 1)):
                names[index] = names[index - 1]
        levels.append(names)
    return [" ".join(dict.fromkeys(filter(None, column))) for column in zip(*levels, strict=True)]
