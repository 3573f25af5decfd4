"""DOCX as it reads with tracked changes accepted, without struck and hidden text."""

import re
from collections.abc import Iterator

from .builder import DocumentBuilder, clean_text
from .drawing import add_graphics, format_equation
from .grid import Row, check_cell_count, repeat_merged_cell
from .images import add_picture
from .inline import decode_symbols, format_checkbox, mark_subscript, mark_superscript
from .package import Element, Package, get_attribute, get_child_value, get_local_name, is_enabled, parse_integer
from .word_numbering import Numbering

_CHARACTERS = {"tab": " ", "ptab": " ", "br": " ", "cr": " ", "noBreakHyphen": "-"}
_SKIPPED = frozenset(["pPr", "rPr", "sdtPr", "sdtEndPr", "rt"])
_RUN_SWITCHES = frozenset(["strike", "dstrike", "vanish", "b"])
_PAGE_SIZED_AREA = 25 * 914_400**2
"""25 square inches, in English Metric Units."""

Properties = dict[str, str]


def read_docx(data: bytes, builder: DocumentBuilder) -> None:
    _WordReader(Package(data), builder).add_document()


class _WordReader:
    def __init__(self, package: Package, builder: DocumentBuilder) -> None:
        self._package, self._builder = package, builder
        self._path = package.get_main_path()
        styles = (style for root in package.parse_related(self._path, "styles") for style in root.iter("{*}style"))
        self._styles = {get_attribute(style, "styleId"): style for style in styles}
        self._style_properties: dict[str, Properties] = {}
        self._numbering = Numbering(package.parse_related(self._path, "numbering"))
        comments = (comment for root in package.parse_related(self._path, "comments") for comment in root)
        self._comments = {get_attribute(comment, "id"): comment for comment in comments}
        self._note_numbers: dict[str, dict[str, int]] = {"footnote": {}, "endnote": {}}
        self._deferred: list[tuple[Element, str]] = []
        """Drawings and comment references, each with its paragraph's text, to add after that paragraph or table."""
        self._small_pictures: list[str] = []
        self._has_regular_text = False

    def add_document(self) -> None:
        builder = self._builder
        self._add_container(self._package.parse_part(self._path).find("{*}body"))
        for path in self._small_pictures if builder.char_count < 200 else ():
            add_picture(self._package.read_part(path), builder)
        for kind in ("footnote", "endnote", "header", "footer"):
            texts: list[str] = []
            for root in self._package.parse_related(self._path, kind, f"{kind}s"):
                if (numbers := self._note_numbers.get(kind)) is None:
                    texts += map(self._extract_paragraph, root.iter("{*}p"))
                else:
                    notes = ((numbers.get(get_attribute(note, "id")), note) for note in root)
                    texts += [f"^{number} {self._extract_paragraphs(note)}" for number, note in notes if number]
            if texts := list(dict.fromkeys(filter(None, map(clean_text, texts)))):
                builder.close_headings(1)
                builder.add_heading(1, kind.capitalize() + "s" * kind.endswith("note"))
                for text in texts:
                    builder.add_text(text)
        for comment in self._comments.values():
            builder.add_comment(self._extract_paragraphs(comment), get_attribute(comment, "author"))

    def _add_container(self, container: Element) -> None:
        for element in _iter_outermost(container, "p", "tbl", "altChunk"):
            if (name := get_local_name(element)) == "p":
                self._add_paragraph(element)
            elif name == "altChunk":
                self._builder.add_warning(
                    "unsupported", "it embeds another document; open it in Word and save it again"
                )
            elif element.find(".//{*}tbl") is not None or len(element.findall(".//{*}tc")) == 1:
                # A table around tables, or with one cell, is page layout.
                for cell in _iter_outermost(element, "tc"):
                    self._add_container(cell)
            else:
                self._builder.add_table(self._extract_rows(element))
            deferred, self._deferred = self._deferred, []
            for reference, anchor in deferred:
                self._add_deferred(reference, anchor)

    def _add_deferred(self, element: Element, anchor: str) -> None:
        if get_local_name(element) == "commentReference":
            if (comment := self._comments.pop(get_attribute(element, "id"), None)) is not None:
                self._builder.add_comment(self._extract_paragraphs(comment), get_attribute(comment, "author"), anchor)
            return
        add_graphics(self._package, self._path, element, self._builder)
        for text_box in _iter_outermost(element, "txbxContent"):
            self._add_container(text_box)
        extent = element.find(".//{*}extent")
        area = parse_integer(get_attribute(extent, "cx")) * parse_integer(get_attribute(extent, "cy"))
        for image in element.iter("{*}blip", "{*}imagedata"):
            if path := self._package.find_target(self._path, image, "embed" if image.tag.endswith("blip") else "id"):
                if area >= _PAGE_SIZED_AREA:
                    add_picture(self._package.read_part(path), self._builder)
                else:
                    self._small_pictures.append(path)

    def _add_paragraph(self, paragraph: Element) -> None:
        properties = self._get_paragraph_properties(paragraph)
        text = self._extract_paragraph(paragraph, properties)
        depth, number = self._count_paragraph(paragraph, properties, text)
        if (
            (level := parse_integer(properties.get("level"), 10)) < 10
            and len(text) <= 150
            and not (number and text.endswith("."))
        ):
            self._builder.add_heading(level, text.strip() and f"{number} {text}")
        else:
            self._builder.add_text(text, depth, number)

    def _count_paragraph(self, paragraph: Element, properties: Properties, text: str) -> tuple[int, str]:
        if "numId" not in properties or (not text.strip() and paragraph.find(".//{*}del") is not None):
            return 0, ""
        return self._numbering.advance_counter(properties["numId"], properties.get("ilvl", ""), properties["style"])

    def _get_paragraph_properties(self, paragraph: Element) -> Properties:
        direct = paragraph.find("{*}pPr")
        style_id = get_child_value(direct, "pStyle")
        return self._resolve_style(style_id) | _parse_paragraph_properties(direct) | {"style": style_id}

    def _resolve_style(self, style_id: str) -> Properties:
        """The paragraph and run properties of a style, with those that it inherits."""
        if style_id not in self._style_properties:
            # Stored first, so that a cycle of basedOn links ends.
            self._style_properties[style_id] = {}
            if (style := self._styles.get(style_id)) is not None:
                heading = re.fullmatch(r"title|heading ([1-9])", get_child_value(style, "name").lower())
                self._style_properties[style_id] = (
                    self._resolve_style(get_child_value(style, "basedOn"))
                    | _parse_paragraph_properties(style.find("{*}pPr"))
                    | _parse_run_properties(style.find("{*}rPr"))
                    | ({"level": heading[1] or "0"} if heading else {})
                )
        return self._style_properties[style_id]

    def _extract_paragraphs(self, container: Element) -> str:
        texts = []
        for paragraph in _iter_outermost(container, "p"):
            properties = self._get_paragraph_properties(paragraph)
            text = self._extract_paragraph(paragraph, properties)
            texts.append(f"{self._count_paragraph(paragraph, properties, text)[1]} {text}")
        return " ".join(texts)

    def _extract_paragraph(self, paragraph: Element, properties: Properties | None = None) -> str:
        start = len(self._deferred)
        text = self._extract_inline(paragraph, properties or {})
        self._deferred[start:] = [(element, text) for element, _ in self._deferred[start:]]
        return text

    def _extract_inline(self, parent: Element, inherited: Properties) -> str:
        parts: list[str] = []
        for element in parent:
            name = get_local_name(element)
            if name == "r":
                parts.append(self._extract_run(element, inherited))
            elif name in ("del", "moveFrom"):
                self._builder.hidden_counts["tracked deletions"] += name == "del"
            elif name == "oMath":
                parts.append(format_equation(element))
            elif name == "sdt" and (box := element.find("{*}sdtPr/{*}checkbox")) is not None:
                parts.append(format_checkbox(is_enabled(box.find("{*}checked"))))
            elif name not in _SKIPPED and not (name == "sdt" and element.find("{*}sdtPr/{*}showingPlcHdr") is not None):
                parts.append(self._extract_inline(element, inherited))
        return "".join(parts)

    def _extract_run(self, run: Element, inherited: Properties) -> str:
        direct = _parse_run_properties(run.find("{*}rPr"))
        properties = inherited | self._resolve_style(direct.get("rStyle", "")) | direct
        if properties.get("vanish") or properties.get("strike") or properties.get("dstrike"):
            kind = "hidden text" if properties.get("vanish") else "struck text"
            self._builder.hidden_counts[kind] += run.find("{*}t") is not None
            return ""
        text = "".join(self._extract_run_content(element, properties) for element in run)
        self._has_regular_text |= bool(text.strip()) and not properties.get("b")
        alignment = properties.get("vertAlign")
        if alignment == "superscript" or parse_integer(properties.get("position")) >= 6 or text.startswith("\x01"):
            return mark_superscript(text.strip("\x01\x02"))
        return mark_subscript(text) if alignment == "subscript" else text

    def _extract_run_content(self, element: Element, properties: Properties) -> str:
        match name := get_local_name(element):
            case "t":
                return decode_symbols(element.text or "", properties.get("font", ""))
            case "sym":
                return decode_symbols(
                    chr(int(get_attribute(element, "char", "20"), 16)), get_attribute(element, "font")
                )
            case "footnoteReference" | "endnoteReference":
                numbers = self._note_numbers[name.removesuffix("Reference")]
                return mark_superscript(str(numbers.setdefault(get_attribute(element, "id"), len(numbers) + 1)))
            case "fldChar":
                return _format_form_field(element)
            case "ruby":
                return self._extract_inline(element, properties)
            case "drawing" | "pict" | "object" | "AlternateContent" | "commentReference":
                self._deferred.append((element, ""))
        return _CHARACTERS.get(name, "")

    def _extract_rows(self, table: Element) -> list[Row]:
        rows: list[Row] = []
        merged: dict[int, str] = {}
        cell_count = 0
        for line in _iter_outermost(table, "tr"):
            if line.find("{*}trPr/{*}del") is not None:
                self._builder.hidden_counts["tracked deletions"] += 1
                continue
            cells: list[str | None] = [""] * min(parse_integer(get_child_value(line, "trPr", "gridBefore")), 100)
            bold_flags: list[bool] = []
            for cell in _iter_outermost(line, "tc"):
                self._has_regular_text, column = False, len(cells)
                text, merge = self._extract_paragraphs(cell).strip(), cell.find("{*}tcPr/{*}vMerge")
                bold_flags += [not self._has_regular_text] * bool(text)
                if merge is not None and get_attribute(merge, "val") != "restart":
                    text = merged.get(column, "")
                else:
                    merged[column] = repeat_merged_cell(text, column) if merge is not None else ""
                cells += [text] + [None] * (min(parse_integer(get_child_value(cell, "tcPr", "gridSpan"), 1), 100) - 1)
            check_cell_count(cell_count := cell_count + len(cells))
            row = Row.from_merged_cells(cells)
            row.apply_emphasis(bold_flags)
            row.is_header |= is_enabled(line.find("{*}trPr/{*}tblHeader"))
            rows.append(row)
        return rows


def _iter_outermost(parent: Element, *names: str) -> Iterator[Element]:
    """Looks through wrappers, such as content controls and tracked insertions."""
    for child in parent:
        if (name := get_local_name(child)) in names:
            yield child
        elif name not in ("del", "moveFrom"):
            yield from _iter_outermost(child, *names)


def _parse_paragraph_properties(element: Element | None) -> Properties:
    if element is None:
        return {}
    properties = {name: get_child_value(element, "numPr", name) for name in ("numId", "ilvl")}
    if outline_level := get_child_value(element, "outlineLvl"):
        properties["level"] = str(parse_integer(outline_level, 9) + 1)
    return {name: value for name, value in properties.items() if value}


def _parse_run_properties(element: Element | None) -> Properties:
    properties: Properties = {}
    for child in () if element is None else element:
        if (name := get_local_name(child)) in _RUN_SWITCHES:
            properties[name] = "on" * is_enabled(child)
        elif name in ("rStyle", "vertAlign", "position"):
            properties[name] = get_attribute(child, "val")
        elif name == "rFonts":
            properties["font"] = get_attribute(child, "ascii")
    return properties


def _format_form_field(field: Element) -> str:
    if (box := field.find("{*}ffData/{*}checkBox")) is not None:
        checked = box.find("{*}checked")
        return format_checkbox(is_enabled(box.find("{*}default") if checked is None else checked))
    if (choices := field.find("{*}ffData/{*}ddList")) is not None:
        index = parse_integer(get_child_value(choices, "result") or get_child_value(choices, "default"))
        return "".join(get_attribute(entry, "val") for entry in choices.findall("{*}listEntry")[index : index + 1])
    return ""
