"""Answers that code computes from operands in the evidence. No model's arithmetic is ever used."""

import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple

from ...nlp.dates import Period, extract_periods
from ...nlp.entities import extract_entities
from ...nlp.formulas import CONSTANTS, evaluate_formula
from ...nlp.markup import format_source_sentence
from ...nlp.quantities import SCALES
from ...nlp.questions import Operation, extract_content_terms, find_operations, get_focus, strip_operation
from ...nlp.ranges import parse_range
from ...nlp.tokens import extract_terms, mentions_any_topic, tokenize_text
from ...retrieval.units import get_table_key
from ...state.answers import Answer
from ...state.evidence import Claim, Passage
from ...verification.locations import (
    Location,
    find_named_cells,
    list_locations,
    list_numbers,
    locate_value,
    score_location,
)
from .drafts import AnswerDraft

_AMOUNT = re.compile(
    r"(?P<minus>(?<![\w)])[-−])?(?P<prefix>[$€£¥₹]|\b[A-Z]{3} )?(?P<open>\()?(?P<digits>[0-9]+(?:[.,][0-9]+)*)"
    r"(?P<close>\))?(?P<suffix> ?%| ?(?:percent|thousand|million|billion|trillion|bn|m|k)\b)?"
)
_YEAR_RANGE = re.compile(
    r"\b(?:between (?:\w+ ){0,2}[0-9]{4} and |[0-9]{4}(?: to | through | ?[-–] ?))(?:[a-zA-Z]+ ){0,2}[0-9]{4}\b"
)
_TEMPLATES = {
    "difference": "{0} − {1}",
    "percent_change": "({0} − {1}) / {base} × 100",
    "ratio": "{0} / {1}",
    "percent_of": "{0} / {1} × 100",
}
_MAX_OPERANDS = 12


class Operand(NamedTuple):
    number: Decimal
    prefix: str
    suffix: str
    location: Location
    date_text: str = ""
    """Set if the operand is a date. `number` is then its ordinal."""

    @property
    def scaled_number(self) -> Decimal:
        return self.number.scaleb(SCALES.get(self.suffix.strip(), 0))

    def describe(self) -> str:
        is_bare = not (self.prefix or self.suffix) and str(self.number) in self.location.sentence.text
        amount = self.date_text or (
            str(self.number) if is_bare else _format_amount(self.number, self.prefix, self.suffix)
        )
        return f"{self.location.label}: {amount}" if self.location.label else amount


def calculate_named_cells(question: str, evidence: list[Passage]) -> AnswerDraft | None:
    """For a question that holds only the labels of cells and the name of one operation."""
    is_over_range = not {"average", "sum", "highest", "lowest"}.isdisjoint(find_operations(get_focus(question))[:1])
    question = _expand_year_range(question) if is_over_range else question
    cells = find_named_cells(question, evidence)
    operands = [operand for cell in cells for operand in _list_operands(cell)[:1]]
    label_terms = set(extract_terms(" ".join(cell.label for cell in cells)))
    words = re.findall(r"\w+|%", get_focus(question))
    remainder = " ".join(word for word in words if label_terms.isdisjoint(extract_terms(word)))
    if len(operands) != len(cells) or len(cells) < 2 or not (operations := find_operations(remainder)):
        return None
    operation, basis_terms = operations[0], set(extract_terms(" ".join(cell.basis for cell in cells)))
    is_one_line = 1 in (
        len({cell.sentence for cell in cells}),
        len({cell.cell and cell.cell.column_header for cell in cells}),
    )
    if not is_one_line or not extract_content_terms(strip_operation(remainder, operation)) <= basis_terms:
        return None
    return _apply_operation(operation, operands, question)


def _expand_year_range(question: str) -> str:
    """Names each year of a range, since an average or a total covers the years between its ends too."""

    def list_years(match: re.Match[str]) -> str:
        first, last = sorted(map(int, re.findall("[0-9]{4}", match[0])))
        return " and ".join(map(str, range(first, last + 1))) if last - first <= _MAX_OPERANDS else match[0]

    return _YEAR_RANGE.sub(list_years, question)


def calculate_operands(
    operation: Operation | Literal["formula"], text: str, question: str, evidence: list[Passage]
) -> AnswerDraft | None:
    """`text` has the operands that the model copied. Returns None if one of them is not in `evidence`."""
    if any(period.month for period in extract_periods(text)):
        return _calculate_dates(operation, extract_periods(text), question, evidence)
    candidates = [operand for location in list_locations(evidence) for operand in _list_operands(location)]
    operands: list[Operand] = []
    for number in list_numbers(text)[:_MAX_OPERANDS]:
        matches = [operand for operand in candidates if abs(operand.number) == number]
        if operation == "formula" and number in CONSTANTS:
            continue
        if not matches or (operation != "formula" and set(matches) <= set(operands)):
            return None
        operands.append(max(matches, key=lambda o: (o not in operands, score_location(o.location, question))))
    draft = (
        _apply_formula(text, operands) if operation == "formula" else _apply_operation(operation, operands, question)
    )
    has_matching_cell = any(o.location.cell and score_location(o.location, question) >= 1 for o in candidates)
    if draft and has_matching_cell and not all(operand.location.cell for operand in operands):
        return draft.add_issue("an operand is from a sentence, although a table matches the question too")
    return draft


def _calculate_dates(
    operation: str, periods: list[Period], question: str, evidence: list[Passage]
) -> AnswerDraft | None:
    """The earliest or latest of `periods`, or the days between two of them."""
    operands = []
    for period in periods:
        if not (period.year and (locations := locate_value(period.text, question, evidence))):
            return None
        try:
            operands.append(
                Operand(Decimal(date.fromisoformat(period.start).toordinal()), "", "", locations[0], period.text)
            )
        except ValueError:
            return None
    if operation in ("highest", "lowest") and len(operands) > 1:
        return _compare_operands(operands, [operand.number for operand in operands], operation == "highest", question)
    if operation != "difference" or len(operands) != 2 or not all(period.day for period in periods):
        return None
    start, end = sorted(operands, key=lambda operand: operand.number)
    return _build_draft(
        f"{end.number - start.number:,} days", f"{end.date_text} − {start.date_text}", operands, "difference"
    )


def _apply_formula(text: str, operands: list[Operand]) -> AnswerDraft | None:
    result = evaluate_formula(text)
    return (
        _build_draft(_format_amount(_round_result(result)), text, operands) if result is not None and operands else None
    )


def find_band(question: str, evidence: list[Passage]) -> AnswerDraft | None:
    """The table row whose range holds the one number in `question`."""
    numbers, rows = list_numbers(question), [p for p in evidence if get_table_key(p) == get_table_key(evidence[0])]
    for column in zip(*(row.cells for row in rows), strict=True) if len(numbers) == 1 and len(rows) > 1 else []:
        ranges = [parse_range(cell.text) for cell in column]
        matches = [index for index, band in enumerate(ranges) if band and band.covers(numbers[0])]
        if all(ranges) and len(matches) == 1:
            row, cell = rows[matches[0]], column[matches[0]]
            others = [other for other in row.cells if other.text and other is not cell]
            value = others[0].text if len(others) == 1 else "; ".join(f"{c.column_header}: {c.text}" for c in others)
            calculation = f"{numbers[0]:,} is within “{cell.text}” ({cell.column_header})"
            location = list_locations([row])[0]
            claim = _create_claim(f"{value}, since {calculation}", calculation, [location])
            return AnswerDraft(
                Answer(kind="cell", value=value, basis=f"{location.basis} {row.text} {numbers[0]}"), [claim]
            )
    return None


def _apply_operation(operation: Operation, operands: list[Operand], question: str) -> AnswerDraft | None:
    if len(operands) < 2 or (operation in _TEMPLATES and len(operands) != 2):
        return None
    dates = [operand.location.date for operand in operands]
    if operation in ("difference", "percent_change") and (0, 0) < dates[0] < dates[1]:
        operands = operands[::-1]
    is_same_scale = len({operand.suffix.strip() for operand in operands}) == 1
    numbers = [operand.number if is_same_scale else operand.scaled_number for operand in operands]
    if operation in ("highest", "lowest"):
        return _compare_operands(operands, numbers, operation == "highest", question)
    terms = [f"({_format_amount(number)})" if number < 0 else f"{number:,f}" for number in numbers]
    formula = (
        _TEMPLATES[operation].format(*terms, base=f"{abs(numbers[1]):,f}")
        if operation in _TEMPLATES
        else " + ".join(terms)
    )
    formula = f"({formula}) / {len(terms)}" if operation == "average" else formula
    if (result := evaluate_formula(formula)) is None:
        return None
    prefix, suffix = next((o.prefix for o in operands if o.prefix), ""), operands[0].suffix * is_same_scale
    if operation in ("percent_change", "percent_of", "ratio"):
        prefix, suffix = "", "%" * (operation != "ratio")
    elif operation == "difference" and suffix.strip() in ("%", "percent"):
        suffix = " percentage points"
    is_exact = operation in ("sum", "difference")
    return _build_draft(
        _format_amount(result if is_exact else _round_result(result), prefix, suffix), formula, operands, operation
    )


def _compare_operands(
    operands: list[Operand], numbers: list[Decimal], is_highest: bool, question: str
) -> AnswerDraft | None:
    """Names the operand that is highest or lowest by the part of its label that the others lack."""
    ranked = sorted(zip(numbers, operands, strict=True), key=lambda pair: pair[0], reverse=is_highest)
    best, second = ranked[0][1].location, ranked[1][1].location
    if best.cell:
        is_same_row = best.sentence == second.sentence
        name = str(best.year or best.cell.column_header) if is_same_row else best.sentence.passage.cells[0].text
    else:
        names = [name for entity in extract_entities(question) for name in entity.split(" and ")]
        name = next(
            (n for n in names if mentions_any_topic(best.basis, [n]) and not mentions_any_topic(second.basis, [n])), ""
        )
    if not name or ranked[0][0] == ranked[1][0]:
        return None
    formula = (" > " if is_highest else " < ").join(operand.date_text or f"{number:f}" for number, operand in ranked)
    return _build_draft(name, formula, [operand for _, operand in ranked], "highest" if is_highest else "lowest")


def _build_draft(value: str, formula: str, operands: list[Operand], operation: Operation | None = None) -> AnswerDraft:
    locations = [operand.location for operand in operands]
    relation = ", since" if operation in ("highest", "lowest") else " ="
    text = f"{value}{relation} {formula.replace('*', '×')} ({'; '.join(operand.describe() for operand in operands)})"
    units = (
        {operand.prefix for operand in operands} - {""},
        {"%" in o.suffix or "percent" in o.suffix for o in operands},
    )
    answer = Answer(
        kind="calculation",
        value=value,
        basis=" ".join(dict.fromkeys(location.basis for location in locations)),
        operation=operation,
        issue="the operands are in different units" * any(len(kinds) > 1 for kinds in units),
    )
    return AnswerDraft(answer, [_create_claim(text, formula, locations)])


def _create_claim(text: str, calculation: str, locations: Sequence[Location]) -> Claim:
    citations = [sentence.to_citation() for sentence in dict.fromkeys(location.sentence for location in locations)]
    return Claim(text=format_source_sentence(text), verdict="supported", citations=citations, calculation=calculation)


def _list_operands(location: Location) -> list[Operand]:
    """A cell is an operand only if it is a single amount."""
    matches = list(_AMOUNT.finditer(location.value or location.sentence.text))
    if location.cell and (len(matches) != 1 or len(tokenize_text(location.cell.text)) > 3):
        return []
    return [
        Operand(
            -number if match["minus"] or (location.cell and match["open"] and match["close"]) else number,
            match["prefix"] or "",
            match["suffix"] or "",
            location,
        )
        for match in matches
        for number in list_numbers(match["digits"])
    ]


def _round_result(result: Decimal) -> Decimal:
    """Two decimals, or three significant digits if that is more."""
    return Decimal(f"{result:.{max(2, 2 - result.adjusted()) if result else 0}f}").normalize()


def _format_amount(number: Decimal, prefix: str = "", suffix: str = "") -> str:
    return f"{'−' * (number < 0)}{prefix}{abs(number):,f}{suffix}"
