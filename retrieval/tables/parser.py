"""Reads a plain English question against one table, with no model.

Every word must be accounted for, or a condition could be lost. Other questions go to the model.
"""

import re
from collections.abc import Callable
from functools import cache

from ...nlp.numbers import NumberColumn, parse_number_column
from ...nlp.questions import find_operations
from ...nlp.tokens import extract_terms, tokenize_text
from ...state.tables import Condition, Operator, TableOperation, TableQuery
from .candidates import COMPARISON_PHRASES, TIME_WORDS
from .typed_table import TypedTable, normalize_cell

_OPERATIONS = {
    "highest": r"highest|largest|biggest|greatest|maximum|(?<!at )most",
    "lowest": r"lowest|smallest|minimum|fewest|(?<!at )least",
    "average": r"average|mean",
    "count": r"how many|(?:total )?number of",
    "total": r"total|sum|altogether|combined",
    "list": r"^\W*(?:which|who|what)",
}
_OVER_ROWS = re.compile(
    rf"\b(?:{'|'.join(list(_OPERATIONS.values())[:-1])}|(?:cheap|dear|earli|lat|old|new|young|long|short)est|median)\b"
    r"|\bwhich (?:\w+ )?\w+s (?:are|were|have|had|do|did)(?:n't)?\b"
)
_COMPARISONS = [
    phrase for phrase, operator in COMPARISON_PHRASES.items() if operator != "!=" and phrase not in TIME_WORDS
]
_COMPARISON = re.compile(rf"\b({'|'.join(_COMPARISONS)}) ([$€£]?)([0-9]+(?:,[0-9]{{3}})*(?:\.[0-9]+)?)\b")
_COUNTED = re.compile(r"\b(?:how many|number of)\s+(?:different |distinct )?(\w+)")
_UNREAD_NUMBER = re.compile(r"\(.*\d\)|-?[\d.,]+(?:e[-+]?\d+|-)", re.I)
"""Brackets, a trailing minus, or an exponent, which a spreadsheet writes in place of the last digits."""
_LABEL = re.compile(r"(?:\b|_)(?:id|no|number|code|ref)\W*$|^year$|#$", re.I)
_OTHER_ROWS = frozenset(
    "not t other except excluding without besides than before after since over under above below next previous same".split()
)
_FILLER = frozenset(
    """a all an and are at by did different distinct do does entries entry file for from got had has have how in is it
    its items listed made much my of on our overall records row rows s sheet spreadsheet still table that the there to
    total us was we were what whats which who whose with across number csv xlsx""".split()
)


def is_aggregate_question(question: str) -> bool:
    return bool(_OVER_ROWS.search(question.casefold()))


def _with_price_named(question: str, header: list[str]) -> str:
    prices = [name.casefold() for name in header if {"price", "cost", "fare", "fee"}.intersection(extract_terms(name))]
    if len(prices) == 1:
        question = re.sub("cheapest|least expensive", lambda _: f"lowest {prices[0]}", question)
        question = re.sub("dearest|most expensive", lambda _: f"highest {prices[0]}", question)
    return question


class TableQuestion:
    def __init__(self, question: str, typed_table: TypedTable, title: str) -> None:
        self._typed_table, table = typed_table, typed_table.table
        question = _with_price_named(normalize_cell(question), table.header)
        self.table, self.asked, self._left = table, set(tokenize_text(question)), question
        self._question = question
        self.numbers: Callable[[int], NumberColumn | None] = cache(self._parse_numbers)
        self.conditions: dict[int, Condition] = {}
        self.ambiguous = False
        self._parse_comparison()
        self._match_cells(self._find_named_columns(question))
        counted = _COUNTED.search(self._left)
        self.operation = next(
            (name for name, said in _OPERATIONS.items() if self._consume_pattern(rf"\b(?:{said})\b")), ""
        )
        named = self._find_named_columns(self._left)
        known = set(
            extract_terms(
                " ".join([title, *(table.header[column_index] for column_index in [*named, *self.conditions])])
            )
        )
        self.unknown = [
            w for w in tokenize_text(self._left) if w not in _FILLER and not known.intersection(extract_terms(w))
        ]
        self.measures = [
            column_index for column_index in named if column_index not in self.conditions and self.numbers(column_index)
        ]
        self.labels = [
            column_index
            for column_index in named
            if column_index not in self.conditions and not self.numbers(column_index)
        ]
        self.groups = [column_index for column_index in self.labels if not self.is_unique(column_index)]
        self.invalid_columns = [
            column_index for column_index in self.labels if self.operation != "list" and self._has_numbers(column_index)
        ]
        """Columns that should be numbers, and cannot be read as such."""
        self.guessed = self._guess_measure()
        if self.operation == "count":
            self._settle_count(counted[1] if counted else "")

    @property
    def names_one_row(self) -> bool:
        """The question picks out one row, which may be the table's own totals, so no query is needed."""
        if self.ambiguous or _OTHER_ROWS.intersection(self.unknown) or find_operations(" ".join(self.unknown)):
            return False
        if self.operation == "total" and self.table.has_totals and not (self.conditions or self.unknown):
            return True
        if self.operation in ("highest", "lowest", "average") and not self.conditions:
            return False
        row_count = len(self._typed_table.select_rows(list(self.conditions.values())))
        if row_count == 1 and (self.operation != "count" or self.unknown):
            return True
        texts = [" ".join(row).casefold() for row in self.table.rows] if self.operation in ("", "list") else []
        return any(
            sum(word in text and word in tokenize_text(text) for text in texts) == 1
            for word in filter(extract_terms, self.unknown)
        )

    def build_queries(self) -> list[TableQuery]:
        """Empty unless every word was understood. Several if the question does not say which numbers it means."""
        # One word may say what the rows are called, as in "how many people".
        word = re.escape(self.unknown[0]) if len(self.unknown) == 1 else ""
        is_row_name = word and re.search(rf"\b(?:how many|number of|which) {word}\b", self._question)
        is_understood = not self.unknown or (is_row_name and (self.conditions or self.measures or self.labels))
        if self.ambiguous or self.invalid_columns or _OTHER_ROWS.intersection(self.unknown) or not is_understood:
            return []
        choices = [[column_index] for column_index in self.measures] if self.guessed else [self.measures]
        return [query for measures in choices if (query := self._build_query(measures))]

    def list_caveats(self) -> list[str]:
        caveats = [f"no column or cell of the table is named “{w}”, so that word was left aside" for w in self.unknown]
        return caveats + ["the question does not say which column of numbers it means"] * self.guessed

    def _build_query(self, measures: list[int]) -> TableQuery | None:
        def create_query(operation: TableOperation, column_index: int, *by: int) -> TableQuery:
            column, *others = (self._typed_table.names[index] for index in (column_index, *by))
            conditions = list(self.conditions.values())
            return TableQuery(operation=operation, column=column, by="".join(others), conditions=conditions)

        is_highest = self.operation == "highest"
        match self.operation:
            case "count" if all(map(self.is_unique, self.labels)):
                return create_query("count", 0)
            case "count" if len(self.labels) == 1:
                return create_query("count_distinct", *self.labels)
            case "list" if len(measures + self.labels) == 1 and self.conditions:
                return create_query("list", *measures, *self.labels)
            case "total" | "average" if len(measures) == 1 and not self.groups:
                return create_query("sum" if self.operation == "total" else "average", *measures)
            case "highest" | "lowest" if len(measures) <= 1 and len(self.groups) <= 1:
                if self.groups and self.asked & {"most", "fewest", "least", "total"}:
                    if measures:
                        return create_query("highest_total" if is_highest else "lowest_total", *self.groups, *measures)
                    return create_query("most_common" if is_highest else "least_common", *self.groups)
                if measures:
                    label = [*self.groups, *self.labels, 0][0]
                    return create_query("highest" if is_highest else "lowest", label, *measures)
        return None

    def is_unique(self, column_index: int) -> bool:
        """Each row has its own value in this column, so the column says what a row is."""
        return len({normalize_cell(row[column_index]) for row in self.table.rows} - {""}) == len(self.table.rows)

    def _parse_numbers(self, column_index: int) -> NumberColumn | None:
        column = self._typed_table.get_column(self._typed_table.names[column_index])
        return None if self._names_rows(column_index) else column.numbers

    def _has_numbers(self, column_index: int) -> bool:
        sample = [row[column_index] for row in self.table.rows[:50] if row[column_index]]
        numeric = sum(
            bool(parse_number_column([normalize_cell(cell)]) or _UNREAD_NUMBER.fullmatch(cell)) for cell in sample
        )
        return not self._names_rows(column_index) and 2 * numeric >= len(sample) > 0

    def _names_rows(self, column_index: int) -> bool:
        """An order number or a year measures nothing."""
        serial = not column_index and all(row[0].isdigit() for row in self.table.rows) and self.is_unique(0)
        return serial or bool(_LABEL.search(self.table.header[column_index]))

    def _guess_measure(self) -> bool:
        """The largest grant is the largest by one of the columns of numbers, so a few are all tried."""
        if self.measures or self.unknown or self.operation in ("", "count", "list") or self.asked & {"most", "fewest"}:
            return False
        numeric = [
            column_index
            for column_index in range(len(self.table.header))
            if column_index not in self.conditions and self.numbers(column_index)
        ]
        self.measures = numeric if len(numeric) <= 3 else []
        return bool(self.measures)

    def _settle_count(self, noun: str) -> None:
        """Crates are added up from a column of crates, but trips not from Trip length. Any other column is a condition."""
        if len(self.measures) == 1 and noun in tokenize_text(self.table.header[self.measures[0]]):
            self.operation = "total"
        else:
            self.ambiguous |= bool(self.measures) or not set(self.labels) <= set(self._find_named_columns(noun))

    def _consume_pattern(self, pattern: str) -> bool:
        self._left, found = re.subn(pattern, " ", self._left)
        return bool(found)

    def _find_named_columns(self, text: str) -> list[int]:
        """A word names the column that has it and the fewest others: "price" is Price sooner than Price band."""
        names, asked = [set(extract_terms(name)) for name in self.table.header], set(extract_terms(text))
        named = set[int]()
        for term in asked:
            fits = {
                column_index: (-len(name & asked), len(name)) for column_index, name in enumerate(names) if term in name
            }
            named |= {column_index for column_index, fit in fits.items() if fit == min(fits.values())}
        return sorted(named)

    def _parse_comparison(self) -> None:
        if not (match := _COMPARISON.search(self._left)):
            return
        # The column is named just after, as in "over 5 crates", or else just before.
        sides = tokenize_text(self._left[match.end() :])[:1], tokenize_text(self._left[: match.start()])[-2:]
        beside = next(filter(None, (self._find_named_columns(" ".join(side)) for side in sides)), [])
        measures = [(column_index, found) for column_index in beside if (found := self.numbers(column_index))]
        if len(measures) == 1 and match[2] in measures[0][1].before + measures[0][1].after:
            column_index = measures[0][0]
            self._add_condition(column_index, COMPARISON_PHRASES[match[1]], match[3])
            self._consume_pattern(re.escape(match[0]))
            self._consume_pattern(rf"\b(?:{'|'.join(tokenize_text(self.table.header[column_index]))})\b")

    def _match_cells(self, mentioned: list[int]) -> None:
        found: dict[str, dict[int, set[str]]] = {}
        for column_index, name in enumerate(self.table.header):
            for cell in {row[column_index] for row in self.table.rows}:
                if (said := normalize_cell(cell)) in self._left and tokenize_text(said):
                    # A 3 or an "A" is a cell's only beside its column's name.
                    common = said in _FILLER or not any(map(str.isalpha, said))
                    if not common or column_index in mentioned or "year" in tokenize_text(name):
                        found.setdefault(said, {}).setdefault(column_index, set()).add(cell)
        for said in sorted(found, key=lambda said: (-len(said), said)):
            if self._consume_pattern(rf"(?<![\w.,]){re.escape(said)}(?:e?s)?(?![.,]?\w)"):
                column_index, *others = [
                    column_index for column_index in found[said] if column_index in mentioned
                ] or found[said]
                self.ambiguous |= bool(others)
                self._add_condition(column_index, "=", min(found[said][column_index]))

    def _add_condition(self, column_index: int, operator: Operator, value: str) -> None:
        self.ambiguous |= column_index in self.conditions
        self.conditions[column_index] = Condition(
            column=self._typed_table.names[column_index], operator=operator, value=value
        )
