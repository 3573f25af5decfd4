"""Turns the characters of a PDF page into segments.

A call into PDFium for every character would triple the reading time. Only the ends of words and the numbers are
measured, and other characters when a superscript, a strikethrough or right-to-left text is near.
"""

import ctypes
import math
import re
from collections import Counter, deque
from functools import cached_property, lru_cache
from itertools import pairwise, repeat

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

from ....state.text import sanitize_text
from ..inline import decode_symbols, expand_ligatures, resolve_scripts
from ..layout.bidi import RIGHT_TO_LEFT, order_logically
from ..layout.geometry import Page, Rule, Segment
from .graphics import Frame, bind_function, get_address, render_upright
from .words import group_words

_get_char_box = bind_function(
    raw.FPDFText_GetLooseCharBox, ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p
)
_get_font_info = bind_function(
    raw.FPDFText_GetFontInfo,
    ctypes.c_ulong,
    ctypes.c_void_p,
    ctypes.c_int,
    ctypes.c_char_p,
    ctypes.c_ulong,
    ctypes.c_void_p,
)
_LEADER = re.compile(r"\.(?: ?\.){4,}|_{4,}")
_RULE_SCALE = 2
_HYPHEN = 0xFFFE
"""PDFium's code for a hyphen at the end of a line."""


class PageText:
    def __init__(self, page: pdfium.PdfPage, number: int) -> None:
        self._text_page = page.get_textpage()
        self._handle = get_address(self._text_page.raw)
        count = self._text_page.count_chars()
        text = self._text_page.get_text_range(errors="replace") if count > 0 else ""
        if len(text) != count:
            # Offsets into the text must be PDFium's character indexes.
            text = "".join(
                chr(min(raw.FPDFText_GetUnicode(self._text_page, index), 0x10FFFF)) for index in range(count)
            )
        self._text = text.replace("\x02", chr(_HYPHEN))
        if ".." in text or ". ." in text or "__" in text:
            self._text = _LEADER.sub(lambda match: " " * len(match[0]), self._text)
        self._font_buffer = ctypes.create_string_buffer(128)
        self._edits: dict[int, str] = {}
        """Replacements for single characters, by index."""
        angles = (raw.FPDFText_GetCharAngle(self._text_page, index) for index in range(0, count, count // 7 + 1))
        turns = Counter(-round(2 * angle / math.pi) % 4 for angle in angles if angle >= 0)
        self.frame = Frame(page.get_bbox(), max(turns, key=turns.__getitem__, default=page.get_rotation() // 90))
        _, _, width, height = self.frame.convert_box(*self.frame.box)
        self._page = Page(
            number, max(width, 1), max(height, 1), (page.get_rotation() // 90 - self.frame.text_turns) % 4
        )

    def build_page(self, rules: list[Rule], hidden_counts: Counter[str]) -> Page:
        page = self._page
        page.rules = rules
        codes = np.frombuffer(self._text.encode("utf-32-le", "surrogatepass"), np.uint32)
        is_visible = (codes > 32) & (codes != 0xA0) & (codes != 0x3000)
        is_start = is_visible & np.concatenate(([True], ~is_visible[:-1] | (codes[:-1] == _HYPHEN)))
        is_end = is_visible & np.concatenate((~is_visible[1:] | is_start[1:], [True]))
        is_digit = (codes >= 48) & (codes <= 57)
        is_measured = is_start | is_end | is_digit | (is_visible & np.roll(is_digit, 1))
        if not len(indexes := np.flatnonzero(is_measured)):
            return page
        boxes = self._measure_chars(indexes)
        hidden_counts["struck text"] += self._remove_struck(rules, indexes, boxes)
        self._mark_superscripts(indexes, boxes, is_start[indexes])
        is_symbol = (codes >> 8 == 0xF0) | (codes == 0xA8) | (is_start & is_end & (codes > 57) & (codes < 256))
        for index in np.flatnonzero(is_symbol).tolist():
            font = self._get_font_name(index).rpartition("+")[2].removesuffix("MT").removesuffix("-Regular")
            if (symbol := decode_symbols(self._text[index], font)) != self._text[index]:
                self._edits.setdefault(index, symbol)
        starts, ends = np.flatnonzero(is_start), np.flatnonzero(is_end)
        first_boxes, last_boxes = boxes[:, is_start[indexes]], boxes[:, is_end[indexes]]
        chars = list(self._text) if self._edits else None
        for index, replacement in self._edits.items() if chars else ():
            chars[index] = replacement  # pyright: ignore[reportOptionalSubscript]
        is_bidirectional = ((codes >= 0x590) & (codes <= 0x8FF) | (codes >= 0xFB1D) & (codes <= 0xFEFC)).any()
        for start, end, *box, size, is_rotated in group_words(
            codes, starts, ends, first_boxes, last_boxes, bool(is_bidirectional)
        ):
            text = "".join(chars[start:end]) if chars else self._text[start:end]
            if box[2] < 0 or box[3] < 0 or box[0] > page.width or box[1] > page.height:
                hidden_counts["text outside the page"] += 1
            elif is_bidirectional and RIGHT_TO_LEFT.search(text):
                page.segments += self._order_bidirectional(start, end, size)
            elif text := _clean_segment(text):
                is_bold = len(text) < 130 and not text[0].islower() and self._is_bold(start, end, text)
                page.segments.append(Segment(text, box[0], box[1], box[2], box[3], size, is_bold, is_rotated))
        return page

    def _measure_chars(self, indexes: NDArray[np.intp]) -> NDArray[np.float32]:
        """The left, top, right and bottom of the characters at `indexes`, as 4 rows."""
        boxes = np.zeros((len(indexes), 4), np.float32)
        address = boxes.ctypes.data
        deque(map(_get_char_box, repeat(self._handle), indexes.tolist(), range(address, address + boxes.nbytes, 16)), 0)
        left, top, right, bottom = np.nan_to_num(boxes, copy=False, posinf=0, neginf=0).T
        return np.array(self.frame.convert_box(left, bottom, right, top))

    def _get_baseline(self, index: int) -> float:
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self._text_page.raw, int(index), x, y)
        return self.frame.convert_box(x.value, y.value, x.value, y.value)[1]

    def _get_font_name(self, index: int) -> str:
        self._font_buffer.value = b""
        _get_font_info(self._handle, index, self._font_buffer, len(self._font_buffer), None)
        return self._font_buffer.value.decode("latin-1")

    def _is_bold(self, start: int, end: int, text: str) -> bool:
        if text[-1] in ".,;" or (len(text) < 15 and not any(map(str.isalpha, text))):
            return False
        return _is_bold_font(self._get_font_name(start)) and _is_bold_font(self._get_font_name(end - 1))

    def _remove_struck(self, rules: list[Rule], indexes: NDArray[np.intp], boxes: NDArray[np.float32]) -> int:
        """Removes the text under each rule that runs through its middle and ends where it does. Returns their count."""
        if not rules:
            return 0
        left, top, right, bottom = boxes
        heights = np.sort([rule.y for rule in rules])
        upper, lower = top + 0.4 * (bottom - top), top + 0.7 * (bottom - top)
        crossed = np.flatnonzero(np.searchsorted(heights, upper) < np.searchsorted(heights, lower))
        count = 0
        for y, rule_left, rule_right in rules if len(crossed) else ():
            on_line = crossed[(upper[crossed] < y) & (y < lower[crossed])]
            near = on_line[(right[on_line] > rule_left) & (left[on_line] < rule_right)]
            if not len(near) or indexes[near[-1]] - indexes[near[0]] > 500:
                continue
            span = np.arange(max(indexes[near[0]] - 30, 0), min(indexes[near[-1]] + 30, len(self._text)))
            lefts, tops, rights, bottoms = self._measure_chars(span)
            is_crossed = np.abs((y - tops) / np.maximum(bottoms - tops, 0.1) - 0.55) < 0.15
            inside = is_crossed & (lefts + rights > 2 * rule_left) & (lefts + rights < 2 * rule_right)
            tolerance = 0.5 * (bottom - top)[near[0]]
            if not inside.any() or max(lefts[inside].min() - rule_left, rule_right - rights[inside].max()) > tolerance:
                continue
            # An arrow or an operator may be drawn as a symbol with a rule through it.
            has_word = any(self._text[index].isalnum() for index in span[inside].tolist())
            if has_word and self._is_rule_visible(Rule(y, rule_left, rule_right), tolerance):
                self._edits |= {index: "" for index in span[inside].tolist() if not self._text[index].isspace()}
                count += 1
        return count

    @cached_property
    def _pixels(self) -> NDArray[np.uint8]:
        return render_upright(self._text_page.page, self._page, _RULE_SCALE)

    def _is_rule_visible(self, rule: Rule, margin: float) -> bool:
        """A rule may be clipped or painted over. A visible one differs from the background along its whole length."""
        scale = self._pixels.shape[1] / self._page.width
        top, bottom, left, right = (
            max(round(scale * x), 0) for x in (rule.y - margin, rule.y + margin, rule.left, rule.right)
        )
        area = self._pixels[top:bottom, left:right].astype(np.int16)
        if not area.size:
            return False
        background = np.median(np.concatenate((area[0], area[-1])))
        is_inked = np.abs(area[len(area) // 4 : 3 * len(area) // 4 + 1] - background) > 25
        return bool(is_inked.mean(axis=1).max() > 0.9)

    def _mark_superscripts(
        self, indexes: NDArray[np.intp], boxes: NDArray[np.float32], is_start: NDArray[np.bool_]
    ) -> None:
        """Marks raised characters in `_edits`, and lowers their `boxes` to the line that they belong to."""
        left, top, right, bottom = boxes
        height, rise, gap = bottom - top, bottom[:-1] - bottom[1:], left[1:] - right[:-1]
        base = np.maximum(height[:-1], height[1:])
        is_near = (gap > -0.5 * base) & ((gap < 0.6 * base) | ~is_start[1:]) & (np.abs(rise) < 0.8 * base)
        rises = is_near & (rise > 0.22 * base) & (height[1:] < 1.02 * height[:-1]) & (top[1:] < top[:-1] + 0.2 * base)
        falls = is_near & (rise < -0.22 * base) & (height[:-1] < 0.9 * height[1:]) & (top[:-1] < top[1:] + 0.2 * base)
        done = -1
        for position in np.flatnonzero(rises | falls).tolist():
            if position <= done:
                continue
            step = 1 if rises[position] else -1
            anchor = position if step > 0 else position + 1
            near_end = far_end = anchor + step
            while (
                0 <= far_end + step < len(indexes)
                and is_near[min(far_end, far_end + step)]
                and abs(bottom[far_end + step] - bottom[near_end]) < 0.1 * base[position]
            ):
                far_end += step
            first, last = sorted((near_end, far_end))
            start, end = int(indexes[first]), int(indexes[last])
            # A box depends on its font's descent, so the baselines confirm the rise.
            if (
                end - start > 12
                or self._get_baseline(indexes[anchor]) - self._get_baseline(indexes[near_end]) < 0.15 * base[position]
            ):
                continue
            limit = bottom[near_end] + 0.1 * base[position]
            while (
                not is_start[first]
                and start - 1 > indexes[first - 1]
                and self._measure_chars(np.array([start - 1]))[3, 0] < limit
            ):
                start -= 1
            while (
                last + 1 < len(indexes)
                and not is_start[last + 1]
                and end + 1 < indexes[last + 1]
                and self._measure_chars(np.array([end + 1]))[3, 0] < limit
            ):
                end += 1
            self._edits[start] = "\x01" + self._edits.get(start, self._text[start])
            self._edits[end] = self._edits.get(end, self._text[end]) + "\x02"
            # PDFium inserts a line break where the baseline moves.
            for edge in (first - 1, last):
                if 0 <= edge < len(gap) and is_start[edge + 1] and is_near[edge] and gap[edge] < 0.12 * base[position]:
                    self._edits |= dict.fromkeys(range(indexes[edge] + 1, indexes[edge + 1]), "")
            top[first : last + 1], bottom[first : last + 1], done = top[anchor], bottom[anchor], last

    def _order_bidirectional(self, start: int, end: int, size: float) -> list[Segment]:
        """The segments of one line that has right-to-left text, from right to left."""
        indexes = [index for index in range(start, end) if not self._text[index].isspace()]
        boxes = self._measure_chars(np.array(indexes)).T.tolist()
        glyphs: list[Segment] = []
        for index, (left, top, right, bottom) in zip(indexes, boxes, strict=True):
            char = self._edits.get(index, self._text[index]).strip("\x01\x02")
            if glyphs and (glyphs[-1].left, glyphs[-1].right) == (left, right):
                glyphs[-1].text += char
            elif char:
                glyphs.append(Segment(char, left, top, right, bottom, size))
        glyphs.sort(key=lambda glyph: glyph.center)
        cells: list[list[Segment]] = []
        for glyph in glyphs:
            if not cells or glyph.left - cells[-1][-1].right > 0.9 * size:
                cells.append([])
            cells[-1].append(glyph)
        segments = []
        for cell in reversed(cells):
            visual = [cell[0].text]
            for previous, glyph in pairwise(cell):
                visual += [" ", glyph.text] if glyph.left - previous.right > 0.12 * size else [glyph.text]
            if text := _clean_segment(order_logically(visual)):
                segments.append(Segment(text, cell[0].left, cell[0].top, cell[-1].right, cell[0].bottom, size))
        return segments


@lru_cache(maxsize=256)
def _is_bold_font(name: str) -> bool:
    return bool(re.search("bold|black|heavy|demi|-medi$|cmbx|sfbx", name, re.IGNORECASE))


def _clean_segment(text: str) -> str:
    if not text.isprintable() or (not text.isascii() and max(text) >= "\ufb00"):
        text = resolve_scripts(" ".join(text.split())).replace(chr(_HYPHEN), "-").replace("\xad", "-")
        text = expand_ligatures(sanitize_text(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")))
    return " ".join(text.split())
