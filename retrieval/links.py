"""The second hop: retrieves the passages that the names in the best passages lead to."""

from collections.abc import Iterator
from functools import cache, reduce

import numpy as np

from ..nlp.entities import extract_entity_candidates
from ..nlp.sentences import split_sentences
from ..nlp.tokens import extract_terms
from .postings import Positions, Scores
from .query import Query
from .view import IndexView

_SEED_COUNT, _MAX_NAMES, _MAX_TARGETS = 4, 24, 4
_MENTION_STRENGTH, _SEED_EXPONENT = 0.05, 3


class LinkRetriever:
    """Scores a passage whose heading is a name in a seed passage or, less, one of a few that also mention the name."""

    def __init__(self, view: IndexView, seed_scores: Scores) -> None:
        """The seeds are the passages with the highest `seed_scores`."""
        self._view, self._seed_scores = view, seed_scores
        self._get_postings = cache(view.get_postings)
        self.bridges: dict[int, dict[int, str]] = {}
        """By seed and then by target position: the seed's sentence that links them."""

    def score_passages(self, query: Query) -> Scores:
        scores = np.zeros(self._view.passage_count, np.float32)
        seeds = [seed for seed in select_top(self._seed_scores, _SEED_COUNT) if self._seed_scores[seed] > 0]
        for seed in seeds:
            seed_weight = (self._seed_scores[seed] / self._seed_scores[seeds[0]]) ** _SEED_EXPONENT
            bridges = self.bridges[seed] = {}
            for strength, target, sentence in sorted(self._list_links(seed, query)):
                scores[target] = max(scores[target], seed_weight * strength)
                bridges[target] = sentence
        return scores

    def _list_links(self, seed: int, query: Query) -> Iterator[tuple[float, int, str]]:
        passage = self._view.get_passage(seed).passage
        known_terms, followed = {*query.weights, *extract_terms(passage.heading)}, set[str]()
        for sentence in split_sentences(passage.text):
            relevance = 0.6 + 0.4 * min(1, 2 * query.compute_coverage(set(extract_terms(sentence))))
            for name in extract_entity_candidates(sentence):
                terms = extract_terms(name)
                if known_terms.issuperset(terms) or name in followed or len(followed) >= _MAX_NAMES:
                    continue
                followed.add(name)
                # One capitalised word that opens a sentence need not be a name.
                is_name = len(terms) > 1 or not sentence.startswith(name)
                targets = self.find_titled(terms) or (self.find_titled(terms[1:]) if len(terms) > 2 else {})
                if is_name and len(mentions := self._find_passages(terms, in_subject=False)) <= _MAX_TARGETS:
                    targets = dict.fromkeys(mentions.tolist(), _MENTION_STRENGTH) | targets
                yield from ((relevance * s, target, sentence) for target, s in targets.items() if target != seed)

    def find_titled(self, terms: list[str]) -> dict[int, float]:
        """The passages whose nearest heading is mostly `terms`, with the share of the heading that they make up."""
        positions = self._find_passages(terms, in_subject=True)
        shares = len(terms) / np.maximum(self._view.subject_lengths[positions], len(terms))
        is_match = shares >= 0.5 if len(positions) <= _MAX_TARGETS else shares == 1
        return dict(zip(positions[is_match][: 2 * _MAX_TARGETS].tolist(), shares[is_match].tolist(), strict=False))

    def _find_passages(self, terms: list[str], in_subject: bool) -> Positions:
        postings = map(self._get_postings, terms)
        return intersect_positions([p.positions[p.in_subject if in_subject else p.frequencies > 0] for p in postings])


def intersect_positions(sorted_arrays: list[Positions]) -> Positions:
    def keep_present(few: Positions, many: Positions) -> Positions:
        return few[many[np.minimum(many.searchsorted(few), len(many) - 1)] == few]

    return reduce(keep_present, sorted(sorted_arrays, key=len))


def select_top(scores: Scores, count: int) -> list[int]:
    """The positions of the `count` highest scores, best first. Ties go to the earlier position."""
    threshold = np.partition(scores, -count)[-count] if len(scores) > count else -np.inf
    positions = np.flatnonzero(scores >= threshold)
    return positions[np.argsort(-scores[positions], kind="stable")[:count]].tolist()
