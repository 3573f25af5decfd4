"""Finds the documents that a query names by their file names, as in "the BSD licence" or "the 2022 10-K"."""

import os
import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..nlp.tokens import extract_terms
from .links import intersect_positions
from .query import Query
from .view import IndexView

_DIGIT_BOUNDARY = re.compile(r"(?<=[^\W\d_])(?=\d)|(?<=\d)(?=[^\W\d_])|(?<=[a-z]{2})(?=[A-Z][a-z])")
_IDENTIFIER = re.compile(r"(?<=[^.!?\s] )[A-ZÀ-Þ]\w+|\b[A-Z]{2,}\w*|\b\w*\d\w*|[\w-]+(?=\.[a-z]{2,4}\b)")
_MAX_NAMED_FILES = 8


class Scope(NamedTuple):
    is_named: NDArray[np.bool_]
    """For each passage, whether the query names its file."""
    is_included: NDArray[np.bool_]
    """For each passage, whether the search may return it."""


class DocumentScoper:
    def __init__(self, view: IndexView) -> None:
        self._view = view
        self._names = [_extract_name_terms(os.path.splitext(f.source.rpartition("/")[2])[0]) for f in view.files]
        self._files_by_term: dict[str, list[int]] = defaultdict(list)
        for number, terms in enumerate(self._names):
            for term in terms:
                self._files_by_term[term].append(number)

    def find_named_files(self, text: str) -> dict[int, frozenset[str]]:
        """The files whose names `text` gives, by number, each with the terms of its name that `text` has.

        `text` must have all of a name, or half of it including a word that it writes as an identifier."""
        terms, identifiers = _extract_name_terms(text[:2000]), _extract_identifiers(text[:2000])
        matches: dict[frozenset[str], list[int]] = defaultdict(list)
        for number in {number for term in terms for number in self._files_by_term.get(term, [])}:
            name = self._names[number]
            matched = name & terms
            has_word = any(not term.isdigit() for term in matched)
            if has_word and (matched == name or (2 * len(matched) >= len(name) and matched & identifiers)):
                matches[matched].append(number)
        # "The 2022 10-K" matches the 10-K of 2021 too, but by a subset of the terms.
        named = {n: m for m, numbers in matches.items() if not any(m < other for other in matches) for n in numbers}
        return named if len(named) <= min(_MAX_NAMED_FILES, len(self._names) - 1) else {}

    def find_scope(self, query: Query) -> Scope:
        """A file named by an identifier confines the search to itself and the passages that mention it.

        A common word, such as "lease" for lease.md, may be only the question's subject, so it excludes nothing."""
        named_files = self.find_named_files(query.text)
        is_named = np.isin(self._view.file_of, list(named_files))
        identifiers = _extract_identifiers(query.text[:2000])
        if query.topic is not None or not any(terms & identifiers for terms in named_files.values()):
            return Scope(is_named, np.ones_like(is_named))
        is_included = is_named.copy()
        for terms in set(named_files.values()):
            postings = map(self._view.get_postings, terms & identifiers or terms)
            is_included[intersect_positions([p.positions[p.frequencies > 0] for p in postings])] = True
        return Scope(is_named, is_included)


def _extract_name_terms(text: str) -> frozenset[str]:
    return frozenset(extract_terms(_DIGIT_BOUNDARY.sub(" ", text)))


def _extract_identifiers(text: str) -> frozenset[str]:
    """The terms that are capitalised within a sentence, hold a digit, or are followed by a file extension."""
    return _extract_name_terms(" ".join(_IDENTIFIER.findall(re.sub(r"(?<=\d)-(?=[A-Z]\b)", "", text))))
