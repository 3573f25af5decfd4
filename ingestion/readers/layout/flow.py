"""Joins lines into paragraphs, across columns and pages, and adds them to the document with the tables."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from ....state.documents import Region
from ..builder import DocumentBuilder
from ..grid import classify_cell
from ..inline import resolve_checkboxes
from .bidi import RIGHT_TO_LEFT
from .geometry import Page, Segment
from .hyphens import HyphenResolver
from .margins import remove_running_text
from .tables import PageTable, find_tables

_FINISHED = re.compile(r"[.!?:。！？؟][\"”’)]?(?:\^\S{1,6})?$")
_SENTENCE_END = re.compile(r"(?<=[^\s.]{3}[.!?])\s+(?=[A-Z“\"])|(?<=。)(?=.)")
_BULLET = re.compile(r"[•●○▪■◦·‣➢►] ?|[-–*] (?=\D)")
_ITEM_START = re.compile(
    r"\(?(?:[0-9]{1,2}|[a-z]|[ivx]{2,4})\) |[0-9]{1,2}(?:\.[0-9]{1,2})*\.? (?=[A-Z])|\^|\[(?:not )?checked\]|[☐☑☒]"
)
_LABELLED = re.compile(r"[A-Z][^:.,]{1,40}: \S")
_NOT_HEADING = re.compile(r"^[(\[^a-z]|[.,;:]$|: .*\d|[$€£%=☐☑☒]|checked\]")


@dataclass
class _Paragraph:
    page: Page
    lines: list[tuple[Page, Segment]] = field(default_factory=list)
    is_full: bool = False
    """Its last line reaches the right margin."""

    @property
    def last_line(self) -> Segment:
        return self.lines[-1][1]


def add_pages(pages: list[Page], builder: DocumentBuilder) -> None:
    sizes = Counter[tuple[int, bool]]()
    for page in pages:
        for segment in page.segments:
            if len(segment.text) > 20 or len(pages) < 3:
                sizes[round(2 * segment.size), segment.is_bold] += len(segment.text)
    body_size, is_body_bold = max(sizes, key=sizes.__getitem__, default=(10**6, False))
    running_header = remove_running_text(pages, body_size / 2)
    hyphens = HyphenResolver(pages)
    items: list[_Paragraph | PageTable | Page] = []
    for page in pages:
        _append_page(page, items)
    levels = {
        id(item): _get_heading_level(item, body_size / 2, is_body_bold)
        for item in items
        if isinstance(item, _Paragraph)
    }
    later_levels = {levels[id(item)] for item in items if isinstance(item, _Paragraph) and item.page.number > 2} - {0}
    for item in items:
        if isinstance(item, PageTable):
            builder.is_ocr = item.segments[0].is_ocr
            builder.page = item.rows[0].region.page or builder.page if item.rows[0].region else None
            builder.add_table(item.rows)
        elif isinstance(item, Page):
            builder.page = item.number or builder.page
            for text, author in item.comments:
                builder.add_comment(text, author)
            if item.number == 2 and len(pages) > 5 and min(later_levels, default=3) > 1:
                # The large type of a cover page does not head the rest of the document.
                builder.close_headings(1)
        else:
            _add_paragraph(item, levels[id(item)], hyphens, builder)
    builder.is_ocr = False
    builder.document.title = builder.document.title or running_header


def _append_page(page: Page, items: list[_Paragraph | PageTable | Page]) -> None:
    """Appends the paragraphs and tables of `page`, and then `page` itself to mark its end."""
    tables = {segment: table for table in find_tables(page) for segment in table.segments}
    units: list[Segment | PageTable] = []
    seen_tables: set[int] = set()
    for segment in page.segments:
        previous = units[-1] if units else None
        if table := tables.get(segment):
            units += [table] * (id(table) not in seen_tables)
            seen_tables.add(id(table))
        elif (
            isinstance(previous, Segment)
            and previous.is_on_line(segment)
            and (segment.left > previous.left or RIGHT_TO_LEFT.search(previous.text))
            and not (len(previous.text) > 30 < len(segment.text) and segment.left - previous.right > 2 * segment.size)
        ):
            previous.absorb(segment)
        else:
            units.append(segment)
    current = _find_unfinished(items, units[0]) if units else None
    for index, unit in enumerate(units):
        if isinstance(unit, PageTable):
            if index or not _extend_table(items, unit):
                items.append(unit)
            current = None
            continue
        if not (current and _continues_paragraph(current, unit, page)):
            items.append(current := _Paragraph(page))
        elif current.page is not page and (end := _SENTENCE_END.search(unit.text)):
            # Only the sentence that crosses the break is counted to the earlier page.
            current.lines.append((page, replace(unit, text=unit.text[: end.start()])))
            unit.text = unit.text[end.end() :]
            items.append(current := _Paragraph(page))
        current.lines.append((page, unit))
        current.is_full = _reaches_margin(unit, units[max(index - 3, 0) : index + 4], units[index + 1 : index + 2])
        if current.page is not page and _FINISHED.search(unit.text[-12:]):
            current = None
    items.append(page)


def _find_unfinished(items: list[_Paragraph | PageTable | Page], first: Segment | PageTable) -> _Paragraph | None:
    """The last paragraph of the previous page that is not a footnote, if its last sentence has not ended."""
    for item in reversed(items[-12:-1] if isinstance(first, Segment) else ()):
        if not isinstance(item, _Paragraph) or not isinstance(first, Segment):
            break
        if item.last_line.size > 0.93 * first.size and not item.lines[0][1].text.startswith("^"):
            return None if _FINISHED.search(item.last_line.text[-12:]) else item
    return None


def _extend_table(items: list[_Paragraph | PageTable | Page], table: PageTable) -> bool:
    """Appends `table` to the one that ends the previous page, if it has the same columns and no header of its own."""
    previous = items[-2] if len(items) > 1 else None
    if not isinstance(previous, PageTable) or len(previous.columns) != len(table.columns):
        return False
    first, size = table.rows[0], table.segments[0].size
    is_aligned = all(a.measure_overlap(b) > -size for a, b in zip(previous.columns, table.columns, strict=True))
    is_repeated = first.cells == previous.rows[0].cells
    is_similar = [classify_cell(cell) == "text" for cell in first.cells] == [
        classify_cell(cell) == "text" for cell in previous.rows[-1].cells
    ]
    is_closed = previous.rows[-1].cells[0].lower().startswith("total")
    if (
        not is_aligned
        or (is_repeated and is_closed)
        or not (is_repeated or not first.is_header or (is_similar and "year" not in map(classify_cell, first.cells)))
    ):
        return False
    previous.rows += table.rows[is_repeated:]
    items[-2], items[-1] = items[-1], previous
    return True


def _reaches_margin(line: Segment, neighbours: list[Segment | PageTable], following: list[Segment | PageTable]) -> bool:
    """Whether the first word of the `following` line would not have fitted on `line`."""
    width = line.right - line.left
    if width < 13 * line.size:
        return False
    margin = max(
        o.right - o.left for o in neighbours if isinstance(o, Segment) and o.left < line.right and line.left < o.right
    )
    word_length = next((len(o.text[:20].partition(" ")[0]) for o in following if isinstance(o, Segment)), 10)
    return width * (1 + (word_length + 8) / len(line.text)) > margin


def _continues_paragraph(paragraph: _Paragraph, line: Segment, page: Page) -> bool:
    previous_page, previous = paragraph.lines[-1]
    pitch = (line.top - previous.top) / line.size
    is_below = previous_page is page and pitch > 0
    if is_below and pitch < 2 and previous.text[-1] == "-" and previous.text[-2:-1].isalpha() and paragraph.is_full:
        return True
    tolerance = 0.35 if line.is_ocr or (is_below and line.text[0].islower() and paragraph.is_full) else 0.15
    if (
        abs(line.size - previous.size) > tolerance * line.size
        or _BULLET.match(line.text)
        or line.is_rotated != previous.is_rotated
    ):
        return False
    is_finished = _FINISHED.search(previous.text[-12:])
    if _ITEM_START.match(line.text) and (
        is_finished
        or not paragraph.is_full
        or line.text[0] in "[☐☑☒"
        or (previous.text.endswith((";", "; and", "; or")) and _ITEM_START.match(paragraph.lines[0][1].text))
    ):
        return False
    if not is_finished and line.text[0].islower():
        return not is_below or pitch < 3.2
    if (
        line.is_bold != previous.is_bold
        or (line.is_bold and line.text[0] == "(")
        or (_LABELLED.match(line.text) and _LABELLED.match(previous.text))
    ):
        return False
    if not paragraph.is_full:
        return False
    if not is_below:
        return not is_finished and (len(paragraph.lines) > 1 or len(previous.text) > 50)
    if not is_finished:
        return pitch < (2.3 if len(previous.text) > 60 else 1.6)
    is_indented = len(paragraph.lines) > 1 and line.left > previous.left + line.size
    return pitch < 1.45 and not is_indented


def _get_heading_level(paragraph: _Paragraph, body_size: float, is_body_bold: bool) -> int:
    """From 1, or 0 for body text."""
    first = paragraph.lines[0][1]
    if len(paragraph.lines) > 3 or first.is_rotated or not (first.is_bold or first.size > 1.15 * body_size):
        return 0
    text = " ".join(line.text for _, line in paragraph.lines)
    if (
        len(text) > 120
        or sum(map(str.isalpha, text)) < max(3, len(text) / 2)
        or _NOT_HEADING.search(text)
        or _BULLET.match(text)
    ):
        return 0
    if first.size > (1.5 if first.is_ocr else 1.15) * body_size:
        return 1 if first.size > 1.5 * body_size else 2
    return 3 if first.is_bold and not is_body_bold and first.size > 0.85 * body_size else 0


def _add_paragraph(paragraph: _Paragraph, level: int, hyphens: HyphenResolver, builder: DocumentBuilder) -> None:
    bullet = _BULLET.match(paragraph.lines[0][1].text)
    texts = [resolve_checkboxes(line.text).strip() for _, line in paragraph.lines]
    texts[0] = texts[0][bullet.end() if bullet else 0 :]
    regions: list[Region] = []
    offset = 0
    for index, (page, line) in enumerate(paragraph.lines):
        text, following, separator = texts[index], "".join(texts[index + 1 : index + 2]), ""
        if following and text[-1:] == "-" and text[-2:-1].isalnum():
            text = text if hyphens.is_part_of_word(text, following) else text[:-1]
        elif following and not ("\u3000" <= text[-1:] <= "\u9fff" and "\u3000" <= following[0] <= "\u9fff"):
            separator = " " * bool(text)
        regions.append(page.build_region(line.left, line.top, line.right, line.bottom, offset, offset + len(text)))
        texts[index] = text + separator
        offset += len(texts[index])
    builder.page, builder.is_ocr = (
        paragraph.page.number or builder.page,
        any(line.is_ocr for _, line in paragraph.lines),
    )
    if level:
        builder.add_heading(level, "".join(texts))
    else:
        builder.add_source_text("".join(texts), int(bool(bullet)), regions=regions if paragraph.page.number else ())
