"""Combines the stages' scores into one ranking."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType

from ..nlp.tokens import extract_terms
from ..state.evidence import Passage
from .chunking import Span

Weights = Mapping[str, float]
DEFAULT_WEIGHTS: Weights = MappingProxyType(
    {
        "bm25": 1.0,
        "embedding": 0.7,
        "cross_language": 4.0,
        "page": 0.5,
        "document": 0.3,
        "name": 0.4,
        "title": 0.6,
        "clause": 3.0,
        "link": 1.7,
        "phrase": 0.4,
        "reranker": 1.5,
        "redundancy": 0.4,
    }
)
"""By stage; 0 turns a stage off. docs/retrieval.md says how they were chosen."""
_MAX_COMPARED, _MAX_DIFFERENCE = 12, 0.2


@dataclass
class Candidate:
    position: int
    passage: Passage
    spans: list[Span]
    section: int
    stage_scores: dict[str, float]
    score: float = 0
    logit: float | None = None
    """From the reranker, if it saw this passage."""
    bridges: dict[int, str] = field(default_factory=dict)
    """By position of another passage, the sentence of this one that names it."""

    @cached_property
    def body_terms(self) -> list[str]:
        return extract_terms(self.passage.text)

    @cached_property
    def body_term_set(self) -> set[str]:
        return set(self.body_terms)

    @cached_property
    def heading_terms(self) -> set[str]:
        file_name = " ".join(self.passage.source.rsplit("/", 2)[-2:]).rpartition(".")[0]
        return set(extract_terms(f"{file_name} {self.passage.heading} {self.passage.lead_in}"))


def fuse_scores(candidates: list[Candidate], weights: Weights) -> list[Candidate]:
    """Sets each `score` to the weighted sum of the stage scores, and returns the candidates best first.

    A passage loses `weights["redundancy"]` for each better one on its page or in its section, up to three times,
    and three times if it is a copy of a better one."""
    for candidate in candidates:
        candidate.score = sum(weights[stage] * score for stage, score in candidate.stage_scores.items())
    counts, ordered = Counter[int](), _sort_by_score(candidates)
    for rank, candidate in enumerate(ordered if weights["redundancy"] else []):
        is_copy = any(_is_copy(candidate, better) for better in ordered[: min(rank, _MAX_COMPARED)])
        candidate.score -= weights["redundancy"] * min(counts[candidate.section] + 3 * is_copy, 3)
        counts[candidate.section] += 1
    return _sort_by_score(candidates)


def _is_copy(first: Candidate, second: Candidate) -> bool:
    """Passages that differ in a number, and table rows, state different facts however alike they are."""
    differences = first.body_term_set ^ second.body_term_set
    is_similar = len(differences) < _MAX_DIFFERENCE * len(first.body_term_set | second.body_term_set)
    return is_similar and not first.passage.verbatim and not any(map(str.isdigit, differences))


def _sort_by_score(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.position))
