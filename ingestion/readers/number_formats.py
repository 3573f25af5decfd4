"""Formats a spreadsheet number as its format code displays it. Dates use ISO 8601, which has only one reading."""

import datetime
import math
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from .builder import clean_text
from .grid import FormattedNumber

BUILTIN_FORMATS = {
    1: "0",
    2: "0.00",
    **dict.fromkeys([3, 5, 6, 37, 38, 41, 42], "#,##0"),
    **dict.fromkeys([4, 7, 8, 39, 40, 43, 44], "#,##0.00"),
    9: "0%",
    10: "0.00%",
    **dict.fromkeys([11, 48], "0.00E+00"),
    12: "# ?/?",
    13: "# ??/??",
    **dict.fromkeys([14, 15, 16, *range(27, 32), 36, *range(50, 59)], "yyyy-mm-dd"),
    17: "yyyy-mm",
    **dict.fromkeys([18, 20, 32], "h:mm"),
    **dict.fromkeys([19, 21, 33, 45, 47], "h:mm:ss"),
    22: "yyyy-mm-dd h:mm",
    46: "[h]:mm:ss",
}
"""By the id that ECMA-376 assigns. Built-in currency formats take their symbol from the viewer, so they show none."""

_TOKEN = re.compile(r'"[^"]*"|\[[^\[\]]*\]|[\\_*].|General|[eE][+-]0+|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?[0-9]+(?:\.[0-9]+)?)\]")
_ROUNDING = Context(prec=700, rounding=ROUND_HALF_UP)


class _Section(NamedTuple):
    prefix: str
    pattern: tuple[str, ...]
    """The tokens from the first digit placeholder to the last."""
    suffix: str
    codes: str
    """All tokens that are not quoted or escaped, in lower case."""
    condition: tuple[str, float] | None


def format_number(value: float, format_code: str, uses_1904_epoch: bool = False) -> str:
    if not math.isfinite(value) or format_code in ("General", "", "@"):
        return f"{value:.15g}"
    sections = _parse_format(format_code[:255])
    section = _select_section(sections, value)
    if re.search("[ymdhs]", section.codes) and not re.search("[#?]|general", section.codes):
        return _format_date(value, section.codes, uses_1904_epoch)
    amount = Decimal(f"{abs(value):.15g}").scaleb(2 * ("%" in section.codes))
    has_own_sign = section is not sections[0] and any(sign in section.prefix + section.suffix for sign in "-−(")
    digits = _format_digits(amount, section) if section.pattern else ""
    text = FormattedNumber(
        clean_text("-" * (value < 0 and bool(digits) and not has_own_sign) + section.prefix + digits + section.suffix)
    )
    first = sections[0]
    is_identifier = "".join(first.pattern).startswith("00") or any(
        len(token) > 1 or token in "- " for token in first.pattern
    )
    # A scaled format such as 0.0,,"M" has a suffix that does not apply to the unscaled value.
    suffix = "" if "".join(first.pattern).endswith(",") else first.suffix.rstrip()
    exact = clean_text(f"{'-' * (value < 0)}{first.prefix.lstrip()}{amount.normalize():f}{suffix}")
    text.exact = str(text) if is_identifier and "e+" not in first.codes and "/" not in first.codes else exact
    return text


@lru_cache(maxsize=512)
def _parse_format(format_code: str) -> list[_Section]:
    groups: list[list[str]] = [[]]
    for token in _TOKEN.findall(format_code):
        if token == ";":
            groups.append([])
        else:
            groups[-1].append(token)
    return [_parse_section(tokens) for tokens in groups[:3] if "@" not in tokens] or [_parse_section(["General"])]


def _parse_section(tokens: list[str]) -> _Section:
    indexes = [index for index, token in enumerate(tokens) if re.fullmatch(r"(?i)[0#?]|general|e[+-]0+", token)]
    start, end = (indexes[0], indexes[-1] + 1) if indexes else (len(tokens), len(tokens))
    start -= bool(indexes) and tokens[start - 1 : start] == ["."]
    while tokens[end : end + 1] == [","]:
        end += 1
    codes = "".join(token for token in tokens if token[0] not in '"\\_*[' or re.fullmatch(r"(?i)\[[hms]+\]", token))
    condition = next(((match[1], float(match[2])) for match in map(_CONDITION.fullmatch, tokens) if match), None)
    prefix, suffix = ("".join(map(_get_literal, part)) for part in (tokens[:start], tokens[end:]))
    return _Section(prefix, tuple(tokens[start:end]), suffix, codes.lower(), condition)


def _get_literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    return {'"': token[1:-1], "\\": token[1:], "[": "", "_": "", "*": ""}.get(token[0], token)


def _select_section(sections: list[_Section], value: float) -> _Section:
    if not sections[0].condition:
        index = 1 if value < 0 else 2 if value == 0 else 0
        return sections[index if index < len(sections) else 0]
    for section in sections:
        operator, bound = section.condition or ("=", value)
        if ("<" if value < bound else ">" if value > bound else "=") in operator:
            return section
    return _parse_section(["General"])


def _format_digits(amount: Decimal, section: _Section) -> str:
    pattern = "".join(token for token in section.pattern if token in "0#?.,")
    integer_pattern, _, decimal_pattern = pattern.rstrip(",").partition(".")
    if "general" in section.codes:
        return f"{amount.normalize():f}"
    if "e+" in section.codes or "e-" in section.codes:
        return f"{float(amount):.{len(decimal_pattern)}E}"
    if "/" in section.pattern and "?" in section.pattern:
        whole, fraction = divmod(Fraction(amount).limit_denominator(99), 1)
        return " ".join(str(part) for part in (whole, fraction) if part) or "0"
    scaled = amount.scaleb(-3 * (len(pattern) - len(pattern.rstrip(","))))
    integer, _, decimals = f"{_ROUNDING.quantize(scaled, Decimal(1).scaleb(-len(decimal_pattern))):f}".partition(".")
    decimals = decimals.rstrip("0").ljust(decimal_pattern.count("0"), "0")
    if integer == "0" and not decimals and set(pattern) == {"?"}:
        return ""
    integer = integer.zfill(integer_pattern.count("0"))
    if "," in integer_pattern:
        integer = f"{int(integer):,}"
    elif not decimal_pattern:
        integer = _fill_placeholders(integer, [token for token in section.pattern if token not in ",."])
    return integer + f".{decimals}" * bool(decimals)


def _fill_placeholders(digits: str, tokens: list[str]) -> str:
    """Distributes `digits` from the right over a pattern with literals in it, such as 000-0000."""
    remaining, parts = list(digits), list[str]()
    for token in reversed(tokens):
        parts.append(_get_literal(token) if token not in "0#?" else remaining.pop() if remaining else "")
    return "".join([*remaining, *reversed(parts)])


def _format_date(serial: float, codes: str, uses_1904_epoch: bool) -> str:
    if not 0 <= serial < 2_900_000:
        return f"{serial:.15g}"
    seconds = round(serial * 86_400)
    if "[" in codes:
        return f"{seconds // 3600}:{seconds // 60 % 60:02}" + f":{seconds % 60:02}" * ("s" in codes)
    # The 1900 date system counts a 29 February 1900 that did not exist.
    epoch = datetime.datetime(1904, 1, 1) if uses_1904_epoch else datetime.datetime(1899, 12, 30 + (serial < 60))
    moment = epoch + datetime.timedelta(seconds=seconds)
    time = moment.strftime("%H:%M:%S" if "s" in codes else "%H:%M") if "h" in codes or "s" in codes else ""
    if "d" in codes:
        return f"{moment.date()} {time}".strip()
    return time or moment.strftime("%B %Y" if "m" in codes and "y" in codes else "%Y" if "y" in codes else "%B")
