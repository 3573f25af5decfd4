"""Web pages and EPUB books."""

import posixpath
import re
from urllib.parse import unquote

from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

from ...state.documents import DocumentParseError
from .builder import DocumentBuilder
from .grid import Row, check_cell_count, classify_cell, repeat_merged_cell
from .html_visibility import remove_invisible
from .inline import format_checkbox, format_ordinal, mark_subscript, mark_superscript
from .package import Element, Package, get_local_name, parse_integer
from .text import decode_text

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCK_TAGS = frozenset(
    """address article aside blockquote body button caption center dd details dialog div dl dt fieldset figcaption figure
    footer form header hgroup hr legend li main menu ol p pre section summary table tbody td tfoot th thead tr
    ul""".split()
).union(_HEADINGS)
_SPECIAL_TAGS = frozenset([*_HEADINGS, "pre", "table", "br", "sup", "sub", "input", "select", "math"])
_TEXT_INPUTS = ("text", "number", "date", "email", "tel", "url", "time")
_LIST_MARKER = re.compile(r"[•●▪◦·o-]|\(?\w{1,3}\)|[0-9]{1,2}\.(?:[0-9]{1,2})?")


def read_html(data: bytes, builder: DocumentBuilder) -> None:
    title = add_html(decode_text(data), builder)
    builder.document.title = builder.document.title or title


def read_epub(data: bytes, builder: DocumentBuilder) -> None:
    book = Package(data)
    package_path = book.parse_part("META-INF/container.xml").find(".//{*}rootfile").get("full-path")
    package = book.parse_part(package_path)
    files = {item.get("id"): unquote(item.get("href")) for item in package.iterfind(".//{*}item")}
    for chapter in package.iterfind(".//{*}itemref"):
        path = posixpath.join(posixpath.dirname(package_path), files[chapter.get("idref")])
        add_html(decode_text(book.read_part(posixpath.normpath(path))), builder)
    builder.document.title = package.findtext(".//{*}title") or builder.document.title


def add_html(text: str, builder: DocumentBuilder) -> str:
    """Adds the page in `text`, and returns its title."""
    # lxml.html's parser looks up a Python class for every element, which doubles the time.
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    if (root := etree.fromstring(text.encode(errors="replace") or b" ", parser)) is None:
        return ""
    if any("depth" in error.message for error in parser.error_log.filter_from_fatals()):
        raise DocumentParseError("too_large", "its HTML elements are nested too deeply")
    title = root.findtext(".//title") or ""
    remove_invisible(root, builder.hidden_counts)
    _PageWalker(builder).add_element(next(root.iter("main"), root))
    return title


class _PageWalker:
    def __init__(self, builder: DocumentBuilder) -> None:
        self._builder = builder
        self._parts: list[str] = []
        self._open_item_count = 0
        self._counters: list[tuple[str, int]] = []
        """For each open list: its number style, or "" for bullets, and the number of its last item."""
        self._number = ""

    def add_element(self, root: Element) -> None:
        # Iterative, because unclosed tags nest deeper than the recursion limit.
        walker = etree.iterwalk(root, events=("start", "end"))
        for event, element in walker:
            if (tag := element.tag) in _BLOCK_TAGS:
                self._flush_text()
            if event == "end":
                if tag in ("ol", "ul"):
                    self._counters.pop()
                self._open_item_count -= tag == "li"
                self._parts.append(element.tail or "" if element is not root else "")
            elif tag in _SPECIAL_TAGS and self._add_whole_element(element):
                walker.skip_subtree()
            else:
                if tag in ("ol", "ul", "li"):
                    self._count_list_item(element)
                self._open_item_count += tag == "li"
                self._parts.append(element.text or "")
        self._flush_text()

    def _flush_text(self) -> None:
        text, self._parts = "".join(self._parts), []
        if text and not text.isspace():
            # An `li` outside any list is still shown as an item.
            depth = len(self._counters) or int(self._open_item_count > 0)
            self._builder.add_text(text, min(depth, 9), self._number)
            self._number = ""

    def _count_list_item(self, element: Element) -> None:
        if element.tag in ("ol", "ul"):
            style = element.get("type", "1") if element.tag == "ol" else ""
            self._counters.append((style, parse_integer(element.get("start"), 1) - 1))
        elif element.tag == "li" and self._counters:
            style, count = self._counters[-1]
            count = parse_integer(element.get("value"), count + 1)
            self._counters[-1], self._number = (style, count), style and f"{format_ordinal(count, style)}."

    def _add_whole_element(self, element: Element) -> bool:
        """Returns False if the children of `element` remain to be walked."""
        if element.tag in _HEADINGS:
            self._builder.add_heading(int(element.tag[1]), _extract_text(element))
        elif element.tag == "pre":
            self._builder.add_code(_extract_text(element, block_separator=""))
        elif element.tag == "table" and next(element.iterdescendants("table", "h1", "h2", "pre"), None) is None:
            self._add_table(element)
        elif (text := _format_inline(element)) is not None:
            self._parts.append(text)
        else:
            return False
        return True

    def _add_table(self, table: Element) -> None:
        rows = _extract_rows(table)
        filled = [cells for row in rows if (cells := [cell.strip() for cell in row.cells if cell.strip()])]
        # Filings lay out each list item as a table of a marker and a paragraph.
        if filled and all(len(cells) == 2 and _LIST_MARKER.fullmatch(cells[0]) for cells in filled):
            for marker, text in filled:
                self._builder.add_text(text, 1, marker if len(marker) > 1 else "")
        else:
            self._builder.add_table(rows, "".join(map(_extract_text, table.iterchildren("caption"))))


def _format_inline(element: Element) -> str | None:
    """The text of an element that is not just the text of its children, or else None."""
    match element.tag:
        case "br":
            return "\n"
        case "sup" | "sub":
            return (mark_superscript if element.tag == "sup" else mark_subscript)("".join(element.itertext()))
        case "input":
            if (input_type := element.get("type", "text").lower()) in ("checkbox", "radio"):
                return format_checkbox(element.get("checked") is not None)
            return f" {element.get('value', '')} " if input_type in _TEXT_INPUTS else ""
        case "select":
            return "".join(f" {option.text or ''} " for option in element.xpath(".//option[@selected]"))
        case "math":
            return element.get("alttext") or format_mathml(element)
    return None


def format_mathml(element: Element) -> str:
    name = get_local_name(element)
    operands = [format_mathml(child) for child in element if get_local_name(child) != "annotation"]
    if operator := {"msup": "^", "msub": "_", "mfrac": "/"}.get(name):
        return operator.join(text if text.isalnum() else f"({text})" for text in operands)
    text = (element.text or "").strip() + "".join(operands)
    return f"√({text})" if name == "msqrt" else text


def _extract_text(root: Element, block_separator: str = " ") -> str:
    if not len(root):
        return root.text or ""
    parts: list[str] = []
    walker = etree.iterwalk(root, events=("start", "end"))
    for event, element in walker:
        parts.append(block_separator if element.tag in _BLOCK_TAGS else "")
        if event == "end":
            parts.append(element.tail or "" if element is not root else "")
        elif (text := _format_inline(element)) is not None:
            parts.append(text)
            walker.skip_subtree()
        else:
            parts.append(element.text or "")
    return "".join(parts)


def _extract_rows(table: Element) -> list[Row]:
    rows: list[Row] = []
    carried: dict[int, tuple[int, str | None]] = {}
    """By column: the last row that a rowspan covers, and its text. None continues the cell on the left."""
    cell_count = 0
    for row_index, line in enumerate(sorted(table.iter("tr"), key=lambda line: line.getparent().tag == "tfoot")):
        cells: list[str | None] = []
        elements = list(line.iterchildren("th", "td"))
        for element in [*elements, None]:
            while carried.get(len(cells), (-1, ""))[0] >= row_index:
                cells.append(carried[len(cells)][1])
            if element is None:
                break
            text, start = _extract_text(element).strip(), len(cells)
            cells += [text] + [None] * (min(parse_integer(element.get("colspan"), 1), 100) - 1)
            if (row_span := parse_integer(element.get("rowspan"), 1)) > 1:
                for column in range(start, len(cells)):
                    carried[column] = row_index + row_span - 1, cells[column] and repeat_merged_cell(text, column)
        check_cell_count(cell_count := cell_count + len(cells))
        tags = [element.tag for element in elements if element.tag == "th" or len(element) or element.text]
        row = Row.from_merged_cells(cells)
        row.is_header = line.getparent().tag == "thead" or set(tags) == {"th"}
        row.has_label = not row.is_header and tags[:2] == ["th", "td"]
        rows.append(row)
    _join_split_amounts(rows)
    return rows


def _join_split_amounts(rows: list[Row]) -> None:
    """Filings put "$", the digits, and ")" or "%" in cells of their own. Each amount moves to its first cell."""
    for row in rows:
        cells = row.cells
        for index in range(len(cells) - 1, 0, -1):
            is_suffix = cells[index] in (")", "%", ")%", "%)")
            target = index - 1 - (is_suffix and index - 1 in row.spans)
            if (is_suffix and classify_cell(cells[target]) == "number") or (
                cells[target] in ("$", "€", "£") and cells[index] and classify_cell(cells[index]) != "text"
            ):
                cells[target], cells[index] = cells[target] + cells[index], ""
