"""Collects a document's blocks, keeping text under its headings and cells under their headers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ...nlp.numbers import classify_row_label
from ...state import limits
from ...state.documents import (
    OCR_UNAVAILABLE,
    Block,
    BlockKind,
    Cell,
    Document,
    DocumentParseError,
    ParseWarning,
    Region,
    Table,
)
from ...state.text import sanitize_text
from ..tesseract import Tesseract
from .grid import FormattedNumber, Row, TableLayout, drop_empty_cells, find_layout, split_tables
from .inline import collapse_whitespace, resolve_checkboxes, resolve_scripts

_CLAUSE_NUMBER = re.compile(r"([0-9]{1,3}(?:\.[0-9]{1,3}){1,5})\.?\s+[*_\"“(]{0,3}[A-ZÀ-Þ]")
_ITEM_NUMBER = re.compile(r"(\((?:[0-9]{1,2}|[a-z]|[ivx]{2,5})\)|(?:[0-9]{1,2}|[a-z])\)|[0-9]{1,2}(?=\.))\.?\s+\S")
_INTRODUCTION = re.compile(r"[^.!?。\"”]$|\b(?:following|follows|below|table)\b", re.IGNORECASE)
_UNITS = re.compile(r"\b(?:thousands|millions|billions|unaudited)\b|['’]000", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[^\s.]{3}[.!?])\s+(?=[A-Z])")
_LEAD_IN_CHARS = 300


def clean_text(text: str) -> str:
    """`text` on one line, with scripts and checkboxes spelled out and without control characters."""
    if not text.isprintable():
        text = collapse_whitespace(text)
    if not text.isprintable():
        text = sanitize_text(resolve_scripts(text)).replace("\xad", "").replace("\u200b", "")
    text = resolve_checkboxes(text)
    return collapse_whitespace(text) if "  " in text else text.strip()


class DocumentBuilder:
    def __init__(self, tesseract: Tesseract | None = None) -> None:
        self.document = Document()
        self.tesseract = tesseract
        self.page: int | None = None
        self.is_ocr = False
        self.attachment_depth = 0
        self.char_count = 0
        self.hidden_counts = Counter[str]()
        """How often each kind of hidden content, named by a plural noun, was left out."""
        self.unread_scans: list[str] = []
        """The scans, such as "page 2", that need Tesseract."""
        self._headings: list[tuple[int, str]] = []
        self._heading_path = ""
        self._level_offset = 0
        self._bare_heading: Block | None = None
        self._list_parents: dict[int, str] = {}
        """The latest text at each list depth. Depth 0 is the paragraph before the list."""

    def add_heading(self, level: int, text: str) -> None:
        if not (text := clean_text(text)):
            return
        self.close_headings(level)
        if not self.document.title and not self.document.blocks:
            self.document.title = text[:200]
        self._headings.append((level + self._level_offset, text[:200]))
        self._heading_path = " > ".join(name for _, name in self._headings)
        self._bare_heading = Block(text, self._heading_path, self.page, is_ocr=self.is_ocr)
        if len(text) > 200:
            self.append_block(self._bare_heading)

    def close_headings(self, level: int) -> None:
        """Ends the sections at `level` and deeper."""
        level += self._level_offset
        # A heading with nothing under it, such as a title slide, would otherwise be lost.
        if self._bare_heading and self._headings[-1][0] >= level:
            self.append_block(self._bare_heading)
        self._headings = [heading for heading in self._headings if heading[0] < level]
        self._heading_path = " > ".join(name for _, name in self._headings)
        self._list_parents = {}

    @contextmanager
    def nest_headings(self) -> Iterator[None]:
        """The headings of embedded content go under the current ones, and end with it."""
        outer_offset, self._level_offset = self._level_offset, self._headings[-1][0] if self._headings else 0
        yield
        self.close_headings(1)
        self._level_offset = outer_offset

    def add_text(self, text: str, depth: int = 0, number: str = "") -> None:
        """Adds a paragraph or, with a `depth` from 1, a list item. `number` is the label that the format generates."""
        if text := clean_text(text):
            number = number and clean_text(number)
            text = f"{number} {text}" if number else text
            self._add_paragraph(text, text, depth, number)

    def add_source_text(self, text: str, depth: int = 0, number: str = "", regions: Sequence[Region] = ()) -> None:
        """Like `add_text`, but `text` keeps its whitespace and already begins with `number`."""
        if source := (text if text.isprintable() else sanitize_text(text)).strip():
            self._add_paragraph(resolve_checkboxes(source), source, depth, number, tuple(regions))

    def add_code(self, text: str) -> None:
        if (text := sanitize_text(text).strip("\n").rstrip()).strip():
            previous = self._list_preceding_text(1)
            self._add_block(text, "code", lead_in=_get_last_sentence(previous[0]) if previous else "")

    def add_comment(self, text: str, author: str = "", anchor: str = "") -> None:
        """`anchor` is the text or cell that the comment refers to."""
        if text := clean_text(text):
            author, anchor = clean_text(author), clean_text(anchor)[:120]
            self._add_block(
                f"Comment{f' by {author}' * bool(author)}{f' on “{anchor}”' * bool(anchor)}: {text}", "comment"
            )

    def add_table(self, rows: list[Row], caption: str = "", expects_header: bool = False) -> None:
        """See `find_layout` for `expects_header`."""
        _clean_rows(rows)
        self._add_grid(drop_empty_cells(rows), clean_text(caption), expects_header)

    def add_sheet(self, rows: list[Row], expects_header: bool = False) -> None:
        """Adds a grid that may hold several tables and notes."""
        _clean_rows(rows)
        for table_rows in split_tables(rows):
            self._add_grid(table_rows, "", expects_header)

    def add_warning(self, code: str, message: str) -> None:
        if (warning := ParseWarning(code, clean_text(message))) not in self.document.problems[-50:]:
            self.document.problems.append(warning)

    def add_attachment(self, name: str, attachment: Document) -> None:
        """Adds the blocks and warnings of `attachment` under the current headings."""
        prefix = " > ".join(filter(None, [self._heading_path, f"Attachment {clean_text(name)}"]))
        for block in attachment.blocks:
            self.append_block(replace(block, heading=" > ".join(filter(None, [prefix, block.heading])), regions=()))
        for warning in attachment.problems:
            self.add_warning(warning.code, f"attachment {name}: {warning.message}")

    def append_block(self, block: Block) -> None:
        self.char_count += len(block.text)
        if self.char_count > limits.EXTRACTED_CHARS:
            raise DocumentParseError("too_large", f"it holds more than {limits.EXTRACTED_CHARS:,} characters")
        self.document.blocks.append(block)
        self._bare_heading = None

    def build_document(self) -> Document:
        self.close_headings(0)
        self.document.title = clean_text(self.document.title)
        if hidden := ", ".join(f"{kind} ({count:,})" for kind, count in self.hidden_counts.items() if count):
            self.add_warning("hidden_content", f"hidden content was left out: {hidden}")
        if scans := self.unread_scans:
            names = ", ".join(scans[:30]) + f" and {len(scans) - 30:,} more" * (len(scans) > 30)
            verb = "may be" if not scans[0].startswith("page") else "are" if scans[1:] else "is"
            advice = "install Tesseract, or add --yes to let Folkmoot fetch it"
            self.add_warning(OCR_UNAVAILABLE, f"{names} {verb} scanned; for OCR, {advice}")
        return self.document

    def _add_paragraph(self, text: str, source: str, depth: int, number: str, regions: tuple[Region, ...] = ()) -> None:
        if not number and (match := _CLAUSE_NUMBER.match(text)):
            number = match[1]
        elif not number and (match := _ITEM_NUMBER.match(text)):
            number, depth = match[1], depth or (1 if match[1].isdigit() else 2)
        parents = {level: parent for level, parent in self._list_parents.items() if level < depth} if depth else {}
        lead_in = (
            " ".join(filter(None, (_get_introduction(parent[-_LEAD_IN_CHARS - 1 :]) for parent in parents.values())))
            if parents
            else ""
        )
        self._list_parents = parents | {depth: text}
        kind: BlockKind = "list_item" if depth else "paragraph"
        verbatim = None if text == source else source
        number = number.rstrip(".")
        self.append_block(
            Block(text, self._heading_path, self.page, verbatim, None, kind, number, lead_in, (), regions, self.is_ocr)
        )

    def _add_block(self, text: str, kind: BlockKind, page: int | None = None, **fields: Any) -> None:
        self.append_block(Block(text, self._heading_path, page or self.page, kind=kind, is_ocr=self.is_ocr, **fields))

    def _list_preceding_text(self, count: int) -> list[str]:
        """The text of up to `count` paragraphs directly before this point, in the same section."""
        texts: list[str] = []
        for block in reversed(self.document.blocks[-count:]):
            if block.kind not in ("paragraph", "list_item") or block.heading != self._heading_path:
                break
            texts.insert(0, block.text)
        return texts

    def _add_grid(self, rows: list[Row], caption: str, expects_header: bool) -> None:
        if not rows:
            return self.add_text(caption)
        is_text = len(rows[0].cells) == 1 and not (expects_header or rows[0].is_header)
        layout = TableLayout(rows, [], [], []) if is_text else find_layout(rows, expects_header)
        self.add_text(caption)
        titles = [" ".join(filter(None, row.cells)) for row in layout.titles if not row.is_hidden]
        self.hidden_counts["rows"] += sum(row.is_hidden for row in rows)
        for title in titles:
            self.add_text(title)
        if layout.header and layout.header[0].startswith("(") and _UNITS.search(layout.header[0]):
            # The corner cell gives the units of the table, not the name of its first column.
            self.add_text(layout.header[0])
            titles.append(layout.header[0])
            layout.header[0] = ""
        if layout.body:
            own = [caption, *titles[-3:]] if caption or titles else []
            preceding = self._list_preceding_text(2)
            introductions = [_get_introduction(text) for text in preceding[-1:]]
            units = [text for text in preceding if len(text) < 150 and _UNITS.search(text)]
            self._add_rows(layout, " ".join(dict.fromkeys(filter(None, own or units[:1] + introductions)))[:600])
        else:
            for row in layout.header_rows:
                self.add_text(_spell_row(row))
        self._list_parents = {}
        return None

    def _add_rows(self, layout: TableLayout, lead_in: str) -> None:
        body, width = layout.body, len(layout.body[0].cells)
        has_totals = len(body) > 1 and classify_row_label(next(filter(None, body[-1].cells))) == "total"
        records = body[: len(body) - has_totals]
        table = Table(
            layout.header or [f"column {index + 1}" for index in range(width)],
            [[cell.exact if type(cell) is FormattedNumber else cell for cell in row.cells] for row in records],
            [_spell_row(row) for row in records],
            has_totals,
            tuple(index for index, row in enumerate(records) if row.is_hidden),
        )
        size = f"{len(records)} rows{' below its header' * bool(layout.header)}{' and a row of totals' * has_totals}"
        columns = f", with columns {', '.join(filter(None, layout.header))}" * bool(layout.header)
        visible = [row for row in body if not row.is_hidden]
        first = [*layout.header_rows[-1:], *visible[:1], Row([""])][0]
        page = first.region.page if first.region else None
        summary = f"The table has {size}{columns}."
        self._add_block(summary, "table", page, verbatim=_spell_row(first), table=table, lead_in=lead_in)
        header = layout.header or [""] * width
        for row in visible:
            cells = tuple(map(Cell, header, map(str, row.cells), strict=True))
            text = _restate_row(cells) if layout.header else _restate_pairs(row)
            regions = (row.region._replace(end=len(text)),) if row.region and row.region.page else ()
            page = row.region.page if row.region else None
            self._add_block(
                text, "table_row", page, verbatim=_spell_row(row), lead_in=lead_in, cells=cells, regions=regions
            )


def _clean_rows(rows: list[Row]) -> None:
    for row in rows:
        row.cells = [cell if not cell or type(cell) is FormattedNumber else clean_text(cell) for cell in row.cells]
        row.line = row.line if row.line.isprintable() else sanitize_text(row.line)


def _spell_row(row: Row) -> str:
    return row.line or " | ".join(filter(None, row.cells))


def _restate_row(cells: Sequence[Cell]) -> str:
    return "; ".join(f"{name}: {text}" if name else text for name, text in cells if text)


def _restate_pairs(row: Row) -> str:
    """A row without a header. Its labels are the first of two cells, and any cell that ends with a colon."""
    cells = list(filter(None, row.cells))
    if len(cells) > 1 and (len(row.cells) == 2 or row.has_label):
        cells[0] = cells[0].removesuffix(":") + ":"
    return "".join(cell + (" " if cell.endswith(":") else "; ") for cell in cells[:-1]) + cells[-1]


def _get_last_sentence(text: str) -> str:
    *earlier, last = _SENTENCE_END.split(text[-_LEAD_IN_CHARS:])
    return last if earlier or len(text) <= _LEAD_IN_CHARS else last.partition(" ")[2]


@lru_cache(maxsize=32)
def _get_introduction(text: str) -> str:
    """The last sentence of `text`, if it leads into what follows."""
    sentence = _get_last_sentence(text)
    return sentence if _INTRODUCTION.search(sentence) else ""
