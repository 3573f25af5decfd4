"""Groups the words of a page into segments, by the gaps between their boxes."""

import numpy as np
from numpy.typing import NDArray


def _find_wide_gaps(
    gaps: NDArray[np.floating], is_same_line: NDArray[np.bool_], last_code: NDArray[np.uint32]
) -> NDArray[np.bool_]:
    """Which of `gaps`, in line heights, separate cells. In a tight table that is any gap well over the page's usual space."""
    spaces = np.sort(gaps[is_same_line & (gaps > 0.1)])
    if not len(spaces):
        return gaps > 0.8
    line_starts = np.concatenate(([True], ~is_same_line[:-1]))
    firsts, lines = np.flatnonzero(line_starts), np.cumsum(line_starts) - 1
    narrowest = np.minimum.reduceat(np.where(is_same_line & (gaps > 0.1), gaps, 9), firsts)[lines]
    is_justified = (np.bincount(lines)[lines] > 4) & (gaps < 1.6 * narrowest)
    is_after_punctuation = (last_code == ord(".")) | (last_code == ord(",")) | (last_code == ord(":"))
    return (gaps > 0.8) | ((gaps > max(1.7 * spaces[len(spaces) // 5], 0.45)) & ~is_justified & ~is_after_punctuation)


def group_words(
    codes: NDArray[np.uint32],
    starts: NDArray[np.intp],
    ends: NDArray[np.intp],
    first_boxes: NDArray[np.float32],
    last_boxes: NDArray[np.float32],
    is_bidirectional: bool,
) -> list[tuple[int, int, float, float, float, float, float, bool]]:
    """For each run of words with no wide gap: its character range, its box, its size, and whether it is rotated."""
    left, top = np.minimum(first_boxes[:2], last_boxes[:2])
    right, bottom = np.maximum(first_boxes[2:], last_boxes[2:])
    size = np.maximum(first_boxes[3] - first_boxes[1], 1)
    line_size, gap = np.maximum(size[:-1], size[1:]), left[1:] - right[:-1]
    is_rotated = (ends - starts > 1) & (np.abs(first_boxes[0] - last_boxes[0]) < 0.5) & (bottom - top > 1.5 * size)
    overlap = np.minimum(first_boxes[3, 1:], last_boxes[3, :-1]) - np.maximum(first_boxes[1, 1:], last_boxes[1, :-1])
    is_same_line = overlap > 0.55 * np.minimum(size[:-1], size[1:])
    last_code, next_code = codes[ends[:-1]], codes[starts[1:]]
    ends_amount = ((last_code >= 48) & (last_code <= 57)) | (last_code == ord(")")) | (last_code == ord("—"))
    starts_amount = ((next_code >= 48) & (next_code <= 57)) | (next_code == ord("(")) | (next_code == ord("$"))
    is_currency = (next_code == ord("$")) & (starts[1:] == ends[1:])
    is_wide = _find_wide_gaps(gap / line_size, is_same_line, last_code) | (
        ends_amount & starts_amount & (gap > 0.55 * line_size)
    )
    is_adjacent = (gap > -line_size) & ~is_wide & ~(ends_amount & is_currency)
    if is_bidirectional:
        is_reversed = ((codes[starts] >= 0x590) & (codes[starts] <= 0x8FF)) | (
            (codes[starts] >= 0xFB1D) & (codes[starts] <= 0xFEFC)
        )
        lines = np.concatenate(([0], np.cumsum(~is_same_line)))
        is_adjacent |= np.isin(lines[1:], lines[is_reversed])
    is_stacked = (is_rotated[:-1] | is_rotated[1:]) & (np.abs(left[1:] - left[:-1]) < 0.5)
    firsts = np.flatnonzero(np.concatenate(([True], ~((is_same_line & is_adjacent) | is_stacked))))
    lasts = np.concatenate((firsts[1:], [len(starts)])) - 1
    # The longest word stands for the line, because bullets and mathematical symbols have other sizes.
    middles = np.maximum.reduceat((ends - starts) * len(starts) + np.arange(len(starts)), firsts) % len(starts)
    has_rotation = np.logical_or.reduceat(is_rotated, firsts)
    columns = (
        starts[firsts],
        ends[lasts] + 1,
        np.minimum.reduceat(left, firsts),
        np.where(has_rotation, np.minimum.reduceat(top, firsts), top[middles]),
        np.maximum.reduceat(right, firsts),
        np.where(has_rotation, np.maximum.reduceat(bottom, firsts), bottom[middles]),
        np.where(has_rotation, (right - left)[middles] + 1, size[middles]),
        has_rotation,
    )
    return list(zip(*(column.tolist() for column in columns), strict=True))
