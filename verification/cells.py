"""Checks a claim against a table row: the column, scale, unit and sign of the cell that it quotes."""

import re
from dataclasses import replace

from ..nlp.quantities import extract_quantities, find_missing_quantities
from ..nlp.tokens import extract_terms
from ..state.documents import Cell
from .sentences import Sentence, extract_keys

_SCALE = re.compile(
    r"\b(?:in |\()?[$€£]? ?(thousand|million|billion)s?\b|(?<![0-9])[$€£]?'?(000)s?\b|[$€£](m|bn|k)\b", re.I
)
_CURRENCY = re.compile(r"[$€£]|\b(?:USD|EUR|GBP)\b")
_PLAIN_NUMBER = re.compile(
    r"(?P<currency>[$€£]?) ?(?P<open>\()?(?P<inner>[$€£]?) ?(?P<number>[-−]?[0-9][0-9,.]*)(?(open)\))"
)
_UNIT = re.compile(r"\((%|[A-Za-z]{1,8})\)\s*$")
_UNSCALED = re.compile(r"per (?:\w+ )?share|%|percent|\b(?:year|rate|ratio)\b", re.I)
_DECREASE = re.compile(
    r"\b(?:loss(?:es)?|lost|deficit|negative|minus|outflows?|used|decreas\w+|declin\w+|fell|down|spent|paid)\b", re.I
)


def restate_row(claim: str, row: Sentence) -> Sentence:
    """`row` with only the cells that `claim` is about, each with the unit, scale and sign that its table implies.

    A value from another column is then missing from the premise, like any value that the sources do not give."""
    if len(row.passage.cells) < 2:
        return row
    label, *cells = row.passage.cells
    selected = _select_cells(claim, cells)
    parts = [f"{label.column_header}: {label.text}" if label.column_header else label.text]
    parts += [
        f"{cell.column_header}: {spell_value(claim, cell, label.text, row.lead_in)}".lstrip(": ")
        for cell in selected
        if cell.text
    ]
    text = "; ".join(parts)
    keys = extract_keys(text)
    return replace(
        row, text=text, keys=keys, context_keys=(row.context_keys - row.keys) | keys | extract_keys(row.lead_in)
    )


def _select_cells(claim: str, cells: list[Cell]) -> list[Cell]:
    """Drops a numeric or quoted cell if `claim` names another column, and does not name that cell's own."""
    claim_terms = set(extract_terms(claim))
    headers = [set(extract_terms(cell.column_header)) for cell in cells]
    is_quoted = [_is_quoted(claim, cell) for cell in cells]
    selected = []
    for index, cell in enumerate(cells):
        has_rival = any(
            not is_quoted[other] and cells[other].text and _is_numeric(cells[other]) == _is_numeric(cell)
            and (header - headers[index]) & claim_terms and not (headers[index] - header) & claim_terms
            for other, header in enumerate(headers)
        )  # fmt: skip
        selected += [] if has_rival else [cell]
    return selected


def _is_numeric(cell: Cell) -> bool:
    return any(map(str.isdigit, cell.text))


def _is_quoted(claim: str, cell: Cell) -> bool:
    if _is_numeric(cell):
        digits = re.sub(r"[^0-9]", "", cell.text)
        return digits in [
            re.sub(r"[^0-9]", "", q.text) for q in extract_quantities(claim)
        ] or not find_missing_quantities(cell.text, claim)
    return set(extract_terms(cell.text)) <= set(extract_terms(claim))


def spell_value(claim: str, cell: Cell, label: str, caption: str) -> str:
    """The text of `cell` with the unit, scale and sign that its headers and `caption` imply."""
    if not (match := _PLAIN_NUMBER.fullmatch(cell.text)):
        return cell.text
    headers = f"{cell.column_header} {label}"
    currency = match["currency"] or match["inner"]
    scale = _SCALE.search(headers) or (None if _UNSCALED.search(headers) else _SCALE.search(caption))
    if not currency and (symbol := _CURRENCY.search(headers) or (scale and _CURRENCY.search(caption))):
        currency = symbol[0] + " " * (len(symbol[0]) > 1)
    unit = _UNIT.search(cell.column_header) or _UNIT.search(label)
    suffix = f" {scale[1] or scale[3] or 'thousand'}" if scale else f" {unit[1]}" if unit else ""
    number, is_negative = match["number"].lstrip("-−"), match["open"] or match["number"][0] in "-−"
    # "A loss of $5 million" states a negative value without a sign.
    sign = "" if not is_negative else "a negative amount of " if _DECREASE.search(claim) else "-"
    return f"{sign}{currency}{number}{suffix}"
