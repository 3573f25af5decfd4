"""A sparse worksheet, which XLSX, XLS and ODS readers fill. Its cost depends on the filled cells, not on their distance."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple

from .builder import DocumentBuilder
from .grid import Row, check_cell_count, repeat_merged_cell


class CellRange(NamedTuple):
    """Inclusive, from 0."""

    top: int
    left: int
    bottom: int
    right: int


class CellComment(NamedTuple):
    row: int
    column: int
    text: str
    author: str


@dataclass
class Sheet:
    name: str
    cells: dict[int, dict[int, str]] = field(default_factory=dict)
    """By row and column index."""
    bold_cells: set[tuple[int, int]] = field(default_factory=set)
    merged_ranges: list[CellRange] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: list[range] = field(default_factory=list)
    comments: list[CellComment] = field(default_factory=list)

    def set_cell(self, row: int, column: int, text: str, is_bold: bool = False) -> None:
        if text.strip():
            self.cells.setdefault(row, {})[column] = text
            if is_bold:
                self.bold_cells.add((row, column))

    def add_to_document(self, builder: DocumentBuilder) -> None:
        if not self.cells and not self.comments:
            return
        builder.add_heading(1, self.name)
        builder.document.title = ""
        builder.add_sheet(self._build_rows(builder))
        for row, column, text, author in self.comments:
            cells = self.cells.get(row, {}) if row not in self.hidden_rows else {}
            anchor = dict.fromkeys([next(iter(cells.values()), ""), cells.get(column, "")])
            builder.add_comment(text, author, ": ".join(filter(None, anchor)))

    def _list_visible_columns(self, builder: DocumentBuilder) -> tuple[list[int], dict[int, int]]:
        """The filled, visible columns and the position of each. A run of empty columns takes one position."""
        filled = sorted({column for cells in self.cells.values() for column in cells})
        columns, positions, position = list[int](), dict[int, int](), -1
        ranges, hidden_end = sorted(self.hidden_columns, key=lambda hidden: -hidden.start), 0
        for index, column in enumerate(filled):
            while ranges and ranges[-1].start <= column:
                hidden_end = max(hidden_end, ranges.pop().stop)
            position += bool(index) and column - filled[index - 1] > 1
            if column < hidden_end:
                builder.hidden_counts["columns"] += 1
            else:
                columns.append(column)
                positions[column] = position = position + 1
        return columns, positions

    def _build_rows(self, builder: DocumentBuilder) -> list[Row]:
        columns, positions = self._list_visible_columns(builder)
        row_indexes = sorted(self.cells)
        check_cell_count(len(row_indexes) * len(columns))
        spans: dict[int, set[int]] = {}
        merged_count = 0
        for top, left, bottom, right in self.merged_ranges:
            covered_columns = columns[bisect_left(columns, left) : bisect_right(columns, right)]
            covered_rows = row_indexes[bisect_left(row_indexes, top) : bisect_right(row_indexes, bottom)]
            check_cell_count(merged_count := merged_count + len(covered_rows) * (len(covered_columns) + 1))
            if (text := self.cells.get(top, {}).get(left)) and covered_columns:
                for row in covered_rows:
                    for column in covered_columns[1:]:
                        self.cells[row].pop(column, None)
                        spans.setdefault(row, set()).add(positions[column])
                    first = covered_columns[0]
                    self.cells[row][first] = text if row == top else repeat_merged_cell(text, positions[first])
        rows: list[Row] = []
        for index, row_index in enumerate(row_indexes):
            rows += [Row([]) for _ in range(min(row_index - row_indexes[index - 1] - 1, 2) if index else 0)]
            filled = sorted(column for column in self.cells[row_index] if column in positions)
            row = Row([""] * (positions[columns[-1]] + 1 if columns else 0), frozenset(spans.get(row_index, ())))
            for column in filled:
                row.cells[positions[column]] = self.cells[row_index][column]
            row.apply_emphasis([(row_index, column) in self.bold_cells for column in filled])
            row.is_hidden = row_index in self.hidden_rows
            rows.append(row)
        return rows
