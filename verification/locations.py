"""Finds the cell or sentence of the evidence that holds a value, and the cells that a question names."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from ..nlp.dates import extract_periods
from ..nlp.markup import strip_markup
from ..nlp.quantities import extract_quantities
from ..nlp.questions import extract_content_terms, get_focus
from ..nlp.tokens import extract_terms, tokenize_text
from ..retrieval.units import get_table_key
from ..state.documents import Cell
from ..state.evidence import Passage
from .cells import spell_value
from .sentences import Sentence, extract_sentences, format_premise

_YEAR = re.compile(r"(?<![0-9.,])(?:19|20)[0-9]{2}(?![0-9])")
_ASIDE = re.compile(r"\([^)]*\)|(?<=[a-z])[0-9]$")
_MIN_PARAPHRASE_COVERAGE = 0.75


class Location(NamedTuple):
    sentence: Sentence
    cell: Cell | None = None
    group: str = ""
    """The label of the nearest row above that has no values, which heads the rows below it."""

    @property
    def label(self) -> str:
        """A cell's row and column."""
        if not self.cell:
            return ""
        row_header = self.sentence.passage.cells[0]
        parts = [row_header.text] * (self.cell is not row_header) + [self.cell.column_header]
        return ", ".join(filter(None, parts))

    @property
    def value(self) -> str:
        """A cell's text, with the unit, scale and sign that its table implies."""
        passage = self.sentence.passage
        return spell_value("", self.cell, passage.cells[0].text, passage.lead_in) if self.cell else ""

    @property
    def basis(self) -> str:
        """All the text that says what the value stands for."""
        if not self.cell:
            return format_premise([self.sentence])
        passage = self.sentence.passage
        descriptors = [
            f"{cell.column_header} {cell.text}"
            for index, cell in enumerate(passage.cells)
            if cell is not self.cell and (not index or _is_descriptive(cell))
        ]
        # A caption lists the years of all columns.
        caption = f"{passage.heading} {passage.lead_in}"
        caption = _YEAR.sub("", caption) if _YEAR.search(self.cell.column_header) else caption
        return " ".join([caption, self.group, *descriptors, self.cell.column_header, self.cell.text])

    @property
    def year(self) -> int | None:
        years = (
            _YEAR.findall(self.cell.column_header) or _YEAR.findall(self.label)
            if self.cell
            else _YEAR.findall(self.sentence.text)
        )
        return int(years[0]) if len(years) == 1 else None

    @property
    def date(self) -> tuple[int, int]:
        """The year and month in `label`, for ordering."""
        return self.year or 0, next((period.month for period in extract_periods(self.label) if period.month), 0)


def list_locations(evidence: list[Passage]) -> list[Location]:
    return [
        Location(sentence, cell, group)
        for passage, group in _list_groups(evidence)
        if passage.kind not in ("table", "code")
        for sentence in extract_sentences(passage)
        for cell in [cell for cell in passage.cells if cell.text] or [None]
    ]


def locate_value(value: str, question: str, evidence: list[Passage]) -> list[Location]:
    """The locations that hold `value` or, failing that, most of its terms. The best match for `question` is first."""
    locations, tokens, terms = list_locations(evidence), _join_tokens(value), set(extract_terms(value))
    numbers = list_numbers(value)

    def holds_value(location: Location) -> bool:
        if location.cell and len(numbers) == 1 and not _is_descriptive(location.cell):
            return list_numbers(location.cell.text) == numbers
        return tokens in _join_tokens(location.cell.text if location.cell else location.sentence.text)

    def paraphrases_value(location: Location) -> bool:
        text = location.cell.text if location.cell else location.sentence.text
        has_terms = len(terms.intersection(extract_terms(text))) >= _MIN_PARAPHRASE_COVERAGE * len(terms) > 0
        return has_terms and set(numbers) <= set(list_numbers(text))

    matches = tokens.strip() and (list(filter(holds_value, locations)) or list(filter(paraphrases_value, locations)))
    return sorted(matches or [], key=lambda location: -score_location(location, question))


def score_location(location: Location, question: str) -> float:
    """How many terms of `question` the basis has. Those in the sentence or labels themselves break a tie."""
    terms = extract_content_terms(question)
    own_terms = extract_terms(location.label or location.sentence.text)
    return len(terms.intersection(extract_terms(location.basis))) + 0.1 * len(terms.intersection(own_terms))


def find_named_cells(question: str, evidence: list[Passage]) -> list[Location]:
    """The cells whose row `question` names in full, and whose column it names. Empty if either is ambiguous."""
    focus_terms = extract_terms(get_focus(question))
    rows_by_key: dict[tuple[str, ...], list[tuple[Passage, str]]] = {}
    for row, group in _list_groups(evidence):
        descriptors = [cell for index, cell in enumerate(row.cells) if not index or _is_descriptive(cell)]
        named = [term for cell in descriptors for term in _list_key_terms(cell.text, set(focus_terms))]
        if named and sum(bool(cell.text) for cell in row.cells) > 1:
            named += set(_list_key_terms(group, set(focus_terms))).difference(named)
            rows_by_key.setdefault(tuple(sorted(named)), []).append((row, group))
    # Beside "Restricted cash", the row "Cash" is named only if the question has that word twice.
    keys = [
        key
        for key in rows_by_key
        if not any(set(key) < set(other) and Counter(key + other) - Counter(focus_terms) for other in rows_by_key)
    ]
    cells = []
    for key in sorted(keys, key=lambda key: sum(map(focus_terms.index, key)) / len(key)):
        choices = [_select_columns(*row, set(focus_terms).difference(key)) for row in rows_by_key[key]]
        if len({tuple(location.cell and location.cell.text for location in choice) for choice in choices}) > 1:
            return []
        cells += choices[0]
    return cells


def list_numbers(text: str) -> list[Decimal]:
    """The numbers of `text` as they are spelled, without sign or scale."""
    spellings = re.findall(r"[0-9]+(?:[.,][0-9]+)*", text)
    return [v for s in spellings for q in extract_quantities(s)[:1] for v in q.values if isinstance(v, Decimal)]


def _list_groups(evidence: list[Passage]) -> Iterator[tuple[Passage, str]]:
    groups: dict[object, str] = {}
    for passage in evidence:
        if len(passage.cells) > 1 and not any(cell.text for cell in passage.cells[1:]):
            groups[get_table_key(passage)] = _ASIDE.sub("", passage.cells[0].text)
        yield passage, groups.get(get_table_key(passage), "")


def _list_key_terms(text: str, question_terms: set[str]) -> list[str]:
    """The terms of `text` in the question, if it has all of them apart from asides and footnote marks."""
    required = set(extract_terms(_ASIDE.sub("", text)))
    return (
        [term for term in extract_terms(text) if term in question_terms] if set() < required <= question_terms else []
    )


def _select_columns(row: Passage, group: str, terms: set[str]) -> list[Location]:
    """One cell for each year in `terms` that heads a column, or else the cells whose headers match `terms` best."""
    (sentence,), cells = extract_sentences(row), [cell for cell in row.cells[1:] if cell.text]
    years = sorted(terms.intersection(year for cell in cells for year in _YEAR.findall(cell.column_header)))
    selected = []
    for candidates in [[cell for cell in cells if year in cell.column_header] for year in years] or [cells]:
        scores = [len(terms.intersection(extract_terms(cell.column_header))) for cell in candidates]
        best = [cell for cell, score in zip(candidates, scores, strict=True) if score == max(scores)]
        if years and len(best) > 1:
            return []
        selected += best
    return [Location(sentence, cell, group) for cell in selected]


def _is_descriptive(cell: Cell) -> bool:
    """Text or a date, as opposed to an amount."""
    return bool(re.search(r"[^\W\d]{3}|^[12][0-9]{3}(?:$|[-/])", cell.text))


def _join_tokens(text: str) -> str:
    """Padded with spaces so that only whole words match, unless the script has none."""
    return f" {' '.join(tokenize_text(strip_markup(text)))} "
