"""The search pipeline: scope, retrieve, fuse, rerank, and return nothing for an unrelated query."""

import math
from functools import cached_property

import numpy as np

from ..nlp.language import is_english
from ..nlp.neural.registry import EMBEDDER_MODEL, MULTILINGUAL_EMBEDDER_MODEL, RERANKER_MODEL, ModelRegistry
from ..nlp.protocols import Embedder
from .fusion import DEFAULT_WEIGHTS, Candidate, Weights, fuse_scores
from .links import LinkRetriever, select_top
from .postings import Scores
from .protocols import PassageRetriever
from .query import Query
from .reranking import rerank_candidates, score_phrases
from .retrievers import Bm25Retriever, ClauseRetriever, EmbeddingRetriever, TitleRetriever
from .scoping import DocumentScoper
from .view import IndexView

_CANDIDATE_COUNT, _SMALL_PASSAGE_COUNT = 48, 16
_CLEAR_COVERAGE, _FAIR_COVERAGE, _MIN_COVERAGE = 0.7, 0.45, 0.2
"""Shares of the query's weight that the best two passages have."""
_MIN_LOGIT = -7.0
"""The reranker's score below which a passage is about something else."""
_MIN_SIMILARITY = 0.25
"""The same for the cosine of multilingual embeddings."""
_OUTDATED_RATIO = 0.5


class SearchPipeline:
    def __init__(self, view: IndexView, models: ModelRegistry, weights: Weights = DEFAULT_WEIGHTS) -> None:
        self.view, self._models, self.weights = view, models, weights

    @cached_property
    def scoper(self) -> DocumentScoper:
        return DocumentScoper(self.view)

    @cached_property
    def _lexical_retrievers(self) -> dict[str, PassageRetriever]:
        return {
            "bm25": Bm25Retriever(self.view),
            "page": Bm25Retriever(self.view, self.view.section_of),
            "document": Bm25Retriever(self.view, self.view.file_of),
            "title": TitleRetriever(self.view),
            "clause": ClauseRetriever(self.view),
        }

    @property
    def is_small(self) -> bool:
        """Every passage can be reranked, so embeddings would add little but their loading time."""
        return self.view.passage_count <= _SMALL_PASSAGE_COUNT

    def load_embedder(self, query: Query, is_multilingual: bool = False) -> Embedder | None:
        is_used = is_multilingual or (self.weights["embedding"] and is_english(query.text))
        return self._models.load_embedder(is_multilingual) if is_used else None

    def search(self, query: Query, count: int = 0) -> list[Candidate]:
        """The passages that bear on `query`, best first. `count` widens the pool of candidates to at least that."""
        if not self.view.passage_count:
            return []
        count = max(count, _CANDIDATE_COUNT)
        candidates = self._retrieve_candidates(query, count, {} if self.is_small else self._score_embeddings(query))
        coverage = _compute_coverage(query, candidates)
        is_english_search = is_english(query.text) and all(is_english(c.passage.text) for c in candidates[:1])
        is_clear = coverage >= _CLEAR_COVERAGE or any(c.stage_scores.get("clause") for c in candidates)
        # A section's title is a word or two, so that finding its terms says little.
        needs_reranker = is_english_search and self.weights["reranker"] and (not is_clear or query.topic is not None)
        reranker = self._models.load_reranker() if needs_reranker else None
        if reranker:
            rerank_candidates(query, candidates, reranker)
            candidates = fuse_scores(candidates, self.weights)
        if is_clear:
            return list(filter(_has_match, candidates))
        max_logit = max((c.logit for c in candidates if c.logit is not None), default=-math.inf)
        translated = self._search_across_languages(query, count, coverage) if max_logit < 0 else []
        for spec in (RERANKER_MODEL, EMBEDDER_MODEL, MULTILINGUAL_EMBEDDER_MODEL):
            self._models.warn_if_missing(spec)
        has_terms = coverage >= _MIN_COVERAGE or (coverage > 0 and not is_english_search)
        is_related = max_logit >= _MIN_LOGIT if reranker else has_terms
        return translated or (list(filter(_has_match, candidates)) if is_related else [])

    def lookup(self, query: Query, count: int) -> list[Candidate]:
        """The `count` passages nearest to a statement. Passages of one page or section do not penalize each other."""
        if not self.view.passage_count:
            return []
        candidates = self._retrieve_candidates(query, 4 * count, {}, follows_links=False) if self.is_small else []
        if _compute_coverage(query, candidates) < _CLEAR_COVERAGE:
            candidates = self._retrieve_candidates(query, 4 * count, self._score_embeddings(query), follows_links=False)
        candidates = self._search_across_languages(query, 4 * count, _compute_coverage(query, candidates)) or candidates
        candidates = fuse_scores(candidates, {**self.weights, "redundancy": 0})
        return [c for c in candidates if _has_match(c) or c.stage_scores.get("embedding")][:count]

    def _score_embeddings(self, query: Query) -> dict[str, Scores]:
        embedder = self.load_embedder(query)
        return {"embedding": EmbeddingRetriever(self.view, embedder).score_passages(query)} if embedder else {}

    def _search_across_languages(self, query: Query, count: int, coverage: float) -> list[Candidate]:
        """Empty unless the terms match poorly, and a passage that may be in another language is near in meaning."""
        is_query_english = is_english(query.text)
        # The stemmer is English, so in another language the embeddings also match inflected words.
        max_coverage = _FAIR_COVERAGE if is_query_english else _CLEAR_COVERAGE
        if coverage >= max_coverage or (is_query_english and not self.view.is_foreign.any()):
            return []
        if not (self.weights["cross_language"] and (embedder := self.load_embedder(query, is_multilingual=True))):
            return []
        retriever = EmbeddingRetriever(self.view, embedder)
        candidates = self._retrieve_candidates(query, count, {"cross_language": retriever.score_passages(query)})
        is_other_language = not is_query_english or any(self.view.is_foreign[c.position] for c in candidates[:1])
        return candidates if is_other_language and retriever.max_similarity >= _MIN_SIMILARITY else []

    def _retrieve_candidates(
        self, query: Query, count: int, dense_scores: dict[str, Scores], follows_links: bool = True
    ) -> list[Candidate]:
        """The best `count` passages before reranking, whether or not they match."""
        retrievers = {stage: r for stage, r in self._lexical_retrievers.items() if self.weights[stage]}
        scores = {stage: retriever.score_passages(query) for stage, retriever in retrievers.items()} | dense_scores
        is_included = np.ones(self.view.passage_count, bool)
        if self.weights["name"] and not query.source:
            is_named, is_included = self.scoper.find_scope(query)
            scores["name"] = is_named.astype(np.float32)
        if query.source:
            is_included, follows_links = self.view.file_of == self.view.file_numbers.get(query.source), False
        is_allowed = self._find_allowed(query, scores["bm25"] * is_included)
        links = LinkRetriever(self.view, self._sum_scores(scores) * (is_included & is_allowed))
        if follows_links and self.weights["link"]:
            scores["link"] = links.score_passages(query)
            is_included = is_included | (scores["link"] > 0.5)
        total = np.where(is_included & is_allowed, self._sum_scores(scores), -1)
        candidates = [
            Candidate(
                position,
                *self.view.get_passage(position),
                section=int(self.view.section_of[position]),
                stage_scores={stage: float(values[position]) for stage, values in scores.items()},
                bridges=links.bridges.get(position, {}),
            )
            for position in select_top(total, count)
            if total[position] >= 0
        ]
        score_phrases(query, candidates)
        return fuse_scores(candidates, self.weights)

    def _sum_scores(self, scores: dict[str, Scores]) -> Scores:
        return sum((self.weights[stage] * values for stage, values in scores.items()), np.zeros(1, np.float32))

    def _find_allowed(self, query: Query, bm25_scores: Scores) -> np.ndarray:
        """An outdated passage is allowed only if the request is about the past, or nothing current comes near it."""
        is_current = ~self.view.is_outdated
        best_current = bm25_scores.max(initial=-1, where=is_current)
        return is_current | (query.include_outdated or best_current < _OUTDATED_RATIO * bm25_scores.max())


def _compute_coverage(query: Query, candidates: list[Candidate]) -> float:
    return query.compute_coverage({term for c in candidates[:2] for term in (*c.heading_terms, *c.body_terms)})


def _has_match(candidate: Candidate) -> bool:
    """Whether the passage itself, and not only its page or file, was matched by some stage."""
    is_accepted = candidate.logit is not None and candidate.logit >= _MIN_LOGIT - 1
    return is_accepted or any(candidate.stage_scores.get(stage) for stage in ("bm25", "clause", "link", "name"))
