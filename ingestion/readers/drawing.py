"""The content that Word, PowerPoint and Excel share: charts, SmartArt and equations."""

from contextlib import suppress

from .builder import DocumentBuilder
from .grid import Row, check_cell_count
from .number_formats import format_number
from .package import Element, Package, get_attribute, get_local_name, parse_integer

_SCRIPT_OPERATORS = {"sub": "_", "sup": "^", "den": "/", "lim": "_"}


def add_graphics(package: Package, path: str, parent: Element, builder: DocumentBuilder) -> None:
    """Adds the charts and SmartArt that `parent`, an element of the part at `path`, refers to."""
    for reference in parent.iter("{*}chart", "{*}relIds"):
        is_chart = get_local_name(reference) == "chart"
        if not (target := package.find_target(path, reference, "id" if is_chart else "dm")):
            continue
        if is_chart:
            _add_chart(package.parse_part(target), builder)
        else:
            for paragraph in package.parse_part(target).iter("{*}p"):
                builder.add_text(join_text(paragraph), depth=1)


def join_text(element: Element | None) -> str:
    nodes = () if element is None else element.iter("{*}t", "{*}v", "{*}p", "{*}br")
    return "".join(node.text or " " for node in nodes).strip()


def _add_chart(chart: Element, builder: DocumentBuilder) -> None:
    """Reads the values that the chart caches from its workbook."""
    title = join_text(chart.find("{*}chart/{*}title"))
    axes = ", ".join(filter(None, map(join_text, chart.iterfind(".//{*}valAx/{*}title"))))
    caption = f"Chart{f': {title}' * bool(title)}{f' ({axes})' * bool(axes)}"
    tables: dict[tuple[tuple[int, str], ...], list[tuple[str, dict[int, str]]]] = {}
    for series in chart.iter("{*}ser"):
        labels = _read_points(next(series.iterchildren("{*}cat", "{*}xVal"), None))
        if values := _read_points(next(series.iterchildren("{*}val", "{*}yVal"), None)):
            tables.setdefault(tuple(labels.items()), []).append((join_text(series.find("{*}tx")) or "Value", values))
    if not tables:
        builder.add_text(title)
        builder.add_warning("notice", "a chart in it has no stored values that can be read")
    for labels, columns in tables.items():
        categories, indexes = dict(labels), sorted({index for _, values in columns for index in values})
        check_cell_count(len(indexes) * len(columns))
        rows = [Row([categories.get(i, str(i + 1)), *(values.get(i, "") for _, values in columns)]) for i in indexes]
        builder.add_table([Row(["Category", *(name for name, _ in columns)], is_header=True), *rows], caption)


def _read_points(source: Element | None) -> dict[int, str]:
    points: dict[int, str] = {}
    number_format = None if source is None else source.findtext(".//{*}formatCode")
    for point in () if source is None else source.iter("{*}pt"):
        text, index = point.findtext("{*}v") or "", parse_integer(point.get("idx"))
        # An error value such as #N/A stays as it is.
        with suppress(ValueError):
            text = format_number(float(text), number_format) if number_format else text
        # Categories with several levels list the innermost level first.
        points[index] = f"{text} {points[index]}" if index in points else text
    return points


def format_equation(element: Element) -> str:
    """Office Math as linear text, such as "(a+b)/2" or "x^2"."""
    name = get_local_name(element)
    if name == "t":
        return element.text or ""
    if name.endswith("Pr") or name == "del":
        return ""
    operands = [format_equation(child) for child in element if not child.tag.endswith("Pr")]
    text = "".join(operands)
    if name in _SCRIPT_OPERATORS or name == "num":
        operand = text if text.replace(".", "").isalnum() else f"({text})"
        return text and _SCRIPT_OPERATORS.get(name, "") + operand
    if name == "d":
        opening, closing = (
            get_attribute(element.find(f"{{*}}dPr/{{*}}{tag}"), "val", default)
            for tag, default in (("begChr", "("), ("endChr", ")"))
        )
        return opening + ", ".join(operands) + closing
    if name == "rad":
        return f"({operands[-1]})^(1/{operands[0]})" if len(operands) > 1 and operands[0] else f"√({text})"
    if name == "nary":
        return get_attribute(element.find("{*}naryPr/{*}chr"), "val", "∫") + "".join(operands[:-1]) + f" {operands[-1]}"
    return {"m": "; ", "eqArr": "; ", "mr": ", ", "func": " "}.get(name, "").join(operands)
