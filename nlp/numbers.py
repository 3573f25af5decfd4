"""Parses written numbers, alone or as a table column, and recognizes the label of a total."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Literal, NamedTuple, cast

_CELL = re.compile(
    r"(?P<minus>[-−]?)(?P<before>[$€£¥₹] ?|[A-Z]{3} |)(?P<inner>[-−]?)"
    r"(?P<digits>[0-9](?:[0-9.,' ]{0,24}[0-9])?)(?P<after> ?[%$€£]| [A-Za-z]{1,8}|)"
)
_FORMATS = {
    # The integer part may be grouped in thousands or, with commas, in the Indian way.
    ".": re.compile(r"(?:[1-9][0-9]{0,2}(?:(?:[,'’ ][0-9]{3})+|(?:,[0-9]{2})+,[0-9]{3})|[0-9]+)(?:\.[0-9]+)?"),
    ",": re.compile(r"(?:[1-9][0-9]{0,2}(?:[.'’ ][0-9]{3})+|[0-9]+)(?:,[0-9]+)?"),
}
_LEADING_NUMBER = re.compile(r"[+~#]?([-−]?)[$€£]? ?([0-9]{1,18}(?:,[0-9]{3})*(?::[0-9]{2}){0,2}(?:\.[0-9]+)?)")
_TOTAL_LABEL = re.compile(r"(?:(?:grand )?totals?|sum)\W*", re.I)
_AGGREGATE_LABEL = re.compile(
    r"(?:sub-? ?|grand )?totals?\b.*|.{0,40}\b(?:sub)?totals?\W*|(?:average|mean|overall)\W*", re.I
)


def parse_decimal(digits: str, decimal_mark: Literal[".", ","]) -> Decimal | None:
    """The value of `digits`, or None if it is not a well-formed number with that `decimal_mark`."""
    if not _FORMATS[decimal_mark].fullmatch(digits):
        return None
    return Decimal(re.sub(f"[^0-9{decimal_mark}]", "", digits).replace(",", "."))


def parse_leading_number(text: str) -> Decimal | None:
    """The number that `text` opens with, as in "4th", "$12 (est.)" or the time "1:02.5", which gives seconds."""
    if not (match := _LEADING_NUMBER.match(text)):
        return None
    value = Decimal(0)
    for part in match[2].split(":"):
        value = 60 * value + Decimal(part.replace(",", ""))
    return -value if match[1] else value


def classify_row_label(label: str) -> Literal["total", "aggregate", "data"]:
    """A "total" sums the whole table. An "aggregate" is any other summary row, such as a subtotal or a mean."""
    return "total" if _TOTAL_LABEL.fullmatch(label) else "aggregate" if _AGGREGATE_LABEL.fullmatch(label) else "data"


class NumberColumn(NamedTuple):
    values: dict[str, Decimal]
    """By cell."""
    before: str
    after: str

    def format_value(self, value: Decimal) -> str:
        return f"{'-' * (value < 0)}{self.before}{abs(value):,f}{self.after}"


def parse_number_column(cells: Sequence[str]) -> NumberColumn | None:
    """None if a cell is no number, if units are mixed, or if 1.200 could be either of its readings."""
    matches = []
    for cell in set(cells) - {""}:
        if not (match := _CELL.fullmatch(cell)):
            return None
        matches.append(match)
    units = {(match["before"], match["after"]) for match in matches}
    point, comma = ({m[0]: parse_decimal(m["digits"], mark) for m in matches} for mark in (".", ","))
    readings = [values for values in (point, comma) if None not in values.values()]
    if len(units) != 1 or not readings or (len(readings) > 1 and any("." in m["digits"] for m in matches)):
        return None
    values = {m[0]: cast(Decimal, readings[0][m[0]]) * (-1 if m["minus"] or m["inner"] else 1) for m in matches}
    return NumberColumn(values, *units.pop())
