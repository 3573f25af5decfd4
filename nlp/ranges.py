"""Reads a band of values, such as "10-20%", "up to 5 kg" or "65+"."""

import re
from decimal import Decimal
from typing import NamedTuple

_NUMBER = r"[$€£]?([0-9][0-9,]*(?:\.[0-9]+)?) ?(?:%|[a-z]{1,8}\b(?<!to)(?<!or)(?<!and))?"
_LOWER = re.compile(
    rf"(?:(over|above|more than|>)|from|at least|≥|>=) ?{_NUMBER}|{_NUMBER} ?(?:\+|(?:or|and) (?:more|over|above))"
)
_UPPER = re.compile(
    rf"(?:(under|below|less than|<)|up to|at most|≤|<=) ?{_NUMBER}|{_NUMBER} (?:or|and) (?:less|under|below)"
)
_SPAN = re.compile(rf"{_NUMBER} ?(?:[-–—]|to|and) ?{_NUMBER}")


class ValueRange(NamedTuple):
    lower: Decimal
    upper: Decimal
    excluded: tuple[Decimal, ...]
    """The bounds that are not part of the range."""

    def covers(self, value: Decimal) -> bool:
        return self.lower <= value <= self.upper and value not in self.excluded


def parse_range(text: str) -> ValueRange | None:
    text = text.casefold()
    lower, upper, span = _LOWER.search(text), _UPPER.search(text), _SPAN.search(text)
    if len(text) > 50 or not (lower or upper or span):
        return None
    bounds = [_parse_bound(span[1]), _parse_bound(span[2])] if span else [Decimal("-Infinity"), Decimal("Infinity")]
    excluded = []
    for index, match in enumerate((lower, upper)):
        if match:
            bounds[index] = _parse_bound(match[2] or match[3])
            excluded += [bounds[index]] * bool(match[1])
    return ValueRange(bounds[0], bounds[1], tuple(excluded)) if bounds[0] < bounds[1] else None


def _parse_bound(digits: str) -> Decimal:
    return Decimal(digits.replace(",", ""))
