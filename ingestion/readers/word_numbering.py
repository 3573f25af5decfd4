"""Computes the automatic numbers of Word paragraphs, which the file does not store."""

import re
from typing import NamedTuple

from .inline import decode_symbols, format_ordinal
from .package import Element, get_attribute, get_child_value, is_enabled, parse_integer

_STYLES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"}


class _Level(NamedTuple):
    format: str
    template: str
    start: int
    is_legal: bool
    """All levels in the label are decimal."""
    style_id: str
    restarts: bool


class Numbering:
    def __init__(self, roots: list[Element]) -> None:
        definitions = {
            get_attribute(definition, "abstractNumId"): definition
            for root in roots
            for definition in root.iterchildren("{*}abstractNum")
        }
        style_links = {get_child_value(definition, "styleLink"): key for key, definition in definitions.items()}
        self._lists: dict[str, tuple[str, dict[int, _Level]]] = {}
        self._pending_starts: dict[str, dict[int, int]] = {}
        self._counters: dict[str, dict[int, int]] = {}
        for instance in (instance for root in roots for instance in root.iterchildren("{*}num")):
            list_id, key = get_attribute(instance, "numId"), get_child_value(instance, "abstractNumId")
            if link := get_child_value(definitions.get(key), "numStyleLink"):
                key = style_links.get(link, key)
            levels = [*(definitions[key].iter("{*}lvl") if key in definitions else ()), *instance.iter("{*}lvl")]
            self._lists[list_id] = key, {_get_index(level): _parse_level(level) for level in levels}
            self._pending_starts[list_id] = {
                _get_index(override): parse_integer(start)
                for override in instance.iterchildren("{*}lvlOverride")
                if (start := get_child_value(override, "startOverride"))
            }

    def advance_counter(self, list_id: str, level_text: str, style_id: str) -> tuple[int, str]:
        """Counts one paragraph. Returns its depth from 1 and its label, or (0, "") if it is in no list."""
        key, levels = self._lists.get(list_id, ("", {}))
        linked = next((index for index, level in levels.items() if style_id and level.style_id == style_id), 0)
        if (index := parse_integer(level_text, linked)) not in levels:
            return 0, ""
        # Instances of one definition continue each other's numbers, unless they override the start.
        level, counters = levels[index], self._counters.setdefault(key, {})
        counters[index] = self._pending_starts[list_id].pop(index, counters.get(index, level.start - 1) + 1)
        for other, definition in levels.items():
            if other < index:
                counters.setdefault(other, definition.start)
            elif other > index and definition.restarts:
                counters.pop(other, None)

        def format_level(match: re.Match[str]) -> str:
            other = int(match[1]) - 1
            style = "1" if level.is_legal or other not in levels else _STYLES.get(levels[other].format, "1")
            return format_ordinal(counters.get(other, 1), style)

        if level.format == "bullet":
            return index + 1, level.template if level.template in ("☑", "☒") else ""
        return index + 1, re.sub("%([1-9])", format_level, level.template) if level.format != "none" else ""


def _get_index(element: Element) -> int:
    return min(max(parse_integer(get_attribute(element, "ilvl")), 0), 8)


def _parse_level(level: Element) -> _Level:
    font = get_attribute(level.find("{*}rPr/{*}rFonts"), "ascii")
    return _Level(
        get_child_value(level, "numFmt"),
        decode_symbols(get_child_value(level, "lvlText")[:100], font),
        parse_integer(get_child_value(level, "start"), 1),
        is_enabled(level.find("{*}isLgl")),
        get_child_value(level, "pStyle"),
        get_child_value(level, "lvlRestart") != "0",
    )
