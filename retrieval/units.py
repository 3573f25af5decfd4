"""The unit of text without which a sentence may mislead: its table, its list, its clause, or the sentences around it."""

import re
from typing import NamedTuple

from ..nlp.sentences import find_sentence_spans
from ..state.evidence import Passage
from .chunking import Span
from .fusion import Candidate
from .view import IndexView

_MAX_PARAGRAPH_CHARS = 400
LIST_MARKER = re.compile(r"[ \t]*(?:[-*+•▪–]|\(?(?:[0-9]{1,2}|[a-z]|[ivx]{2,4})[.)])\s")


class TextRange(NamedTuple):
    start: int
    end: int


def find_unit(candidate: Candidate, sentence: TextRange, with_neighbours: bool) -> list[list[TextRange]]:
    """The ways to show `sentence`, from its whole unit down to the least that may be shown."""
    text, spans = candidate.passage.text, candidate.spans
    index = max(i for i, span in enumerate(spans) if span.start <= sentence.start)
    span = spans[index]
    own = TextRange(span.start, span.end)

    def is_item(i: int) -> bool:
        return 0 <= i < len(spans) and _is_list_item(text, spans[i])

    if is_item(index) or (is_item(index + 1) and sentence.end == span.end and text[span.end - 1] in ":："):
        first, last = index, index
        while is_item(first) and first > 0:
            first -= 1
        while is_item(last + 1):
            last += 1
        lead_in = [] if is_item(first) else _list_sentence_ranges(text, spans[first])[-1:]
        whole_list = TextRange(lead_in[0].start if lead_in else spans[first].start, spans[last].end)
        return [[whole_list], [*lead_in, own], [*lead_in, sentence]]
    has_inner_list = any(map(LIST_MARKER.match, text[span.start : span.end].split("\n")[1:]))
    if not (with_neighbours or has_inner_list):
        return [[sentence]]
    # A condition or an exception usually follows the sentence that it restricts.
    following = [r for r in _list_sentence_ranges(text, span) if r.start >= sentence.end][:1]
    is_whole = span.number or has_inner_list or span.end - span.start <= _MAX_PARAGRAPH_CHARS
    return [*[[own]] * bool(is_whole), [sentence, *following], [sentence]]


def get_table_key(passage: Passage) -> tuple[str, ...] | None:
    """Equal for the rows that belong in one grid, and None for a passage that is not a row."""
    headers = [cell.column_header for cell in passage.cells]
    return (passage.source, passage.heading, passage.lead_in, *headers) if headers else None


def measure_passage(passage: Passage) -> int:
    """The characters that `passage` takes in a prompt, where a row is one line of a grid."""
    return sum(len(cell.text) + 1 for cell in passage.cells) or len(passage.text)


def list_table_rows(view: IndexView, start: int, max_chars: int) -> dict[int, Passage]:
    """The other rows of the table whose row or summary is at `start`, by position. Empty if they exceed `max_chars`."""
    rows, following, row = {}, range(start + 1, view.passage_count), view.get_passage(start).passage
    is_summary = row.kind == "table"
    key = get_table_key(view.get_passage(following[0]).passage if is_summary and following else row)
    for positions in ([] if is_summary else range(start - 1, -1, -1), following) if key else []:
        for position in positions:
            if get_table_key(passage := view.get_passage(position).passage) != key:
                break
            if (max_chars := max_chars - measure_passage(passage)) < 0:
                return {}
            rows[position] = passage
    return rows


def find_introduced_block(view: IndexView, candidate: Candidate, max_chars: int) -> dict[int, Passage]:
    """The code block or the rows that follow `candidate`, by position, if the end of `candidate` is their lead-in."""
    if (position := candidate.position + 1) == view.passage_count:
        return {}
    block, text = view.get_passage(position).passage, candidate.passage.text
    if not (block.lead_in and text.endswith(block.lead_in) and block.source == candidate.passage.source):
        return {}
    if block.kind == "table":
        return list_table_rows(view, position, max_chars)
    return {position: block} if block.kind == "code" else {}


def join_ranges(text: str, ranges: list[TextRange]) -> str:
    """The union of `ranges` as `text` spells it, with a blank line wherever something is left out."""
    merged: list[TextRange] = []
    for start, end in sorted(ranges):
        if merged and not text[merged[-1].end : start].strip():
            merged[-1] = TextRange(merged[-1].start, max(end, merged[-1].end))
        else:
            merged.append(TextRange(start, end))
    return "\n\n".join(text[start:end] for start, end in merged)


def _is_list_item(text: str, span: Span) -> bool:
    """A numbered clause such as "2.2" stands by itself, unless a reader found a lead-in for it."""
    if "." in span.number and not span.lead_in:
        return False
    return span.kind == "list_item" or bool(LIST_MARKER.match(text, span.start))


def _list_sentence_ranges(text: str, span: Span) -> list[TextRange]:
    return [TextRange(span.start + a, span.start + b) for a, b in find_sentence_spans(text[span.start : span.end])]
