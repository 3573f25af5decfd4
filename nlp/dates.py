"""Reads a day, month or year as a period of ISO dates."""

import calendar
import re
from collections.abc import Sequence
from typing import NamedTuple

from .quantities import MONTHS

_MONTH_NUMBERS = {
    name.lower(): number for number, month in enumerate(MONTHS, 1) for name in (month, month[:3], month[:4])
}
_MONTH = "|".join(sorted(_MONTH_NUMBERS, key=len, reverse=True))
_PERIOD = re.compile(
    r"\b(?P<iso_year>[12][0-9]{3})[-/](?P<iso_month>[01][0-9])(?:[-/](?P<iso_day>[0-3][0-9]))?(?![0-9])"
    rf"|\b(?:(?P<before>[0-3]?[0-9])(?:st|nd|rd|th)?(?: of)?[ -])?(?P<month>{_MONTH})\b\.?"
    r"(?: (?P<after>[0-3]?[0-9])(?:st|nd|rd|th)?\b)?(?:,?[ -](?P<year>[12][0-9]{3})\b)?"
    r"|(?<![0-9.,])(?P<bare_year>[12][0-9]{3})(?![0-9]|[.,][0-9])",
    re.I,
)
_NUMERIC_DATE = re.compile(r"([0-3]?[0-9])[./-]([0-3]?[0-9])[./-]([12][0-9]{3})\b")


class Period(NamedTuple):
    """0 stands for a part that was not given."""

    year: int
    month: int = 0
    day: int = 0
    text: str = ""

    @property
    def start(self) -> str:
        return f"{self.year:04}-{self.month or 1:02}-{self.day or 1:02}"

    @property
    def end(self) -> str:
        last_day = self.day or calendar.monthrange(self.year or 2000, self.month or 12)[1]
        return f"{self.year:04}-{self.month or 12:02}-{last_day:02}"


def extract_periods(text: str) -> list[Period]:
    periods = []
    for match in _PERIOD.finditer(text):
        month = int(match["iso_month"] or _MONTH_NUMBERS.get((match["month"] or "").lower(), 0))
        year = int(match["iso_year"] or match["year"] or match["bare_year"] or 0)
        day = int(match["iso_day"] or match["before"] or match["after"] or 0)
        if month > 12:  # A range of years, such as 2018-19.
            month = day = 0
        if match[0] != "may":
            periods.append(Period(year, month, day, match[0].rstrip(".")))
    return periods


def parse_date_column(cells: Sequence[str]) -> dict[str, Period]:
    """The date in each of `cells` that has one. Empty if they do not show whether the day or the month is first."""
    numeric = {cell: tuple(map(int, match.groups())) for cell in cells if (match := _NUMERIC_DATE.match(cell))}
    is_day_first, is_month_first = (any(parts[index] > 12 for parts in numeric.values()) for index in (0, 1))
    if numeric and is_day_first == is_month_first:
        return {}
    dates = {cell: Period(y, *((b, a) if is_day_first else (a, b))) for cell, (a, b, y) in numeric.items()}
    return {cell: period for cell in cells for period in extract_periods(cell[:40])[:1] if period.month} | dates
