"""The inverted index. A posting is one 64-bit integer, so sorting the postings of any set of files inverts them.

From the highest bit: 32 bits of term hash, 25 of passage position, 2 of heading flags and 5 of body frequency.
"""

from functools import lru_cache
from itertools import chain
from pathlib import PurePath
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ..nlp.entities import strip_qualifier
from ..nlp.tokens import extract_terms
from .chunking import Chunk
from .clauses import find_clause_starts

Positions = NDArray[np.intp]
Scores = NDArray[np.floating]
"""One for each passage of a view."""
POSITION_SHIFT, MAX_PASSAGES = 7, 1 << 25
_IN_HEADING, _IN_SUBJECT, _MAX_FREQUENCY = 1 << 5, 1 << 6, 31
_SECTION_CHARS = 3000
LAYOUT = np.dtype([("length", "<u2"), ("subject_length", "u1"), ("starts_section", "?")])
"""For each passage: the term counts of its body and its nearest heading, and whether it opens a page or section."""


class Postings(NamedTuple):
    """The passages that have one term, in ascending order."""

    positions: Positions
    frequencies: NDArray[np.float32]
    """In the body; 0 for a term that only the headings have."""
    in_heading: NDArray[np.bool_]
    """In any heading above the passage, its lead-in or its file's name."""
    in_subject: NDArray[np.bool_]
    """In the nearest heading."""


def format_clause_term(number: str) -> str:
    return f"§{number}"


@lru_cache(maxsize=1024)
def extract_subject_terms(heading: str) -> list[str]:
    return extract_terms(strip_qualifier(heading.rpartition(" > ")[2]))


def encode_postings(source: str, chunks: list[Chunk]) -> tuple[bytes, bytes]:
    """The postings of one file, with positions from 0, and its `LAYOUT` records."""
    path = PurePath(source)
    name_terms = extract_terms(f"{path.parent.name} {path.stem}")
    bodies, headings, subjects, layout = [], [], [], []
    previous, heading_terms, section_chars = None, [], 0
    for chunk in chunks:
        block = chunk.block
        if not previous or (block.heading, block.lead_in) != (previous.heading, previous.lead_in):
            numbers = find_clause_starts(block.heading.replace(" > ", "\n"))
            heading_terms = extract_terms(f"{block.heading} {block.lead_in}") + name_terms
            heading_terms += [format_clause_term(number) for _, number in numbers]
        terms, subject = extract_terms(block.text), extract_subject_terms(block.heading)
        starts_section = not previous or block.page != previous.page
        if previous and block.page is None:
            starts_section = block.heading != previous.heading or section_chars >= _SECTION_CHARS
        section_chars = len(block.text) + (0 if starts_section else section_chars)
        layout.append((min(len(terms), 0xFFFF), min(len(subject), 0xFF), starts_section))
        bodies.append(terms + [format_clause_term(span.number) for span in chunk.spans if span.number])
        headings.append(heading_terms)
        subjects.append(subject)
        previous = block
    fields = [_encode_keys(bodies), _encode_keys(headings) | _IN_HEADING, _encode_keys(subjects) | _IN_SUBJECT]
    keys, counts = np.unique(np.concatenate(fields), return_counts=True)
    keys |= np.where(keys & (_IN_HEADING | _IN_SUBJECT), 0, np.minimum(counts, _MAX_FREQUENCY)).astype(np.uint64)
    if len(keys):
        pairs = keys >> POSITION_SHIFT
        keys = np.bitwise_or.reduceat(keys, np.flatnonzero(np.concatenate([[True], pairs[1:] != pairs[:-1]])))
    return keys.tobytes(), np.array(layout, LAYOUT).tobytes()


def find_postings(sorted_keys: NDArray[np.uint64], term: str) -> Postings:
    first = crc32(term.encode()) << 32
    start, end = sorted_keys.searchsorted(np.array([first, first | 0xFFFFFFFF], np.uint64))
    values = sorted_keys[start:end].astype(np.uint32)
    return Postings(
        (values >> POSITION_SHIFT).astype(np.intp),
        (values & _MAX_FREQUENCY).astype(np.float32),
        (values & _IN_HEADING) > 0,
        (values & _IN_SUBJECT) > 0,
    )


def _encode_keys(term_lists: list[list[str]]) -> NDArray[np.uint64]:
    hashes = np.fromiter(map(crc32, map(str.encode, chain.from_iterable(term_lists))), np.uint64)
    positions = np.arange(len(term_lists), dtype=np.uint64).repeat(list(map(len, term_lists)))
    return hashes << 32 | positions << POSITION_SHIFT
