"""Splits text into sentences without changing a character."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sentencex import get_sentence_boundaries  # pyright: ignore[reportAttributeAccessIssue]

_LIST_ITEM = re.compile(r"[ \t]*(?:[-*+•#|>]|[0-9]{1,2}[.)])\s|[A-Z][\w ]{0,20}: ")
_LINE = re.compile(r"^(.*)\n(?=[ \t]*(\S?))", re.MULTILINE)
_MIN_WRAPPED_LINE_CHARS = 55
_MAX_SENTENCE_CHARS = 900


def find_sentence_spans(text: str) -> list[tuple[int, int]]:
    """The start and end offset of each sentence in `text`, without surrounding whitespace."""
    cuts = [0]
    for block_start, block_end in pairwise([0, *_find_line_breaks(text), len(text)]):
        starts = [boundary["start_index"] for boundary in get_sentence_boundaries("en", text[block_start:block_end])]
        for end in [*(block_start + start for start in starts[1:]), block_end]:
            while end - cuts[-1] > _MAX_SENTENCE_CHARS:
                limit = cuts[-1] + _MAX_SENTENCE_CHARS
                space = text.rfind(" ", limit - _MAX_SENTENCE_CHARS // 2, limit)
                cuts.append(space if space > 0 else limit)
            cuts.append(end)
    return [
        (start + len(part) - len(part.lstrip()), start + len(part.rstrip()))
        for start, end in pairwise(cuts)
        if (part := text[start:end]).strip()
    ]


def split_sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in find_sentence_spans(text)]


def _find_line_breaks(text: str) -> Iterator[int]:
    """The offsets of the line ends that close a list item or a heading. sentencex treats all as wrapped prose."""
    for match in _LINE.finditer(text):
        line = match[1].strip()
        is_short = len(line) < _MIN_WRAPPED_LINE_CHARS and not match[2].islower() and not line.endswith(",")
        if not line or is_short or _LIST_ITEM.match(text, match.end()):
            yield match.end()
