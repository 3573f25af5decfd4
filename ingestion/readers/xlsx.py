"""XLSX workbooks, with each cell as it is displayed."""

import re
from functools import lru_cache
from typing import NamedTuple

from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

from .builder import DocumentBuilder
from .drawing import add_graphics, join_text
from .inline import mark_subscript, mark_superscript
from .number_formats import BUILTIN_FORMATS, format_number
from .package import Element, Package, get_attribute, get_child_value, get_local_name, is_enabled, parse_integer
from .sheet import CellComment, CellRange, Sheet

_TRUE = ("1", "true")
_ESCAPE = re.compile(r"_x([0-9A-F]{4})_")


class _CellStyle(NamedTuple):
    number_format: str = "General"
    is_bold: bool = False
    is_struck: bool = False


def read_xlsx(data: bytes, builder: DocumentBuilder) -> None:
    _WorkbookReader(Package(data), builder).add_workbook()


class _WorkbookReader:
    def __init__(self, package: Package, builder: DocumentBuilder) -> None:
        self._package, self._builder = package, builder
        self._path = package.get_main_path()
        self._workbook = package.parse_part(self._path)
        self._uses_1904_epoch = get_attribute(self._workbook.find("{*}workbookPr"), "date1904") in _TRUE
        strings = (item for root in package.parse_related(self._path, "sharedStrings") for item in root)
        self._strings = [self._extract_string(item) for item in strings]
        styles = (style for root in package.parse_related(self._path, "styles") for style in _parse_styles(root))
        self._styles = {str(index): style for index, style in enumerate(styles)}
        people = (person for root in package.parse_related(self._path, "person") for person in root)
        self._people = {person.get("id"): person.get("displayName", "") for person in people}
        self._uncached_count = 0

    def add_workbook(self) -> None:
        package, builder = self._package, self._builder
        for entry in self._workbook.iterfind("{*}sheets/{*}sheet"):
            if entry.get("state", "visible") != "visible":
                builder.hidden_counts["sheets"] += 1
                continue
            path = package.find_target(self._path, entry) or ""
            sheet = self._read_sheet(path, entry.get("name", ""))
            sheet.comments = self._read_comments(path)
            sheet.add_to_document(builder)
            for drawing_path in package.list_related(path, "drawing"):
                drawing = package.parse_part(drawing_path)
                add_graphics(package, drawing_path, drawing, builder)
                for text_box in drawing.iter("{*}txBody"):
                    builder.add_text(join_text(text_box))
        if count := self._uncached_count:
            advice = "open it in a spreadsheet program and save it"
            builder.add_warning("uncached_formulas", f"{count:,} of its formulas have no saved value; {advice}")

    def _read_sheet(self, path: str, name: str) -> Sheet:
        sheet, row = Sheet(name), -1
        tags = ("{*}row", "{*}col", "{*}mergeCell")
        for _, element in etree.iterparse(self._package.open_part(path), tag=tags, resolve_entities=False):
            tag, is_hidden = get_local_name(element), element.get("hidden") in _TRUE
            if tag == "row":
                row, column = parse_integer(element.get("r"), row + 2) - 1, -1
                sheet.hidden_rows.update([row] * is_hidden)
                for cell in element.iterchildren("{*}c"):
                    reference = cell.get("r")
                    column = _parse_column(reference.rstrip("0123456789")) if reference else column + 1
                    if len(cell):
                        style = self._styles.get(cell.get("s", "0")) or _CellStyle()
                        sheet.set_cell(row, column, self._format_cell(cell, style), style.is_bold)
            elif tag == "mergeCell":
                first, _, last = element.get("ref", "A1").partition(":")
                sheet.merged_ranges.append(CellRange(*_parse_reference(first), *_parse_reference(last or first)))
            elif is_hidden:
                sheet.hidden_columns.append(
                    range(parse_integer(element.get("min")) - 1, parse_integer(element.get("max")))
                )
            element.clear()
        return sheet

    def _format_cell(self, cell: Element, style: _CellStyle) -> str:
        children = {get_local_name(child): child for child in cell}
        value, cell_type = children["v"].text if "v" in children else None, cell.get("t", "n")
        if style.is_struck or style.number_format == ";;;":
            self._builder.hidden_counts["struck text" if style.is_struck else "cells"] += 1
            return ""
        if "is" in children:
            return self._extract_string(children["is"])
        if not value:
            self._uncached_count += "f" in children and cell_type != "str"
            return ""
        match cell_type:
            case "s":
                return self._strings[int(value)]
            case "n":
                return format_number(float(value), style.number_format, self._uses_1904_epoch)
            case "b":
                return "TRUE" if value in _TRUE else "FALSE"
        return value.removesuffix("T00:00:00") if cell_type == "d" else value

    def _extract_string(self, item: Element) -> str:
        parts = [item.findtext("{*}t") or ""]
        for run in item.iterchildren("{*}r"):
            text, alignment = run.findtext("{*}t") or "", get_child_value(run, "rPr", "vertAlign")
            if is_enabled(run.find("{*}rPr/{*}strike")):
                self._builder.hidden_counts["struck text"] += 1
            else:
                parts.append({"superscript": mark_superscript, "subscript": mark_subscript}.get(alignment, str)(text))
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), "".join(parts))

    def _read_comments(self, path: str) -> list[CellComment]:
        comments = [
            CellComment(
                *_parse_reference(c.get("ref")), c.findtext("{*}text") or "", self._people.get(c.get("personId"), "")
            )
            for root in self._package.parse_related(path, "threadedComment")
            for c in root.iter("{*}threadedComment")
        ]
        # Each threaded comment has a copy among the notes, for older programs.
        threaded = {(comment.row, comment.column) for comment in comments}
        for root in self._package.parse_related(path, "comments"):
            authors = {str(index): author.text or "" for index, author in enumerate(root.iter("{*}author"))}
            for note in root.iter("{*}comment"):
                if (position := _parse_reference(note.get("ref"))) not in threaded:
                    text = self._extract_string(note.find("{*}text"))
                    comments.append(CellComment(*position, text, authors.get(note.get("authorId"), "")))
        return comments


def _parse_styles(root: Element) -> list[_CellStyle]:
    custom = {parse_integer(item.get("numFmtId")): item.get("formatCode") for item in root.iterfind("{*}numFmts/*")}
    formats = BUILTIN_FORMATS | custom
    fonts = {
        index: (is_enabled(font.find("{*}b")), is_enabled(font.find("{*}strike")))
        for index, font in enumerate(root.iterfind("{*}fonts/*"))
    }
    return [
        _CellStyle(
            formats.get(parse_integer(style.get("numFmtId"))) or "General",
            *fonts.get(parse_integer(style.get("fontId")), (False, False)),
        )
        for style in root.iterfind("{*}cellXfs/*")
    ]


@lru_cache(maxsize=1024)
def _parse_column(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(letters.upper()[:-4:-1])) - 1


def _parse_reference(reference: str) -> tuple[int, int]:
    """The row and column index of a `reference` such as "B7"."""
    letters = reference.rstrip("0123456789")
    return parse_integer(reference[len(letters) :], 1) - 1, _parse_column(letters)
