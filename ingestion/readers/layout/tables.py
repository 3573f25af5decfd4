"""Finds tables by the alignment of their cells, with or without ruling lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise, takewhile

from ..grid import Row, classify_cell
from .columns import Column, assign_header, find_column, infer_columns
from .geometry import Page, Segment, group_lines

Line = list[Segment]

_PREFIX = re.compile(r"[$€£¥(]|[•●○▪■◦·‣➢►☐☑☒]|\[(?:not )?checked\]")
_SUFFIX = re.compile(r"\)?%\)?|\)")
_ITEM_LABEL = re.compile(
    r"[-–o*]|\(?(?:[0-9]{1,2}|[a-zA-Z]|[ivx]{2,4})\)|(?:[0-9]{1,2}|[a-zA-Z])\.|[0-9]{1,2}(?:\.[0-9]{1,2})+\.?|\^\S{1,4}"
)
_MAX_COLUMNS = 60


@dataclass
class PageTable:
    rows: list[Row]
    segments: list[Segment]
    columns: list[Column]


def find_tables(page: Page) -> list[PageTable]:
    """Also joins bullets, currency signs and separately drawn values to their text in `page.segments`."""
    lines = group_lines(page.segments)
    absorbed: set[Segment] = set()
    for line in lines:
        if len(line) > 1:
            line[:] = _join_affixes(line, absorbed)
    page.segments = [segment for segment in page.segments if segment not in absorbed]
    tables = list(_iter_tables(page, lines, _find_prose(page), can_split=True))
    in_tables = {segment for table in tables for segment in table.segments}
    for line in lines:
        for label, value in reversed(list(pairwise(line))):
            if (
                label.text[-1] == ":"
                and label not in in_tables
                and len(label.text) < 40
                and len(line) == 2
                and len(value.text) < 40
            ):
                label.absorb(value)
                absorbed.add(value)
    page.segments = [segment for segment in page.segments if segment not in absorbed]
    return tables


def _join_affixes(line: Line, absorbed: set[Segment]) -> Line:
    joined = line[:1]
    for segment in line[1:]:
        previous = joined[-1]
        is_near = segment.left - previous.right < 5 * segment.size
        is_label = is_near and len(line) == 2 and len(segment.text) > 12 and _ITEM_LABEL.fullmatch(previous.text)
        if previous.text in "$€£¥(" or (
            is_near and _SUFFIX.fullmatch(segment.text) and previous.text[-1] in "0123456789)—"
        ):
            previous.absorb(segment, "")
        elif is_label or (is_near and _PREFIX.fullmatch(previous.text) and segment.text[0].isalnum()):
            previous.absorb(segment)
        else:
            joined.append(segment)
            continue
        absorbed.add(segment)
    return joined


def _find_prose(page: Page) -> set[Segment]:
    """The lines of paragraphs: runs of long segments, drawn one under the other, that wrap inside sentences."""
    prose: set[Segment] = set()
    run: list[Segment] = []
    for segment in [*page.segments, None]:
        is_long = segment is not None and len(segment.text) >= (25 if segment.text.isascii() else 14)
        if (
            segment
            and is_long
            and run
            and 0 < segment.top - run[-1].top < 2 * segment.size
            and abs(segment.right - run[-1].right) < 8 * segment.size
        ):
            run.append(segment)
            continue
        if len(run) >= 4 and 3 * sum(not line.text[0].isupper() and not line.text[0].isdigit() for line in run) >= len(
            run
        ):
            prose.update(run)
        run = [segment] if segment and is_long else []
    return prose


def _iter_tables(page: Page, lines: list[Line], prose: set[Segment], can_split: bool) -> Iterator[PageTable]:
    for run in _iter_runs(lines):
        beside = [segment for line in run if len(line) > 1 for segment in line if segment in prose]
        if len(beside) < 3:
            for part in _split_at_headers(run):
                if table := _build_table(page, part):
                    yield table
                else:
                    # A regular table may stand among irregular lines, as on a form.
                    regular = (list(group) for width, group in groupby(part, len) if width > 2)
                    yield from filter(None, (_build_table(page, group) for group in regular))
        elif can_split:
            # These lines cross the columns of the page, and each column may hold a table of its own.
            sample = sorted(beside, key=lambda segment: segment.right - segment.left)[len(beside) // 2]
            sides: list[list[Segment]] = [[], [], []]
            for segment in (segment for line in run for segment in line):
                sides[(segment.center > sample.left) + (segment.center > sample.right)].append(segment)
            for side in sides:
                yield from _iter_tables(page, group_lines(side), prose, can_split=False)


def _iter_runs(lines: list[Line]) -> Iterator[list[Line]]:
    """Yields neighbouring lines of several segments, with the group headers, labels and wrapped cells among them."""
    index = previous_end = 0
    while index < len(lines):
        if len(lines[index]) < 2:
            index += 1
            continue
        start, end, last_full = index, index + 1, lines[index]
        left_edge = lines[index][0].left
        for position in range(index + 1, len(lines)):
            line, first = lines[position], lines[position][0]
            gap = first.top - lines[position - 1][0].bottom
            if gap > 3 * first.size or position - end > 6:
                break
            if len(line) > 1:
                end, last_full, left_edge = position + 1, line, min(left_edge, first.left)
            elif (
                first.left < last_full[0].center
                and first.right > last_full[1].center
                and first.right - first.left > 15 * first.size
            ):
                break
            elif (
                end == position
                and gap < 0.4 * first.size
                and (first.text[0].islower() or first.left > last_full[0].right)
            ):
                end = position + 1
        right_edge = lines[index][-1].right
        while start > max(previous_end, index - 3) and _is_group_header(
            lines[start - 1][0], lines[start][0], left_edge, right_edge
        ):
            start -= 1
        yield lines[start:end]
        index = previous_end = end


def _is_group_header(segment: Segment, below: Segment, left_edge: float, right_edge: float) -> bool:
    width = right_edge - left_edge
    is_over_values = (
        segment.left > left_edge + 0.25 * width and abs(segment.center - left_edge - width / 2) > 0.06 * width
    )
    return is_over_values and below.top - segment.bottom < segment.size and len(segment.text) < 70


def _has_amount(line: Line) -> bool:
    return any(classify_cell(segment.text) == "number" for segment in line[len(line) > 1 :])


def _split_at_headers(run: list[Line]) -> Iterator[list[Line]]:
    """Splits `run` where a gap and a line of column names follow lines of amounts."""
    start, amount_count = 0, 0
    for index, line in enumerate(run):
        if _has_amount(line):
            amount_count += 1
        elif amount_count > 1 and (
            line[0].top - run[index - 1][0].bottom > 0.6 * line[0].size or _starts_header(run[index : index + 4])
        ):
            is_indented = line[0].left > run[index - 1][0].right and len(run[index - 1]) > 1
            if is_indented or (len(line) > 1 and all(classify_cell(segment.text) != "empty" for segment in line)):
                cut = index
                while len(run[cut - 1]) == 1 and not _has_amount(run[cut - 1]):
                    cut -= 1
                yield run[start:cut]
                start, amount_count = index, 0
    yield run[start:]


def _starts_header(lines: list[Line]) -> bool:
    """Whether a line with 3 or more column names comes before any amount in `lines`."""
    leading = takewhile(lambda line: not _has_amount(line), lines)
    return any(sum(classify_cell(segment.text) != "empty" for segment in line) > 2 for line in leading)


def _count_header_lines(lines: list[Line]) -> int:
    """In a table of amounts, the lines above the first amount and its labels. Otherwise 0: `find_layout` decides."""
    first = next((index for index, line in enumerate(lines[:10]) if len(line) > 1 and _has_amount(line)), 0)
    if not first or 2 * sum(map(_has_amount, lines[first:])) < sum(len(line) > 1 for line in lines[first:]):
        return 0
    values_left = lines[first][1].left
    while (
        first
        and len(lines[first - 1]) == 1
        and lines[first - 1][0].center < values_left
        and lines[first - 1][0].left < lines[first][0].right
    ):
        first -= 1
    # A wrapped cell that is centred on its row begins above the row's amounts.
    if first > 1 and _is_nearer_to_next(lines, first - 1) and lines[first - 1][0].left > lines[first][0].right:
        first -= 1
    # Two columns of pairs have no header, unless it is the one line above the amounts.
    if max(map(len, lines)) == 2 and sum(line[0].left < lines[-1][0].right for line in lines[:first]) > 0:
        return 0
    return first


def _is_nearer_to_next(lines: list[Line], index: int) -> bool:
    if not 0 < index < len(lines) - 1:
        return False
    above, line, below = (neighbour[0].top for neighbour in lines[index - 1 : index + 2])
    return below - line < 0.8 * (line - above)


def _build_table(page: Page, lines: list[Line]) -> PageTable | None:
    full_lines = [line for line in lines if len(line) > 1]
    if len(full_lines) < 2 or max(map(len, full_lines)) > _MAX_COLUMNS:
        return None
    header_count = _count_header_lines(lines)
    header, body = lines[:header_count], lines[header_count:]
    columns = infer_columns(body, max(header, key=len, default=[]))
    if not 1 < len(columns) <= _MAX_COLUMNS:
        return None
    placed = [[find_column(columns, segment) for segment in line] for line in body]
    collisions = sum(len(indexes) - len(set(indexes)) for indexes in placed)
    filled_count = sum(len(indexes) for indexes in placed if len(indexes) > 1)
    row_count = sum(len(indexes) > 1 for indexes in placed)
    # Justified text and the labels of a figure have gaps too, but not at the same positions.
    if 5 * collisions > filled_count or filled_count < 0.4 * row_count * len(columns):
        return None
    rows = _build_rows(page, body, placed, columns)
    has_amounts = 3 * sum(map(_has_amount, body)) >= len(rows)
    is_regular = rows[0].count_filled() >= max(len(columns) - 1, 2) and 4 * sum(
        row.count_filled() < 2 for row in rows
    ) <= len(rows)
    if not (has_amounts or is_regular):
        return None
    if header:
        names = assign_header(header, columns, page.rules)
        rows.insert(0, Row(names, is_header=True, region=page.build_region(*_get_bounds(header[-1]))))
    if len(rows) < 2 or (len(rows) == 2 and not _has_amount(body[-1]) and len(columns) < 3):
        return None
    return PageTable(rows, [segment for line in lines for segment in line], columns)


def _build_rows(page: Page, lines: list[Line], placed: list[list[int]], columns: list[Column]) -> list[Row]:
    groups: list[list[tuple[Segment, int]]] = []
    gaps = [below[0].top - above[0].top for above, below in pairwise(lines)]
    row_pitch = sorted(gaps)[len(gaps) * 3 // 4] if gaps else 0
    is_row_open = False
    for index, (line, indexes) in enumerate(zip(lines, placed, strict=True)):
        can_continue = groups and not _is_nearer_to_next(lines, index)
        if is_row_open or (
            can_continue and _continues_row(groups[-1], line, indexes, gaps[index - 1], row_pitch, columns[0])
        ):
            groups[-1] += zip(line, indexes, strict=True)
        else:
            groups.append(list(zip(line, indexes, strict=True)))
        # The first line of a centred, wrapped cell has no label, and the rest of its row follows.
        is_fragment = len(groups[-1]) == 1 and indexes[0] > 0 and not _has_amount(line)
        is_row_open = is_fragment and (_is_nearer_to_next(lines, index) if index else gaps[0] < 0.8 * row_pitch)
    rows: list[Row] = []
    for group in groups:
        cells = [""] * len(columns)
        for segment, column in group:
            cells[column] += segment.text if cells[column][-1:] in ("", "-") else f" {segment.text}"
        rows.append(Row(cells, region=page.build_region(*_get_bounds([segment for segment, _ in group]))))
    return rows


def _continues_row(
    row: list[tuple[Segment, int]], line: Line, indexes: list[int], pitch: float, row_pitch: float, labels: Column
) -> bool:
    """Whether `line`, which lies `pitch` below the line before it, holds wrapped text of the cells in `row`."""
    filled = {column for _, column in row[-_MAX_COLUMNS:]}
    first, last = line[0], row[-1][0]
    if pitch > 1.6 * first.size:
        return False
    if any(
        column in filled and classify_cell(segment.text) != "text"
        for segment, column in zip(line, indexes, strict=True)
    ):
        return False
    if pitch < 0.85 * first.size or indexes[0] > 0:
        return True
    is_wrapped = first.text[0].islower() and not row[0][0].text[0].islower()
    if filled == {0}:
        word_width = len(first.text.partition(" ")[0]) * first.size / 2
        is_full = len(last.text) > 20 and last.right + word_width > labels.right and last.is_bold <= first.is_bold
        is_unfinished = last.text.endswith((",", " and", " of", " to", " in", " for"))
        return last.text[-1] != ":" and (is_wrapped or is_full or is_unfinished)
    return is_wrapped or (pitch < 0.8 * row_pitch > first.size and len(line) < len(filled) and first.text[-1] != ":")


def _get_bounds(segments: list[Segment]) -> tuple[float, float, float, float]:
    return min(s.left for s in segments), segments[0].top, max(s.right for s in segments), segments[-1].bottom
