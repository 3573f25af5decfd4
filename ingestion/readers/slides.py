"""PPTX. A slide counts as a page, and its speaker notes are read with it."""

from .builder import DocumentBuilder
from .drawing import add_graphics, format_equation, join_text
from .grid import Row, repeat_merged_cell
from .images import add_picture
from .inline import decode_symbols, format_ordinal, mark_subscript, mark_superscript
from .package import Element, Package, get_attribute, get_local_name, parse_integer

_TITLES, _BOILERPLATE = ("title", "ctrTitle"), ("sldNum", "dt", "ftr", "hdr")
_NUMBER_STYLES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_TRUE = ("1", "true")


def read_pptx(data: bytes, builder: DocumentBuilder) -> None:
    package = Package(data)
    deck_path = package.get_main_path()
    deck = package.parse_part(deck_path)
    slide_area = _get_area(deck.find("{*}sldSz"))
    authors = {
        author.get("id"): author.get("name", "")
        for root in package.parse_related(deck_path, "commentAuthors", "authors")
        for author in root
    }
    for builder.page, entry in enumerate(deck.iterfind("{*}sldIdLst/{*}sldId"), 1):
        path = package.find_target(deck_path, entry) or ""
        if (slide := package.parse_part(path)).get("show") in ("0", "false"):
            builder.hidden_counts["slides"] += 1
            continue
        _add_slide(package, path, slide, slide_area, builder)
        for comment in (c for root in package.parse_related(path, "comments") for c in root.iter("{*}cm", "{*}reply")):
            text = comment.findtext("{*}text") or join_text(comment.find("{*}txBody"))
            builder.add_comment(text, authors.get(comment.get("authorId"), ""))


def _add_slide(package: Package, path: str, slide: Element, slide_area: int, builder: DocumentBuilder) -> None:
    roots = [slide, *package.parse_related(path, "notesSlide")]
    all_shapes = [shape for root in roots for shape in root.iter("{*}sp", "{*}graphicFrame", "{*}pic")]
    shapes = [shape for shape in all_shapes if not any(map(_is_hidden, [shape, *shape.iterancestors("{*}grpSp")]))]
    builder.hidden_counts["shapes"] += len(all_shapes) - len(shapes)
    title = " ".join(_extract_paragraphs(shape, builder) for shape in shapes if _get_role(shape) in _TITLES)
    builder.add_heading(1, title.strip() or f"Slide {builder.page}")
    start_count = builder.char_count
    for shape in (shape for shape in shapes if _get_role(shape) not in _TITLES + _BOILERPLATE):
        if get_local_name(shape) == "sp":
            _add_text_shape(shape, builder)
        for table in shape.iter("{*}tbl"):
            builder.add_table(_extract_rows(table, builder))
        add_graphics(package, path, shape, builder)
    for shape in shapes if builder.char_count - start_count < 200 else ():
        image = shape.find("{*}blipFill/{*}blip")
        is_large = image is not None and 4 * _get_area(shape.find("{*}spPr/{*}xfrm/{*}ext")) >= slide_area
        if is_large and (target := package.find_target(path, image, "embed")):
            add_picture(package.read_part(target), builder)


def _add_text_shape(shape: Element, builder: DocumentBuilder) -> None:
    counters: dict[int, int] = {}
    for paragraph in shape.iter("{*}p"):
        if not (text := _extract_paragraph(paragraph, builder)).strip():
            continue
        level = min(max(parse_integer(get_attribute(paragraph.find("{*}pPr"), "lvl")), 0), 8)
        numbering, number = paragraph.find("{*}pPr/{*}buAutoNum"), ""
        counters = {other: count for other, count in counters.items() if other < level + (numbering is not None)}
        if numbering is not None:
            counters[level] = counters.get(level, parse_integer(numbering.get("startAt"), 1) - 1) + 1
            scheme = numbering.get("type", "")
            number = format_ordinal(counters[level], _NUMBER_STYLES.get(scheme[:7], "1"))
            number = f"({number})" if "ParenBoth" in scheme else number + (")" if "ParenR" in scheme else ".")
        is_item = number or level or paragraph.find("{*}pPr/{*}buChar") is not None
        builder.add_text(text, level + 1 if is_item else 0, number)


def _extract_rows(table: Element, builder: DocumentBuilder) -> list[Row]:
    rows: list[Row] = []
    above: dict[int, str] = {}
    for line in table.iter("{*}tr"):
        cells: list[str | None] = []
        for column, cell in enumerate(line.iter("{*}tc")):
            if cell.get("hMerge") in _TRUE:
                cells.append(None)
            elif cell.get("vMerge") in _TRUE:
                cells.append(repeat_merged_cell(above.get(column, ""), column))
            else:
                above[column] = _extract_paragraphs(cell, builder)
                cells.append(above[column])
        rows.append(Row.from_merged_cells(cells))
    return rows


def _extract_paragraphs(element: Element, builder: DocumentBuilder) -> str:
    return " ".join(_extract_paragraph(paragraph, builder) for paragraph in element.iter("{*}p"))


def _extract_paragraph(paragraph: Element, builder: DocumentBuilder) -> str:
    parts: list[str] = []
    for run in paragraph:
        style, text = run.find("{*}rPr"), run.findtext("{*}t") or " " * (get_local_name(run) == "br")
        if get_attribute(style, "strike", "noStrike") != "noStrike":
            builder.hidden_counts["struck text"] += bool(text.strip())
            continue
        if "\uf000" <= text[:1] <= "\uf0ff":
            text = decode_symbols(text, get_attribute(run.find("{*}rPr/{*}sym"), "typeface"))
        baseline = parse_integer(get_attribute(style, "baseline").removesuffix("%"))
        parts.append(mark_superscript(text) if baseline > 0 else mark_subscript(text) if baseline else text)
        parts += map(format_equation, run.iter("{*}oMath"))
    return "".join(parts)


def _get_role(shape: Element) -> str:
    return get_attribute(shape.find("*/{*}nvPr/{*}ph"), "type")


def _is_hidden(shape: Element) -> bool:
    return get_attribute(shape.find("*/{*}cNvPr"), "hidden") in _TRUE


def _get_area(extent: Element | None) -> int:
    return parse_integer(get_attribute(extent, "cx")) * parse_integer(get_attribute(extent, "cy"))
