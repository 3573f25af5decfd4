"""The conditions that a question could mean: its words and numbers, linked to a table's cells."""

import re
from collections import defaultdict

from ...nlp.dates import extract_periods
from ...nlp.numbers import parse_leading_number
from ...nlp.ranges import parse_range
from ...nlp.tokens import STOP_WORDS, extract_terms
from ...state.tables import Condition, Operator
from .typed_table import TypedTable, contains_phrase, normalize_cell

_NUMBER = re.compile(r"(?<![\w.-])-?[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?")
_COMPARISONS: tuple[Operator, ...] = ("=", "!=", ">", ">=", "<", "<=")
COMPARISON_PHRASES: dict[str, Operator] = {
    **dict.fromkeys(["at least", "no less than", "no fewer than", "since"], ">="),
    **dict.fromkeys(["at most", "no more than", "up to"], "<="),
    **dict.fromkeys(["over", "above", "more than", "greater than", "higher than", "after"], ">"),
    **dict.fromkeys(["under", "below", "less than", "fewer than", "lower than", "before", "prior to"], "<"),
    **dict.fromkeys(["not", "other than", "except", "excluding", "besides", "outside"], "!="),
}
TIME_WORDS = ("after", "before", "prior to")
_MAX_PHRASE_WORDS, _MAX_COLUMNS = 4, 60


def link_values(question: str, table: TypedTable) -> list[Condition]:
    """A "=", "contains" or "covers" condition for each value of `question` that some cell has."""
    text, links = normalize_cell(question), list[Condition]()
    header_terms = set(extract_terms(" ".join(table.names)))
    words = re.findall(r"[\w'’.-]*\w", text)
    phrases = {" ".join(words[i : i + n]) for n in range(1, _MAX_PHRASE_WORDS + 1) for i in range(len(words) - n + 1)}
    phrases = {p for p in phrases if STOP_WORDS.isdisjoint([p.split()[0], p.split()[-1]]) and len(p) > 2}
    phrases = {p for p in phrases if not header_terms.issuperset(extract_terms(p))}
    for name in table.names[:_MAX_COLUMNS]:
        column, cells = (
            table.get_column(name),
            {normalize_cell(c): c for c in dict.fromkeys(table.list_cells(name)) if c},
        )
        if column.is_date:
            links += [Condition(column=name, operator="=", value=period.text) for period in extract_periods(question)]
            continue
        exact = [
            c
            for key, c in cells.items()
            if key not in STOP_WORDS and contains_phrase(text, key) and any(map(str.isalnum, key))
        ]
        links += [Condition(column=name, operator="=", value=" ".join(cell.split())) for cell in exact]
        joined = "" if column.numbers else "\n".join(cells)
        partial = [p for p in sorted(phrases - cells.keys()) if contains_phrase(joined, p)]
        links += [Condition(column=name, operator="contains", value=phrase) for phrase in partial]
        if not column.numbers and len(cells) < 100 and 2 * sum(bool(parse_range(cell)) for cell in cells) > len(cells):
            links += [Condition(column=name, operator="covers", value=number) for number in _NUMBER.findall(text)]
    values = {normalize_cell(link.value) for link in links}
    is_nested = {value for value in values for other in values if other != value and contains_phrase(other, value)}
    links = [link for link in links if normalize_cell(link.value) not in is_nested]
    exact_values = {normalize_cell(link.value) for link in links if link.operator == "="}
    # A word that most rows have says what the table is about, and selects nothing.
    return [
        link
        for link in links
        if link.operator == "="
        or (link.value not in exact_values and 0 < 2 * len(table.select_rows([link])) <= len(table.record_indexes))
    ]


def list_conditions(question: str, table: TypedTable, links: list[Condition]) -> list[Condition]:
    """`links`, their negations, and each number or date of `question` compared with each column that can hold it."""
    operators: dict[tuple[str, str], list[Operator]] = defaultdict(list)
    for link in links:
        negation: dict[Operator, list[Operator]] = {"=": ["!="], "contains": ["lacks"], "covers": []}
        is_ordered = link.operator == "=" and table.get_column(link.column).keys
        operators[link.column, link.value].extend(
            _COMPARISONS if is_ordered else [link.operator, *negation[link.operator]]
        )
    for name in table.names[:_MAX_COLUMNS]:
        if (column := table.get_column(name)).keys and not column.is_date:
            for number in filter(lambda text: parse_leading_number(text) is not None, _NUMBER.findall(question)):
                operators[name, number] += _COMPARISONS
    return [
        Condition(column=column, operator=operator, value=value)
        for (column, value), candidates in operators.items()
        for operator in _restrict_operators(question, value, list(dict.fromkeys(candidates)))
    ]


def _restrict_operators(question: str, value: str, operators: list[Operator]) -> list[Operator]:
    """Only the operator that English words directly before `value` spell out, if they do.

    "=" stays after some, since "the row after 5" names a neighbour."""
    before = normalize_cell(question).partition(normalize_cell(value))[0]
    for phrase, operator in COMPARISON_PHRASES.items():
        if re.search(rf"\b{phrase}(?: (?:in|on|from|by|the))* [$€£]?$", before):
            allowed = ("!=", "lacks") if operator == "!=" else (operator, *["="] * (phrase in TIME_WORDS))
            return [candidate for candidate in operators if candidate in allowed] or operators
    return operators


def list_numbers(text: str) -> list[str]:
    return _NUMBER.findall(text)
