"""One spelling, for every format, of superscripts, subscripts, checkboxes and list numbers."""

import re
import unicodedata

from ...state.documents import CHECKED, UNCHECKED

# Readers wrap runs in control characters, so that `resolve_scripts` sees adjacent runs and their context.
_SCRIPT = re.compile("\x01([^\x01-\x04]*)\x02|\x03([^\x01-\x04]*)\x04")
_ATTACHED = re.compile(r"st|nd|rd|th|er|re|ère|e|ème|[ºª°®™©]|TM|SM")
_LENGTH_UNIT = re.compile(r"(?<![^\W\d])(?:[kcdm]?m|ft|yd)$")
_BOX_GLYPHS = {**dict.fromkeys("☐", UNCHECKED), **dict.fromkeys("☑☒🗹🗷", CHECKED)}
_BOX = re.compile(r"([☐☑☒🗹🗷])\ufe0f? ?|^([ \t]*(?:[-*+] |[0-9]{1,3}[.)] )?)\[([ xX✓✔])\] (?=\S)", re.MULTILINE)
# Adobe Symbol encoding of the letters a to z, and of the operators that differ from ASCII.
_GREEK = "αβχδεφγηιϕκλμνοπθρστυϖωξψζ"
_SYMBOL_FONT = {
    **{ord("a") + index: letter for index, letter in enumerate(_GREEK)},
    **{ord("A") + index: letter.upper() for index, letter in enumerate(_GREEK)},
    **dict(zip(b"-\xa3\xa5\xac\xad\xae\xaf\xb0\xb1\xb3\xb4", "−≤∞←↑→↓°±≥×", strict=True)),
    **dict(zip(b"\xb7\xb8\xb9\xba\xbb\xd6\xe5\xd2\xd3\xd4\xa0", "•÷≠≡≈√∑®©™€", strict=True)),
}
_DINGBAT_FONTS = {
    "wingdings": dict(zip(b"\xa8opqr\xfe\xfdx\xfc\xfb\xe0\xe8\xa7\xd8l", "☐☐☐☐☐☑☒☒✓✗→→•••", strict=True)),
    "wingdings2": dict(zip(b"\xa3\x2aRSTQPO", "☐☐☑☒☒☒✓✗", strict=True)),
}
_ROMAN = list(
    zip([1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1], "m cm d cd c xc l xl x ix v iv i".split(), strict=True)
)


def mark_superscript(text: str) -> str:
    return f"\x01{text}\x02"


def mark_subscript(text: str) -> str:
    return f"\x03{text}\x04"


def resolve_scripts(text: str) -> str:
    """Spells the marked runs of `text` so that none joins the number before it: "$40^2", but "3rd", "m²" and "CO2"."""
    if "\x01" not in text and "\x03" not in text:
        return text
    return _SCRIPT.sub(_format_script, text.replace("\x02\x01", "").replace("\x04\x03", ""))


def _format_script(match: re.Match[str]) -> str:
    content, before = match[0][1:-1], match.string[max(match.start() - 4, 0) : match.start()]
    if not (script := content.strip()) or _ATTACHED.fullmatch(script):
        return content
    separator = " " if content[-1].isspace() or match.string[match.end() : match.end() + 1].isdigit() else ""
    if match[2] is not None:
        return f"_{script}{separator}" if before[-1:].isdigit() else content
    if script in ("2", "3") and _LENGTH_UNIT.search(before):
        return "²³"[script == "3"] + separator
    return f"^{script}{separator}"


def format_checkbox(is_checked: bool) -> str:
    return f" {CHECKED if is_checked else UNCHECKED} "


def resolve_checkboxes(text: str) -> str:
    """Replaces ballot box characters, and "[ ]" or "[x]" at the start of a line, by their state in words."""
    if "] " not in text and (text.isascii() or not any(map(text.__contains__, _BOX_GLYPHS))):
        return text
    return _BOX.sub(
        lambda match: (
            f"{_BOX_GLYPHS[match[1]]} " if match[1] else f"{match[2]}{UNCHECKED if match[3] == ' ' else CHECKED} "
        ),
        text,
    )


def decode_symbols(text: str, font_name: str) -> str:
    """Maps `text` to Unicode if `font_name` is Symbol or Wingdings, whose codes may be offset by U+F000."""
    font = font_name.lower().replace(" ", "")
    if (table := _SYMBOL_FONT if font == "symbol" else _DINGBAT_FONTS.get(font)) is None:
        return text
    codes = (ord(char) - 0xF000 if "\uf000" <= char <= "\uf0ff" else ord(char) for char in text)
    return "".join(table.get(code) or (chr(code) if font == "symbol" or not 32 < code < 256 else "•") for code in codes)


def format_ordinal(value: int, style: str) -> str:
    """`style` is the first number of the sequence: "1", "01", "a", "A", "i" or "I"."""
    if style not in ("a", "A", "i", "I") or not 0 < value < 4000:
        return f"{value:02}" if style == "01" else str(value)
    if style in "aA":
        return chr(ord(style) + (value - 1) % 26) * ((value - 1) // 26 + 1)
    numeral = ""
    for amount, letters in _ROMAN:
        count, value = divmod(value, amount)
        numeral += letters * count
    return numeral.upper() if style == "I" else numeral


def expand_ligatures(text: str) -> str:
    """Replaces Latin ligatures and Hebrew and Arabic presentation forms by their letters."""
    return re.sub("[\ufb00-\ufdff\ufe70-\ufefc]+", lambda match: unicodedata.normalize("NFKC", match[0]), text)


def collapse_whitespace(text: str) -> str:
    return " ".join(text.split())
