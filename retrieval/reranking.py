"""The stages that read the candidates' text: phrase matching and the cross-encoder."""

from itertools import pairwise
from pathlib import PurePath

from ..nlp.protocols import Reranker
from ..nlp.tokens import collapse_whitespace, extract_terms
from .fusion import Candidate
from .query import Query

_MAX_CANDIDATES, _MAX_TOTAL_CHARS = 16, 11_000
"""The cross-encoder's time is proportional to the text that it reads."""
_MAX_QUERY_CHARS, _MAX_PAIR_CHARS = 600, 1200
_MIN_FOCUS_TERMS = 3
_LOGIT_RANGE, _QUOTE_BONUS = 11, 2


def score_phrases(query: Query, candidates: list[Candidate]) -> None:
    """Adds the stage score "phrase": the weighted share of the query's adjacent terms that are adjacent in a passage."""
    weights = {pair: sum(query.weights.get(term, 0) for term in pair) for pair in pairwise(query.terms)}
    scores = [sum(weights[pair] for pair in weights.keys() & pairwise(c.body_terms)) for c in candidates]
    for candidate, score in zip(candidates, scores, strict=True):
        is_quoted = len(query.terms) > 2 and f" {' '.join(query.terms)} " in f" {' '.join(candidate.body_terms)} "
        candidate.stage_scores["phrase"] = score / (sum(weights.values()) or 1) + _QUOTE_BONUS * is_quoted


def rerank_candidates(query: Query, candidates: list[Candidate], reranker: Reranker) -> None:
    """Sets `logit` on the leading `candidates`, and adds the stage score "reranker" to all of them."""
    # The cross-encoder was trained on short queries, and scores every passage low for a question with its background.
    is_self_contained = len(extract_terms(query.focus)) >= _MIN_FOCUS_TERMS
    question = (query.focus if is_self_contained else query.text)[-_MAX_QUERY_CHARS:]
    batch: dict[str, list[Candidate]] = {}
    remaining_chars = _MAX_TOTAL_CHARS
    for candidate in candidates:
        if (text := _format_candidate(candidate)) not in batch:
            remaining_chars -= min(len(question) + len(text), _MAX_PAIR_CHARS)
            if remaining_chars < 0 or len(batch) == _MAX_CANDIDATES:
                break
        batch.setdefault(text, []).append(candidate)
    logits = reranker.score_texts(question, list(batch))
    for copies, logit in zip(batch.values(), logits, strict=True):
        for candidate in copies:
            candidate.logit = logit
    for candidate in candidates:
        logit = min(logits) if candidate.logit is None else candidate.logit
        candidate.stage_scores["reranker"] = max(logit / _LOGIT_RANGE + 1, 0) / 2


def _format_candidate(candidate: Candidate) -> str:
    passage = candidate.passage
    lead_in = "" if passage.lead_in in passage.text else passage.lead_in
    return collapse_whitespace(f"{PurePath(passage.source).parent.name} {passage.heading}: {lead_in} {passage.text}")
