"""A table with a type for each column, and the SQL that selects its rows."""

import re
import sqlite3
import unicodedata
from collections.abc import Sequence
from contextlib import closing
from decimal import Decimal
from functools import cache, cached_property
from typing import Any, NamedTuple

from ...nlp.dates import extract_periods, parse_date_column
from ...nlp.numbers import NumberColumn, classify_row_label, parse_leading_number, parse_number_column
from ...nlp.ranges import parse_range
from ...state.documents import Table
from ...state.tables import Condition

_MIN_TYPED_SHARE = 0.6


class Column(NamedTuple):
    index_: int
    name: str
    keys: dict[str, float | str]
    """By cell: the number or ISO date that orders it. Empty for a column of text."""
    is_date: bool = False
    numbers: NumberColumn | None = None
    """Set if every cell is a number in one unit."""


def normalize_cell(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).rstrip(".")


class TypedTable:
    def __init__(self, table: Table) -> None:
        self.table = table
        names = [" ".join(name.split()) or f"column {number}" for number, name in enumerate(table.header, 1)]
        self.names = [name + f" ({i + 1})" * (names.index(name) != i) for i, name in enumerate(names)]
        """Unique and not empty."""
        self.get_column = cache(self._parse_column)

    @cached_property
    def record_indexes(self) -> list[int]:
        """The rows other than totals, subtotals and means."""
        labels = {cell for row in self.table.rows for cell in row[:3]}
        summaries = {label for label in labels if classify_row_label(label) != "data"}
        return [index for index, row in enumerate(self.table.rows) if summaries.isdisjoint(row[:3])]

    def list_cells(self, name: str) -> list[str]:
        index, rows = self.names.index(name), self.table.rows
        return [rows[row_index][index] for row_index in self.record_indexes]

    def select_rows(self, conditions: Sequence[Condition], matches_any: bool = False) -> list[int]:
        return [index for (index,) in self.execute_sql("SELECT id FROM selected", [], conditions, matches_any)]

    def execute_sql(
        self, sql: str, names: Sequence[str], conditions: Sequence[Condition], matches_any: bool = False
    ) -> list[Any]:
        """Runs `sql` on the view `selected`, which has `id`, and `text{n}` and `key{n}` for each of `names`.

        Cells and values reach SQLite only as parameters."""
        names = [*names, *dict.fromkeys(condition.column for condition in conditions)]
        columns, rows = [self.get_column(name) for name in names], self.table.rows
        clauses: dict[object, list[str]] = {}
        parameters: dict[str, object] = {}
        for number, condition in enumerate(conditions):
            position = names.index(condition.column)
            clause, values = _build_clause(condition, columns[position], position, f"value{number}")
            is_alternative = condition.operator in ("=", "contains")
            clauses.setdefault(None if matches_any else condition.column if is_alternative else number, []).append(
                clause
            )
            parameters |= values
        where = " AND ".join(f"({' OR '.join(group)})" for group in clauses.values()) or "1"
        fields = "".join(f", text{n}, key{n}" for n in range(len(columns)))
        normalize = cache(normalize_cell)
        records = (
            (i, *(v for c in columns for v in (normalize(rows[i][c.index_]), c.keys.get(rows[i][c.index_]))))
            for i in self.record_indexes
        )
        with closing(sqlite3.connect(":memory:")) as database:
            database.create_function("contains", 2, contains_phrase)
            database.create_function("covers", 2, _covers_value)
            database.execute(f"CREATE TABLE records (id INTEGER PRIMARY KEY{fields})")
            database.executemany(f"INSERT INTO records VALUES (?{', ?, ?' * len(columns)})", records)
            return database.execute(
                f"WITH selected AS (SELECT * FROM records WHERE {where}) {sql}", parameters
            ).fetchall()

    def _parse_column(self, name: str) -> Column:
        index, cells = self.names.index(name), [cell for cell in dict.fromkeys(self.list_cells(name)) if cell]
        if numbers := parse_number_column(cells):
            return Column(index, name, {cell: float(value) for cell, value in numbers.values.items()}, numbers=numbers)
        min_count = max(_MIN_TYPED_SHARE * len(cells), 1)
        if len(dates := parse_date_column(cells)) >= min_count:
            return Column(index, name, {cell: date.start for cell, date in dates.items()}, is_date=True)
        leading = {cell: float(value) for cell in cells if (value := parse_leading_number(cell)) is not None}
        return Column(index, name, {**leading} if len(leading) >= min_count else {})


def contains_phrase(text: str, phrase: str) -> bool:
    return phrase in text and bool(re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text))


def _covers_value(cell: str, value: str) -> bool:
    value_range = parse_range(cell)
    return bool(value_range and value_range.covers(Decimal(value)))


def _build_clause(condition: Condition, column: Column, position: int, parameter: str) -> tuple[str, dict[str, object]]:
    operator, text, key, value = condition.operator, f"text{position}", f"key{position}", condition.value
    number = parse_leading_number(value)
    if operator in ("contains", "lacks"):
        return f"{'NOT ' * (operator == 'lacks')}contains({text}, :{parameter})", {parameter: normalize_cell(value)}
    if operator == "covers":
        return f"covers({text}, :{parameter})", {parameter: str(number)}
    if column.is_date and (periods := extract_periods(value)):
        start, end = periods[0].start, periods[0].end
        if not periods[0].year:
            key, start, end = f"substr({key}, 6)", start[5:], end[5:]
        if operator in ("=", "!="):
            clause = f"{key} {'NOT ' * (operator == '!=')}BETWEEN :{parameter} AND :{parameter}_end"
            return clause, {parameter: start, f"{parameter}_end": end}
        return f"{key} {operator} :{parameter}", {parameter: start if operator in ("<", ">=") else end}
    if number is not None and column.keys and (operator not in ("=", "!=") or column.numbers):
        return f"{key} {operator} :{parameter}", {parameter: float(number)}
    return f"{text} {operator} :{parameter}", {parameter: normalize_cell(value)}
