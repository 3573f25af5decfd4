"""Cuts a document into chunks of a paragraph or so, which record the blocks that they are made of."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from pathlib import PurePath
from typing import NamedTuple

from ..nlp.sentences import find_sentence_spans
from ..state.documents import Block, BlockKind, Document, Region
from ..state.evidence import Passage
from .clauses import find_clause_starts, normalize_clause_number

_CHUNK_CHARS = 900
_MAX_PROSE_CHARS, _MAX_UNIT_CHARS = 1350, 3600
"""The lengths above which a paragraph, and a table row or code block, is split."""
_PROSE_KINDS = ("paragraph", "list_item")
_TITLE_LINE = re.compile(r"[A-ZÀ-Þ][^\n]{2,80}[\w)]")


class Span(NamedTuple):
    """One block, or one numbered clause of a block, as offsets into its chunk's text."""

    start: int
    end: int
    kind: BlockKind
    number: str
    lead_in: str


@dataclass(slots=True)
class Chunk:
    block: Block
    """The merged blocks. Its `kind` and `lead_in` are those of the first."""
    spans: list[Span]


def infer_title(source: str, document: Document) -> str:
    opening = document.blocks[0] if len(document.blocks) > 1 else None
    # PDFs and plain text have no headings, but a short first line with no full stop is their title.
    if not document.title and opening and not opening.verbatim and _TITLE_LINE.fullmatch(opening.text):
        return opening.text
    return document.title or re.sub(r"[_-]+", " ", PurePath(source).stem).strip()


def chunk_document(source: str, document: Document) -> list[Chunk]:
    title = infer_title(source, document)
    groups: list[tuple[str, list[Block]]] = []
    length = 0
    for block in document.blocks:
        heading = block.heading if block.heading.startswith(title) else " > ".join(filter(None, [title, block.heading]))
        for part in _split_block(block):
            length += len(part.text)
            if groups and length <= _CHUNK_CHARS and groups[-1][0] == heading and _can_merge(groups[-1][1][-1], part):
                groups[-1][1].append(part)
            else:
                groups.append((heading, [part]))
                length = len(part.text)
            length += 2
    return [_merge_blocks(heading, blocks) for heading, blocks in groups]


def split_by_lead_in(passage: Passage, spans: list[Span]) -> list[Passage]:
    """The runs of `spans` that share a lead-in, so that a list's lead-in governs its items and nothing else."""
    runs = [(lead_in, list(run)) for lead_in, run in groupby(spans, lambda span: span.lead_in)]
    return [
        passage.model_copy(update={"text": passage.text[run[0].start : run[-1].end], "lead_in": lead_in})
        for lead_in, run in runs
    ]


def _can_merge(first: Block, second: Block) -> bool:
    is_prose = all(block.kind in _PROSE_KINDS and not block.verbatim for block in (first, second))
    return is_prose and (first.page, first.is_ocr) == (second.page, second.is_ocr)


def _merge_blocks(heading: str, blocks: list[Block]) -> Chunk:
    spans: list[Span] = []
    regions: list[Region] = []
    offset = 0
    for block in blocks:
        numbers = {0: ""} | dict(find_clause_starts(block.text) if block.kind in _PROSE_KINDS else [])
        numbers[0] = numbers[0] or normalize_clause_number(block.number)
        spans += [
            Span(offset + start, offset + len(block.text[:end].rstrip()), block.kind, numbers[start], block.lead_in)
            for start, end in pairwise([*numbers, len(block.text)])
        ]
        regions += [region._replace(start=region.start + offset, end=region.end + offset) for region in block.regions]
        offset += len(block.text) + 2
    text = "\n\n".join(block.text for block in blocks)
    return Chunk(replace(blocks[0], text=text, heading=heading, regions=tuple(regions)), spans)


def _split_block(block: Block) -> Iterator[Block]:
    if len(block.text) <= (_MAX_UNIT_CHARS if block.verbatim or block.kind == "code" else _MAX_PROSE_CHARS):
        yield block
        return
    if block.kind == "code":
        pieces, max_chars = [m.span() for m in re.finditer(r"[^\n]{1,900}", block.text)], _MAX_UNIT_CHARS
    else:
        pieces, max_chars = find_sentence_spans(block.text), _CHUNK_CHARS
    first = last = 0
    for start, end in pieces:
        if end - first > max_chars and last > first:
            yield _slice_block(block, first, last)
            first = start
        last = end
    yield _slice_block(block, first, last)


def _slice_block(block: Block, start: int, end: int) -> Block:
    regions = tuple(
        region._replace(start=max(region.start - start, 0), end=min(region.end, end) - start)
        for region in block.regions
        if region.start < end and region.end > start
    )
    return replace(block, text=block.text[start:end], regions=regions, cells=(), table=None if start else block.table)
