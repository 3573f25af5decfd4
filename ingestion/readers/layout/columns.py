"""The columns of a table, and the header text that belongs to each."""

from dataclasses import dataclass

from ..grid import classify_cell
from .geometry import Rule, Segment


@dataclass(slots=True)
class Column:
    left: float
    right: float

    @property
    def center(self) -> float:
        return (self.left + self.right) / 2

    def measure_overlap(self, segment: Segment | Column) -> float:
        """Negative for the distance between them."""
        return min(self.right, segment.right) - max(self.left, segment.left)


def infer_columns(body: list[list[Segment]], header: list[Segment]) -> list[Column]:
    """The fullest lines of `body` define the columns, so that a cell that spans two does not join them."""
    columns: list[Column] = []
    for line in sorted(body, key=len, reverse=True):
        for segment in line:
            left, right = segment.left, segment.right
            touched = [column for column in columns if column.left < right and left < column.right]
            if len(touched) == 1:
                touched[0].left, touched[0].right = min(touched[0].left, left), max(touched[0].right, right)
            elif not touched and len(columns) < 100:
                columns.append(Column(left, right))
    columns.sort(key=lambda column: column.left)
    columns = _merge_exclusive(columns, body, header)
    # A column with a name and no values must not give its name to a neighbour.
    if len(header) > len(columns):
        unused = [segment for segment in header if all(column.measure_overlap(segment) < 0 for column in columns)]
        unused.sort(key=lambda segment: max(column.measure_overlap(segment) for column in columns))
        columns += [Column(segment.left, segment.right) for segment in unused[: len(header) - len(columns)]]
    return sorted(columns, key=lambda column: column.left)


def _merge_exclusive(columns: list[Column], body: list[list[Segment]], header: list[Segment]) -> list[Column]:
    """Joins neighbours that no line fills both of and no header separates: one column with two alignments."""
    if len(columns) <= max(map(len, [header, *body])):
        return columns
    pairs: set[int] = set()
    for line in [header, *body]:
        indexes = {find_column(columns, segment) for segment in line}
        pairs |= {index for index in indexes if index - 1 in indexes}
    merged, was_merged = columns[:1], False
    for index, column in enumerate(columns[1:], 1):
        is_close = column.left - merged[-1].right < 2.5 * body[0][0].size
        if was_merged := index not in pairs and is_close and not was_merged:
            merged[-1] = Column(merged[-1].left, column.right)
        else:
            merged.append(column)
    return merged


def find_column(columns: list[Column], segment: Segment) -> int:
    """The index of the first column that `segment` overlaps, or else of the nearest."""
    for index, column in enumerate(columns):
        if column.left < segment.right and segment.left < column.right:
            return index
    return max(range(len(columns)), key=lambda index: columns[index].measure_overlap(segment))


def assign_header(lines: list[list[Segment]], columns: list[Column], rules: list[Rule]) -> list[str]:
    """One name for each column: the text above it, with that of the groups that span it."""
    names: list[list[str]] = [[] for _ in columns]
    extents = [Column(column.left, column.right) for column in columns]
    for line in reversed(lines):
        for segment, indexes in zip(line, _find_spans(line, extents, names, rules), strict=True):
            for index in indexes:
                names[index].insert(0, segment.text)
            if len(indexes) == 1:
                extent = extents[indexes[0]]
                extent.left, extent.right = min(extent.left, segment.left), max(extent.right, segment.right)
    return [" ".join(parts) for parts in names]


def _find_spans(
    line: list[Segment], columns: list[Column], names: list[list[str]], rules: list[Rule]
) -> list[list[int]]:
    """For each segment of `line`, the columns that it heads. `names` holds the header text below `line`."""
    if len(line) == len(columns):
        return [[index] for index in range(len(columns))]
    if len(line) == len(columns) - 1 and line[0].left > columns[0].right:
        return [[index] for index in range(1, len(columns))]
    spans: list[list[int]] = []
    for segment in line:
        overlaps = [column.measure_overlap(segment) for column in columns]
        nearest = overlaps.index(max(overlaps))
        underline = _find_underline(segment, line, rules)
        if underline and (
            ruled := [i for i, column in enumerate(columns) if i and underline.left < column.center < underline.right]
        ):
            spans.append(ruled)
        elif nearest and any(names[1:]):
            spans.append(_find_centered_span(segment, line, columns, names, nearest))
        else:
            spans.append(
                [index for index, overlap in enumerate(overlaps) if index and nearest and overlap > segment.size]
                or [nearest]
            )
    return spans


def _find_underline(segment: Segment, line: list[Segment], rules: list[Rule]) -> Rule | None:
    """The rule directly under `segment`, if it is centred on it and lies under no other segment of `line`."""
    below = [rule for rule in rules if -0.2 < (rule.y - segment.bottom) / segment.size < 0.6]
    joined: list[Rule] = []
    for rule in sorted(below, key=lambda rule: rule.left):
        if joined and rule.left < joined[-1].right + 1.5:
            joined[-1] = joined[-1]._replace(right=max(rule.right, joined[-1].right))
        else:
            joined.append(rule)
    for rule in joined:
        is_centered = abs((rule.left + rule.right) / 2 - segment.center) < 1.5 * segment.size
        if is_centered and sum(rule.left < other.center < rule.right for other in line) == 1:
            return rule
    return None


def _find_centered_span(
    segment: Segment, line: list[Segment], columns: list[Column], names: list[list[str]], nearest: int
) -> list[int]:
    """A group's name is centred over its columns. The first line of a wrapped name is aligned with one column."""
    column = columns[nearest]
    is_inside = column.left - segment.size < segment.left and segment.right < column.right + segment.size
    below = [parts[0] if parts else "" for parts in names]
    is_period = classify_cell(below[nearest]) in ("year", "date") and segment.text[-1] not in ",0123456789"
    is_repeated = len(line) > 1 and below.count(below[nearest]) == len(line) and len(columns) > 2 * len(line)
    if is_inside and not (is_period or is_repeated):
        return [nearest]
    if is_repeated and (len(columns) - 1) % len(line) == 0:
        width = (len(columns) - 1) // len(line)
        return list(range(1 + line.index(segment) * width, 1 + (line.index(segment) + 1) * width))
    own = [
        i
        for i in range(1, len(columns))
        if min(line, key=lambda other: abs(other.center - columns[i].center)) is segment
    ]
    tolerance = 2.5 * segment.size
    centered = [
        list(range(first, last + 1))
        for first in own
        for last in own
        if first <= nearest <= last
        and abs((columns[first].left + columns[last].right) / 2 - segment.center) < tolerance
    ]
    return max(centered, key=len, default=[i for i in own if i >= nearest] or [nearest])
