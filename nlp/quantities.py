"""Amounts and dates, reduced to values so that $85M equals 85 million dollars."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal

from .numbers import parse_decimal

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_WORDS = {
    **{word: n for n, word in enumerate(_SMALL.split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), 2)},
    **{word: n for n, word in enumerate(_ORDINALS.split(), 1)},
    **{"twice": 2, "dozen": 12},
}
SCALES = {
    **{"hundred": 2, "thousand": 3, "k": 3, "million": 6, "mn": 6, "mio": 6, "m": 6},
    **{"billion": 9, "bn": 9, "b": 9, "trillion": 12, "tn": 12},
}
_UNITS = {
    **dict.fromkeys(["%", "percent", "per cent"], "%"),
    **dict.fromkeys(["$", "usd", "dollar", "dollars"], "$"),
    **dict.fromkeys(["€", "eur", "euro", "euros"], "€"),
    **dict.fromkeys(["£", "gbp"], "£"),
    **{unit + s: unit for unit in ("minute", "hour", "day", "week", "month", "year") for s in ("", "s")},
    **{unit: unit for unit in ("kw", "mw", "kwh", "mwh", "kg", "mg", "km", "mb", "gb", "tb")},
}
MONTHS = "January February March April May June July August September October November December".split()
_MONTH = "|".join(f"{month}|{month[:3]}" for month in MONTHS) + "|Sept"


def _build_alternation(words: dict[str, int] | dict[str, str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


_AMOUNT = re.compile(
    r"(?P<minus>(?<![^\s(:])[-−])?(?P<sign>[$€£]|\b(?:USD|EUR|GBP))? ?"
    r"(?:(?P<digits>[0-9]{1,3}(?:[ '’][0-9]{3})+(?![0-9])(?:[.,][0-9]+)?|[0-9]{1,30}(?:[.,][0-9]{1,30}){0,6})"
    rf"|\b(?P<word>{_build_alternation(_WORDS)})(?:(?<=ty)[- ](?P<ones>{'|'.join(_SMALL.split()[1:10])}))?\b)"
    rf"(?:[ -]?(?P<scale>{_build_alternation(SCALES)})\b)?(?:[ -]?(?P<unit>{_build_alternation(_UNITS)})(?![a-z]))?",
    re.IGNORECASE,
)
_ISO_DATE = re.compile(r"\b([0-9]{4})[-/](0[1-9]|1[0-2])[-/]([0-9]{2})\b")
_DATE = re.compile(
    rf"(?:\b(?P<before>[0-9]{{1,2}})(?:st|nd|rd|th|\.)?(?: of)? )?\b(?P<month>{_MONTH})\b"
    r"(?:\.? (?P<after>[0-9]{1,2})(?:st|nd|rd|th)?\b)?"
    r"|\b(?P<weekday>(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day)"
)
_NUMERIC_DATE = re.compile(r"\b([0-9]{1,2})[./]([0-9]{1,2})[./][0-9]{4}\b")
_SHORT_YEAR = re.compile(r"\b([12][0-9])[0-9]{2}[–/-]([0-9]{2})\b(?!-)")


@dataclass(frozen=True)
class Quantity:
    text: str
    values: frozenset[Decimal | str]
    """Several where the spelling allows it: 5m is five million, or five metres."""
    unit: str = ""
    is_required: bool = True
    """False for words that are often no figure at all, such as "one" and "second"."""

    def equals(self, other: Quantity) -> bool:
        return bool(self.values & other.values) and (self.unit == other.unit or not (self.unit and other.unit))


def extract_quantities(text: str) -> list[Quantity]:
    text = " ".join(unicodedata.normalize("NFKC", text).replace("*", "").split())
    text = _ISO_DATE.sub(lambda m: f"{m[3]} {MONTHS[int(m[2]) - 1]} {m[1]}", text)
    quantities = [_parse_amount(match) for match in _AMOUNT.finditer(text)]
    for match in _DATE.finditer(text):
        quantities += _parse_date(match)
    for match in _NUMERIC_DATE.finditer(text):
        a, b = int(match[1]), int(match[2])
        days = {f"{MONTHS[m - 1][:3]}{suffix}" for d, m in ((a, b), (b, a)) if 1 <= m <= 12 for suffix in ("", f" {d}")}
        quantities.append(
            Quantity(match[0], frozenset([*days, *map(Decimal, re.split("[./]", match[0]))]), is_required=False)
        )
    quantities += [
        Quantity(m[0], frozenset([Decimal(m[1] + m[2])]), is_required=False) for m in _SHORT_YEAR.finditer(text)
    ]
    return quantities


def find_missing_quantities(claim: str, evidence: str) -> list[Quantity]:
    stated = extract_quantities(evidence)
    return [
        quantity
        for quantity in extract_quantities(claim)
        if quantity.is_required and not any(map(quantity.equals, stated))
    ]


def _parse_amount(match: re.Match[str]) -> Quantity:
    word, scale = (match["word"] or "").lower(), (match["scale"] or "").lower()
    if word:
        values: set[Decimal | str] = {Decimal(_WORDS[word] + _WORDS.get((match["ones"] or "").lower(), 0))}
    else:
        values = {_parse_digits(match["digits"])}
    if match["minus"] and not match[0].startswith("- "):
        values = {-value if isinstance(value, Decimal) else value for value in values}
    if scale:
        scaled: set[Decimal | str] = {value.scaleb(SCALES[scale]) for value in values if isinstance(value, Decimal)}
        may_be_a_unit = len(scale) == 1 and not match["sign"] and not match["unit"] and match["scale"].islower()
        values = scaled | values if may_be_a_unit or not scaled else scaled
    unit = _UNITS.get((match["sign"] or match["unit"] or "").lower(), "")
    vague = word in ("one", "twice", "dozen", *_ORDINALS.split()[:2]) and not scale and not unit
    return Quantity(match[0].strip(), frozenset(values), unit, not vague)


def _parse_digits(digits: str) -> Decimal | str:
    """A decimal point is preferred where both readings are possible. A version number stays a string."""
    ungrouped = re.sub("[ '’]", "", digits)
    return next((value for mark in (".", ",") if (value := parse_decimal(ungrouped, mark)) is not None), ungrouped)


def _parse_date(match: re.Match[str]) -> list[Quantity]:
    if match["weekday"]:
        return [Quantity(match[0], frozenset([match["weekday"]]))]
    month = match["month"][:3]
    day = match["before"] or match["after"]
    if not day:
        return [Quantity(match[0], frozenset([month]), is_required=match.start() > 0 or month != "May")]
    return [
        Quantity(match[0], frozenset([f"{month} {int(day)}"])),
        Quantity(match[0], frozenset([month]), is_required=False),
    ]
