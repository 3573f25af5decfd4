"""OpenDocument text, spreadsheets and presentations."""

from collections.abc import Iterator

from ...state.documents import DocumentParseError
from .builder import DocumentBuilder
from .grid import FormattedNumber, Row, check_cell_count, repeat_merged_cell
from .html import format_mathml
from .images import add_picture
from .inline import format_checkbox, format_ordinal, mark_subscript, mark_superscript
from .package import Element, Package, get_attribute, get_local_name, parse_integer
from .sheet import CellComment, CellRange, Sheet

_SKIPPED = frozenset(
    "forms sequence-decls table-of-content-source title desc binary-data ruby-text creator date date-string".split()
)
_DEFERRED = frozenset(["annotation", "note", "frame", "custom-shape"])
_BOILERPLATE = ("page-number", "footer", "header", "date-time")


def read_opendocument(data: bytes, builder: DocumentBuilder) -> None:
    package = Package(data)
    if package.has_part("META-INF/manifest.xml") and b"encryption-data" in package.read_part("META-INF/manifest.xml"):
        raise DocumentParseError("password_protected", "it is password-protected")
    _OpenDocumentReader(package, builder).add_document()


class _OpenDocumentReader:
    def __init__(self, package: Package, builder: DocumentBuilder) -> None:
        self._package, self._builder = package, builder
        self._content = package.parse_part("content.xml")
        self._roots = [package.parse_part("styles.xml")] if package.has_part("styles.xml") else []
        styles = (
            s
            for root in [*self._roots, self._content]
            for s in root.iter("{*}style", "{*}list-style", "{*}outline-style")
        )
        self._styles = {"" if s.tag.endswith("outline-style") else get_attribute(s, "name"): s for s in styles}
        self._properties: dict[str, dict[str, str]] = {"": {}}
        self._controls = {get_attribute(control, "id"): control for control in self._content.iterfind(".//{*}form/*")}
        self._counters: dict[str, list[int]] = {}
        """By list style, or "" for headings: the current number at each level."""
        self._deferred: list[Element] = []
        self._pictures: list[str] = []
        self._number = ""

    def add_document(self) -> None:
        builder, body = self._builder, self._content.find("{*}body")
        for table in body.iterfind("{*}spreadsheet/{*}table"):
            if self._get_properties(table).get("display") == "false":
                builder.hidden_counts["sheets"] += 1
            else:
                self._read_sheet(table).add_to_document(builder)
                self._add_deferred("")
        for builder.page, slide in enumerate(body.iterfind("{*}presentation/{*}page"), 1):
            if self._get_properties(slide).get("visibility") == "hidden":
                builder.hidden_counts["slides"] += 1
                continue
            titles = [frame for frame in slide if get_attribute(frame, "class") == "title"]
            builder.add_heading(1, " ".join(map(self._extract_paragraphs, titles)).strip() or f"Slide {builder.page}")
            self._add_blocks([frame for frame in slide if frame not in titles])
        self._add_blocks(body.findall("{*}text"))
        for path in self._pictures if builder.char_count < 200 else ():
            add_picture(self._package.read_part(path), builder)
        for root in self._roots if body.find("{*}text") is not None else ():
            for margin in root.iterfind(".//{*}master-page/*"):
                builder.add_text(self._extract_paragraphs(margin))

    def _get_properties(self, element: Element) -> dict[str, str]:
        return self._resolve_style(get_attribute(element, "style-name"))

    def _resolve_style(self, name: str) -> dict[str, str]:
        if name not in self._properties:
            # Stored first, so that a cycle of parent styles ends.
            self._properties[name] = {}
            if (style := self._styles.get(name)) is not None:
                own = {key.rpartition("}")[2]: value for group in style for key, value in group.items()}
                self._properties[name] = self._resolve_style(get_attribute(style, "parent-style-name")) | own
        return self._properties[name]

    def _add_blocks(self, elements: list[Element], depth: int = 0, list_style: str = "") -> None:
        builder = self._builder
        for element in elements:
            name = get_local_name(element)
            if name in ("p", "h"):
                self._add_paragraph(element, depth)
            elif name == "list":
                self._add_list(element, depth + 1, get_attribute(element, "style-name") or list_style)
            elif name == "table" and element.find(".//{*}table") is None:
                builder.add_table(self._extract_rows(element))
                self._add_deferred("")
            elif name == "annotation":
                builder.add_comment(self._extract_paragraphs(element), element.findtext("{*}creator") or "")
            elif name == "tracked-changes":
                builder.hidden_counts["tracked deletions"] += len(element.findall("*/{*}deletion"))
            elif name == "section" and get_attribute(element, "display") == "none":
                builder.hidden_counts["sections"] += 1
            elif name in ("image", "object"):
                self._add_embedded(element)
            elif name not in _SKIPPED and get_attribute(element, "class") not in _BOILERPLATE:
                self._add_blocks(list(element), depth, list_style)

    def _add_embedded(self, element: Element) -> None:
        path = get_attribute(element, "href").removeprefix("./").rstrip("/")
        if get_local_name(element) == "image":
            self._pictures += [path] * self._package.has_part(path)
        elif self._package.has_part(f"{path}/content.xml"):
            root = self._package.parse_part(f"{path}/content.xml")
            title = " ".join(map(self._extract_paragraphs, root.iterfind(".//{*}chart/{*}title")))
            for table in root.iter("{*}table"):
                self._builder.add_table(self._extract_rows(table), f"Chart: {title}" if title else "Chart")

    def _add_paragraph(self, paragraph: Element, depth: int) -> None:
        text, number, self._number = self._extract_text(paragraph), self._number, ""
        if get_local_name(paragraph) == "h":
            level = min(max(parse_integer(get_attribute(paragraph, "outline-level"), 1), 1), 10)
            if not depth and get_attribute(paragraph, "is-list-header") != "true":
                number = self._advance_counter("", level, "")
            self._builder.add_heading(level, text.strip() and f"{number} {text}")
        else:
            self._builder.add_text(text, depth, number)
        self._add_deferred(text)

    def _add_deferred(self, anchor: str) -> None:
        deferred, self._deferred = self._deferred, []
        for element in deferred:
            if (name := get_local_name(element)) == "annotation":
                self._builder.add_comment(
                    self._extract_paragraphs(element), element.findtext("{*}creator") or "", anchor
                )
            elif name == "note":
                self._builder.add_text(f"^{element.findtext('{*}note-citation')} {self._extract_paragraphs(element)}")
            else:
                self._add_blocks(list(element))

    def _add_list(self, element: Element, depth: int, style_name: str) -> None:
        key = style_name or " "
        if (
            depth == 1
            and get_attribute(element, "continue-numbering") != "true"
            and not get_attribute(element, "continue-list")
        ):
            self._counters.pop(key, None)
        for item in element:
            # An item that holds only a nested list has no number of its own.
            if get_local_name(item) == "list-item" and len(item) and get_local_name(item[0]) != "list":
                self._number = self._advance_counter(key, min(depth, 10), get_attribute(item, "start-value"))
            self._add_blocks(list(item), depth, style_name)

    def _advance_counter(self, style_name: str, depth: int, start_value: str) -> str:
        """Counts one item at `depth`, and returns its label."""
        levels = {parse_integer(get_attribute(level, "level")): level for level in self._styles.get(style_name, ())}
        level, counters = levels.get(depth), self._counters.setdefault(style_name, [])
        following = (
            counters[depth - 1] + 1 if len(counters) >= depth else parse_integer(get_attribute(level, "start-value"), 1)
        )
        counters[:] = [*[*counters, *[1] * depth][: depth - 1], parse_integer(start_value, following)]
        if not get_attribute(level, "num-format"):
            return ""
        numbers = [
            format_ordinal(n, get_attribute(levels.get(index), "num-format")) for index, n in enumerate(counters, 1)
        ]
        shown = numbers[-parse_integer(get_attribute(level, "display-levels"), 1) :]
        return get_attribute(level, "num-prefix") + ".".join(shown) + get_attribute(level, "num-suffix")

    def _extract_paragraphs(self, container: Element, inherited: dict[str, str] | None = None) -> str:
        parts: list[str] = []
        for child in container:
            if (name := get_local_name(child)) in ("p", "h"):
                parts.append(self._extract_text(child, inherited))
            elif name in _DEFERRED:
                self._deferred.append(child)
            elif name not in _SKIPPED:
                parts.append(self._extract_paragraphs(child, inherited))
        return " ".join(parts)

    def _extract_text(self, element: Element, inherited: dict[str, str] | None = None) -> str:
        properties = (inherited or {}) | self._get_properties(element)
        parts = [self._format_run(element.text, properties)]
        for child in element:
            parts += [self._extract_child(child, properties), self._format_run(child.tail, properties)]
        return "".join(parts)

    def _extract_child(self, child: Element, properties: dict[str, str]) -> str:
        name = get_local_name(child)
        if name in ("s", "tab", "line-break"):
            return " "
        if name == "control" and (control := self._controls.get(get_attribute(child, "control"))) is not None:
            if get_local_name(control) not in ("checkbox", "radio"):
                return f" {get_attribute(control, 'current-value')} "
            is_checked = (
                get_attribute(control, "current-state") == "checked"
                or get_attribute(control, "current-selected") == "true"
            )
            return format_checkbox(is_checked) + f"{get_attribute(control, 'label')} "
        if name == "frame" and (equation := self._find_equation(child)) is not None:
            return format_mathml(equation)
        if name in _DEFERRED:
            self._deferred.append(child)
            return mark_superscript(child.findtext("{*}note-citation") or "")
        if name == "hidden-text" and get_attribute(child, "is-hidden") != "false":
            self._builder.hidden_counts["hidden text"] += 1
            return ""
        return self._extract_text(child, properties)

    def _find_equation(self, frame: Element) -> Element | None:
        path = get_attribute(frame.find("{*}object"), "href").removeprefix("./").rstrip("/") + "/content.xml"
        return next((self._package.parse_part(path) if self._package.has_part(path) else frame).iter("{*}math"), None)

    def _format_run(self, text: str | None, properties: dict[str, str]) -> str:
        if not text:
            return ""
        is_struck = properties.get("text-line-through-style", "none") != "none"
        if is_struck or properties.get("display") == "none":
            self._builder.hidden_counts["struck text" if is_struck else "hidden text"] += 1
            return ""
        position = properties.get("text-position", "0")
        if position.startswith(("sub", "-")):
            return mark_subscript(text)
        return text if position.startswith("0") else mark_superscript(text)

    def _extract_rows(self, table: Element) -> list[Row]:
        rows: list[Row] = []
        carried: dict[int, str] = {}
        cell_count = 0
        for line in table.iter("{*}table-row"):
            cells: list[str | None] = []
            span_end = 0
            for cell in line:
                column, text = len(cells), self._extract_paragraphs(cell)
                if get_local_name(cell) == "covered-table-cell":
                    text = None if column < span_end else carried.get(column, "")
                else:
                    span_end = column + _get_count(cell, "number-columns-spanned")
                    carried[column] = repeat_merged_cell(text, column) * (_get_count(cell, "number-rows-spanned") > 1)
                cells += [text] * min(_get_count(cell, "number-columns-repeated"), 100)
            check_cell_count(cell_count := cell_count + len(cells))
            rows.append(Row.from_merged_cells(cells))
            rows[-1].is_header = get_local_name(line.getparent()) == "table-header-rows"
        return rows

    def _read_sheet(self, table: Element) -> Sheet:
        sheet, cell_count = Sheet(get_attribute(table, "name")), 0
        for columns, element in _iter_repeated(table.iter("{*}table-column"), "number-columns-repeated"):
            sheet.hidden_columns += [columns] * (get_attribute(element, "visibility", "visible") != "visible")
        self._deferred += table.findall("{*}shapes")
        for rows, line in _iter_repeated(table.iter("{*}table-row"), "number-rows-repeated"):
            for columns, cell in _iter_repeated(iter(line), "number-columns-repeated"):
                for note in cell.findall("{*}annotation"):
                    author = note.findtext("{*}creator") or ""
                    sheet.comments.append(CellComment(rows[0], columns[0], self._extract_paragraphs(note), author))
                    cell.remove(note)
                if not (text := self._format_cell(cell)):
                    continue
                check_cell_count(cell_count := cell_count + len(rows) * len(columns))
                is_bold = self._get_properties(cell).get("font-weight") == "bold"
                for row in rows:
                    sheet.hidden_rows.update([row] * (get_attribute(line, "visibility", "visible") != "visible"))
                    for column in columns:
                        sheet.set_cell(row, column, text, is_bold)
                height, width = _get_count(cell, "number-rows-spanned"), _get_count(cell, "number-columns-spanned")
                if height * width > 1:
                    sheet.merged_ranges.append(
                        CellRange(rows[0], columns[0], rows[0] + height - 1, columns[0] + width - 1)
                    )
        return sheet

    def _format_cell(self, cell: Element) -> str:
        text = self._extract_paragraphs(cell, self._get_properties(cell)).strip()
        value = get_attribute(cell, "value") or get_attribute(cell, "date-value").removesuffix("T00:00:00")
        if not len(cell) and not value and get_attribute(cell, "formula"):
            advice = "open it in a spreadsheet program and save it"
            self._builder.add_warning("uncached_formulas", f"some of its formulas have no saved value; {advice}")
        if get_attribute(cell, "value-type") == "float" and value and text.isprintable() and text[:1] not in ("", "0"):
            number = FormattedNumber(text)
            number.exact = f"{float(value):.15g}" if text[-1].isdigit() and text.lstrip("-")[:1].isdigit() else text
            return number
        return text if len(cell) else value


def _get_count(element: Element, attribute: str) -> int:
    return max(parse_integer(get_attribute(element, attribute), 1), 1)


def _iter_repeated(elements: Iterator[Element], attribute: str) -> Iterator[tuple[range, Element]]:
    """Yields each of `elements` with the indexes that it covers, given the repeat count in `attribute`."""
    end = 0
    for element in elements:
        start, end = end, end + _get_count(element, attribute)
        yield range(start, end), element
