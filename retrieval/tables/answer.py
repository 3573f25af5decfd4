"""Turns a query's result into evidence, and says what could make it wrong."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from ...nlp.tokens import tokenize_text
from ...state.evidence import Passage
from ...state.tables import TableQuery
from .execution import execute_table_query
from .parser import TableQuestion
from .typed_table import TypedTable

MAX_TABLES = 20
_MAX_ANSWERS = 5
_ARITHMETIC_OPERATIONS = ("sum", "average", "difference", "highest", "lowest")
_RATE_WORDS = {"unit", "each", "per", "rate"}


class LocatedTable(NamedTuple):
    head: Passage
    """The table's header as a passage."""
    table: TypedTable

    @property
    def name(self) -> str:
        _, nested, nearest = self.head.heading.rpartition(" > ")
        return PurePath(self.head.source).name + (f" ({nearest})" if nested else "")


class TableAnswer(NamedTuple):
    passages: list[Passage]
    caveats: list[str]


def parse_table_question(question: str, tables: list[LocatedTable]) -> list[tuple[LocatedTable, TableQuestion]]:
    """Those of `tables` that leave the fewest words of `question` unaccounted for."""
    parsed = [(t, TableQuestion(question[:400], t.table, f"{t.head.heading} {t.name}")) for t in tables]
    fewest = min((len(reading.unknown) for _, reading in parsed), default=0)
    return [(table, reading) for table, reading in parsed if len(reading.unknown) == fewest]


def answer_table_queries(question: str, queries: list[tuple[LocatedTable, TableQuery]]) -> TableAnswer:
    passages, caveats = [], []
    for located, query in queries[:_MAX_ANSWERS]:
        if result := execute_table_query(located.table, query, located.name):
            head, lines = located.head, located.table.table.lines
            update = {
                "text": result.sentence,
                "verbatim": head.verbatim if result.source_row is None else lines[result.source_row],
                "kind": "table_row",
                "calculation": result.description,
            }
            passages.append(head.model_copy(update=update))
            caveats += _list_caveats(question, located.table, query, result.row_indexes)
    if len({located.head for located, _ in queries}) > 1:
        caveats.append("more than one table fits the question")
    return TableAnswer(passages, list(dict.fromkeys(caveats)))


def _list_caveats(question: str, table: TypedTable, query: TableQuery, row_indexes: list[int]) -> Iterator[str]:
    for name in dict.fromkeys(condition.column for condition in query.conditions):
        if query.operation not in ("list", "next", "previous") and not all(table.list_cells(name)):
            yield f"rows with nothing under “{name}” were left out"
    measure = table.get_column(query.by or query.column)
    if query.operation in _ARITHMETIC_OPERATIONS or query.operation.endswith(("_total", "sum_each", "average_each")):
        if not (measure.numbers or measure.is_date):
            yield f"“{measure.name}” has text, mixed units or numbers that can be read two ways"
        elif has_unlabelled_total(table, measure.name):
            yield f"the last row of “{measure.name}” equals the sum of the others, and may be a total"
    if query.operation == "sum" and _RATE_WORDS.intersection(tokenize_text(measure.name)).difference(
        tokenize_text(question)
    ):
        yield f"“{measure.name}” was added up as it stands, not multiplied by any quantity"
    if query.operation != "list" and has_notes(table):
        yield "some rows are notes, subtitles or unlabelled totals, and were counted as records"
    if hidden_count := len(set(table.table.hidden_rows).intersection(row_indexes)):
        yield f"this includes {hidden_count:,} row{'s' * (hidden_count > 1)} that the spreadsheet hides"


def has_notes(table: TypedTable) -> bool:
    rows = (table.table.rows[index] for index in table.record_indexes)
    return any(not row[0] or (len(row) > 2 and not any(row[1:])) for row in rows)


def has_unlabelled_total(table: TypedTable, name: str) -> bool:
    numbers = table.get_column(name).numbers
    values = [numbers.values.get(cell, 0) for cell in table.list_cells(name)] if numbers else []
    return len(values) > 3 and values[-1] == sum(values[:-1]) != 0
