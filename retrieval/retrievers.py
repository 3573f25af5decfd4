"""The first-stage retrievers. Each scores every passage of a view, from 0 to 1."""

import math

import numpy as np

from ..nlp.entities import extract_entity_candidates
from ..nlp.protocols import Embedder
from ..nlp.tokens import extract_terms
from .clauses import find_clause_references
from .postings import Positions, Scores, format_clause_term
from .query import Query
from .view import VECTOR_SCALE, IndexView

_K1, _B, _HEADING_WEIGHT = 1.2, 0.6, 1.0
_TITLE_COVERAGE = 0.25
"""The share of a query's weight at which a heading scores 1."""
_ROWS_PER_PRODUCT = 2048
"""The 8-bit vectors are widened this many at a time, so that the copy stays in the processor's cache."""


def normalize_scores(scores: Scores) -> Scores:
    return scores / max(float(scores.max(initial=0)), 1e-9)


class Bm25Retriever:
    """BM25 over passages or, with `group_of`, over the pages or files that they make up."""

    def __init__(self, view: IndexView, group_of: Positions | None = None) -> None:
        self._group_of = group_of
        lengths = view.lengths if group_of is None else np.bincount(group_of, view.lengths)
        self._saturation = (_K1 * (1 - _B + _B * lengths / max(lengths.mean(), 1))).astype(np.float32)

    def score_passages(self, query: Query) -> Scores:
        scores = np.zeros(len(self._saturation), np.float32)
        for term, postings in query.postings.items():
            if not len(units := postings.positions):
                continue
            frequencies, in_heading = postings.frequencies, postings.in_heading
            if self._group_of is not None:
                units = self._group_of[units]
                starts = np.flatnonzero(np.diff(units, prepend=-1))
                units, frequencies = units[starts], np.add.reduceat(frequencies, starts)
                in_heading = np.logical_or.reduceat(in_heading, starts)
            frequencies = frequencies + np.float32(_HEADING_WEIGHT) * in_heading
            rarity = math.log(1 + (len(scores) - len(units) + 0.5) / (len(units) + 0.5))
            scores[units] += query.boosts[term] * rarity * frequencies / (frequencies + self._saturation[units])
        return normalize_scores(scores if self._group_of is None else scores[self._group_of])


class EmbeddingRetriever:
    """Cosine similarity, rescaled so that the mean passage has 0 and the nearest 1."""

    def __init__(self, view: IndexView, embedder: Embedder) -> None:
        self._embedder, self._vectors = embedder, view.get_vectors(embedder)
        self.max_similarity = 0.0
        """The cosine of the last query and its nearest passage."""

    def score_passages(self, query: Query) -> Scores:
        vector = self._embedder.embed_texts([query.text, query.focus]).sum(axis=0)
        vector /= max(float(np.linalg.norm(vector)), 1e-9) * VECTOR_SCALE
        batches = (self._vectors[i : i + _ROWS_PER_PRODUCT] for i in range(0, len(self._vectors), _ROWS_PER_PRODUCT))
        similarities = np.concatenate([batch.astype(np.float32) @ vector for batch in batches])
        self.max_similarity = float(similarities.max())
        return normalize_scores(np.maximum(similarities - similarities.mean(), 0))


class TitleRetriever:
    """The passages whose nearest heading is made of terms that the query writes as names."""

    def __init__(self, view: IndexView) -> None:
        self._view = view

    def score_passages(self, query: Query) -> Scores:
        name_terms = set(extract_terms(" ".join(extract_entity_candidates(query.text[:2000]))))
        counts, coverages = np.zeros((2, self._view.passage_count), np.float32)
        for term, postings in query.postings.items():
            positions = postings.positions[postings.in_subject]
            counts[positions] += 1
            coverages[positions] += query.weights[term] * (term in name_terms)
        return np.minimum(coverages / _TITLE_COVERAGE, 1) * (counts >= self._view.subject_lengths)


class ClauseRetriever:
    """The passages that open, or lie under a heading that opens, with a clause number that the query refers to."""

    def __init__(self, view: IndexView) -> None:
        self._view = view

    def score_passages(self, query: Query) -> Scores:
        scores = np.zeros(self._view.passage_count, np.float32)
        for number in find_clause_references(query.text):
            scores[self._view.get_postings(format_clause_term(number)).positions] = 1
        return scores
