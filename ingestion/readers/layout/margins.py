"""Removes running headers, footers and page numbers."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from .geometry import Page, Segment, group_lines

_PAGE_NUMBER = re.compile(r"\W{0,2}(?:[A-Z]-)?[0-9]{1,4}\W{0,2}")
_MARGIN_FRACTION, _MAX_LINES = 0.13, 3


def remove_running_text(pages: list[Page], body_size: float) -> str:
    """Returns the running header of the first page, or "". Text larger than `body_size` is a heading, and stays."""
    candidates = [
        (page, line, _list_keys(page, line)) for page in pages for line in _iter_margin_lines(page, body_size)
    ]
    counts = Counter(key for _, key in {(page.number, key) for page, _, keys in candidates for key in keys})
    threshold, header = 2 if len(pages) < 6 else 3, ""
    for page, line, keys in candidates:
        if any(counts[key] >= threshold for key in keys):
            removed = set(line)
            page.segments = [segment for segment in page.segments if segment not in removed]
            if page is pages[0] and line[0].top < page.height / 2 and counts[keys[0]] >= threshold:
                header = header or " ".join(segment.text for segment in line)
    return header


def _iter_margin_lines(page: Page, body_size: float) -> Iterator[list[Segment]]:
    """Yields the outermost lines that lie in the top or bottom margin, with a gap between them and the body."""
    lines = group_lines(page.segments)
    for ordered in (lines, lines[::-1]) if len(lines) > 1 else ():
        pending: list[list[Segment]] = []
        for line, inner in pairwise(ordered[: _MAX_LINES + 1]):
            first = line[0]
            # A page printed from HTML has its number wherever its text ends.
            is_number = line is ordered[0] and len(line) == 1 and _PAGE_NUMBER.fullmatch(first.text)
            distance = first.top if ordered is lines else page.height - first.bottom
            is_table_row = len(line) > 1 and len(inner) > 1 and abs(inner[0].top - first.top) < 2.5 * first.size
            if not is_number and (
                distance > _MARGIN_FRACTION * page.height or first.size > 1.25 * body_size or is_table_row
            ):
                break
            pending.append(line)
            if is_number or abs(inner[0].top - first.top) > 1.6 * first.size:
                yield from pending
                pending = []


def _list_keys(page: Page, line: list[Segment]) -> list[str]:
    """The text of `line`, and that text with each number in turn made relative to the page number."""
    text = " ".join(segment.text for segment in line)[:300]
    numbers = list(re.finditer("[0-9]{1,6}", text))
    return [text, *(f"{text[: n.start()]}\0{int(n[0]) - page.number}\0{text[n.end() :]}" for n in numbers[:8])]
