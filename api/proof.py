"""Finds a citation's quote in its source: on a PDF page, within a table, or among the passages around it."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, NamedTuple

from ..ingestion.discovery import discover_files
from ..ingestion.readers import get_extension
from ..nlp.quantities import extract_quantities
from ..nlp.tokens import extract_terms
from ..report.page_image import LineSelection, PageImage, render_pages
from ..retrieval.index import Index, IndexedFile, StaleIndexError
from ..state.evidence import Citation, Passage
from ..state.run_config import is_url
from .indexes import open_shared_index

FileState = Literal["unchanged", "changed", "missing"]
_CONTEXT_ROWS, _CONTEXT_PASSAGES, _MAX_PAGES, _PARALLEL_RENDERS = 8, 2, 2, 4


class TableExcerpt(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    row_index: int | None
    """The cited row, or None if the table is cited as a whole."""
    column_indexes: set[int]
    """The cells of the cited row that the claim states."""
    caption: str


class Proof(NamedTuple):
    citation: Citation
    file_state: FileState
    is_indexed: bool = False
    """The index holds the file as it is now."""
    passages: tuple[Passage, ...] = ()
    """The passage with the quote and its neighbours. Empty if the quote was not found."""
    passage_index: int = 0
    table: TableExcerpt | None = None
    lines: tuple[LineSelection, ...] = ()
    """Where the quote is printed, in a source that has a layout."""


class ProofGroup(NamedTuple):
    """The proofs that are on the same PDF pages, with those pages; or any other proof alone."""

    proofs: list[Proof]
    pages: tuple[PageImage, ...]


def locate_citations(citations: list[Citation], claim_text: str, cited_at: float) -> list[ProofGroup]:
    """`citations` must come from a stored result. `cited_at` is the Unix time at which its sources were read.

    Text is shown only from the index, so a source that was removed from it stays closed."""
    groups: dict[tuple[str, tuple[int, ...], int], list[Proof]] = {}
    with open_shared_index() as index:
        for position, citation in enumerate(citations):
            proof = _locate_citation(index, citation, claim_text, cited_at)
            page_numbers = _list_pdf_pages(proof)
            groups.setdefault((citation.source, page_numbers, 0 if page_numbers else position), []).append(proof)

    def render_group(key: tuple[str, tuple[int, ...], int]) -> ProofGroup:
        (source, page_numbers, _), lines = key, [line for proof in groups[key] for line in proof.lines]
        return ProofGroup(groups[key], render_pages(source, list(page_numbers), lines) if page_numbers else ())

    with ThreadPoolExecutor(_PARALLEL_RENDERS) as executor:
        return list(executor.map(render_group, groups))


def _locate_citation(index: Index, citation: Citation, claim_text: str, cited_at: float) -> Proof:
    proof = Proof(citation, _get_file_state(citation.source, cited_at))
    file = index.list_files([citation.source]).get(citation.source)
    if proof.file_state == "missing" or not file or not _is_current(file):
        return proof
    if (passage_id := index.find_passage_id(file, citation)) is None:
        return proof._replace(is_indexed=True)
    try:
        located = _add_context(proof, index, file, passage_id, claim_text)
        lines = _select_lines(index, passage_id, located.passages[located.passage_index], citation.quote)
    except StaleIndexError:
        return proof
    return located._replace(is_indexed=True, lines=tuple(lines))


def _list_pdf_pages(proof: Proof) -> tuple[int, ...]:
    source = proof.citation.source
    if not proof.passages or get_extension(source) != "pdf" or is_url(source):
        return ()
    page_numbers = {line.page for line in proof.lines} or {proof.passages[proof.passage_index].page}
    return tuple(sorted(filter(None, page_numbers))[:_MAX_PAGES])


def _get_file_state(source: str, cited_at: float) -> FileState:
    if is_url(source):
        return "unchanged"
    # Sources are resolved paths, so a link in one was put there afterwards and may lead anywhere.
    if not os.path.isfile(source) or os.path.realpath(source) != source:
        return "missing"
    status = os.stat(source)
    return "changed" if max(status.st_mtime, status.st_ctime) > cited_at else "unchanged"


def _is_current(file: IndexedFile) -> bool:
    return is_url(file.source) or file.fingerprint.startswith(discover_files([file.source]).fingerprints[file.source])


def _add_context(proof: Proof, index: Index, file: IndexedFile, passage_id: int, claim_text: str) -> Proof:
    def list_neighbours(step: int) -> list[Passage]:
        """Up to the edge of the table for a row, and up to a table for any other passage."""
        neighbours: list[Passage] = []
        for distance in range(1, (_CONTEXT_ROWS if is_table else _CONTEXT_PASSAGES) + 1):
            if not 0 <= passage_id + step * distance - file.first_passage_id < file.passage_count:
                break
            neighbour = index.get_passage(passage_id + step * distance, file.source, False).passage
            if neighbour.kind == "table" or bool(neighbour.cells) != is_table:
                break
            neighbours.append(neighbour)
        return neighbours

    passage = index.get_passage(passage_id, file.source, False).passage
    is_table = passage.kind == "table" or bool(passage.cells)
    before, after = [] if passage.kind == "table" else list_neighbours(-1)[::-1], list_neighbours(1)
    proof = proof._replace(passages=(*before, passage, *after), passage_index=len(before))
    if not (rows := [row.cells for row in proof.passages if row.cells]):
        return proof
    table = TableExcerpt(
        header=[cell.column_header for cell in rows[0]],
        rows=[[cell.text for cell in cells] for cells in rows],
        row_index=len(before) if passage.cells else None,
        column_indexes=_find_stated_cells([cell.text for cell in passage.cells], claim_text),
        caption=passage.lead_in if passage.cells else f"{passage.lead_in} {passage.text}".strip(),
    )
    return proof._replace(table=table)


def _find_stated_cells(cells: list[str], claim_text: str) -> set[int]:
    """The indexes of the `cells` that share a quantity with `claim_text`, or whose words it has in full."""

    def extract_values(text: str) -> set[object]:
        return {value for quantity in extract_quantities(text) for value in quantity.values}

    values, terms = extract_values(claim_text), set(extract_terms(claim_text))
    return {
        index
        for index, cell in enumerate(cells)
        if values & extract_values(cell) or ((cell_terms := extract_terms(cell)) and terms.issuperset(cell_terms))
    }


def _select_lines(index: Index, passage_id: int, passage: Passage, quote: str) -> list[LineSelection]:
    """The part of each printed line of `passage` that shows `quote`."""
    start = passage.text.find(quote)
    start, end = (0, len(passage.text)) if start < 0 or passage.cells else (start, start + len(quote))

    def count_glyphs(first: int, last: int) -> int:
        return len("".join(passage.text[first:last].split()))

    return [
        LineSelection(
            region.page,
            (region.left, region.top, region.right, region.bottom),
            count_glyphs(region.start, start) / total,
            count_glyphs(region.start, min(end, region.end)) / total,
        )
        for region in index.get_regions(passage_id)
        if region.start < end and region.end > start and (total := count_glyphs(region.start, region.end))
    ]
