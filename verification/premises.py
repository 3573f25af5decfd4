"""Chooses the source sentences that a claim is judged against."""

import math
import re
from collections import Counter

from ..nlp.entities import extract_entities
from ..nlp.tokens import extract_terms
from .sentences import Keys, Sentence, extract_keys, find_subject, get_entity_keys

_MAX_SENTENCES = 6
_CONTEXT_WEIGHT = 0.7
_CLAUSE_BREAK = re.compile(r"[,;:] | (?:and|but|or|while|whereas) ")


class PremiseSelector:
    def __init__(self, claim: str, sentences: list[Sentence]) -> None:
        self.sentences = sentences
        self.clauses = _CLAUSE_BREAK.split(claim)
        self._clause_keys = [extract_keys(clause) for clause in self.clauses]
        claim_keys, self._terms = extract_keys(claim), set(extract_terms(claim))
        counts = Counter(key for sentence in sentences for key in sentence.keys & claim_keys)
        self._weights = {key: 1 + 1 / math.sqrt(1 + counts[key]) for key in claim_keys}
        self._required_keys = (claim_keys - self._terms) | extract_keys(" ".join(extract_entities(claim)))
        # Terms that stand in many of the sentences, as "party" does in a contract, tell none of them apart.
        self.distinctive_terms = {t for t in self._terms if counts[t] <= max(2, len(sentences) // 6)} or self._terms
        self.ranked = sorted(sentences, key=lambda s: (-self._compute_gain(s), len(s.text)))

    def compute_coverage(self, premise: list[Sentence]) -> float:
        """The share of the claim's terms that `premise` has."""
        return len(self._terms.intersection(key for s in premise for key in s.context_keys)) / (len(self._terms) or 1)

    def select_cover(self) -> list[Sentence]:
        """The best sentence, and the fewest others that supply the keys that it lacks."""
        first = self.ranked[0]
        cover, covered = [first], first.context_keys
        while len(cover) < _MAX_SENTENCES:
            best = max(
                (s for s in self.sentences if self._may_join(s, cover)),
                key=lambda s: self._compute_gain(s, covered) * (1.2 if s.passage == first.passage else 1),
            )
            if not self._compute_gain(best, covered):
                break
            cover.append(best)
            covered |= best.context_keys
        return self._sort_by_position(cover)

    def select_citations(self, cover: list[Sentence]) -> list[Sentence]:
        """`cover` without sentences that add only one ordinary term. One that supplies a quantity or a name stays."""
        cited = list(cover)
        for sentence in sorted(cover, key=self._compute_gain)[:-1]:
            added = (sentence.keys & self._weights.keys()).difference(*(s.context_keys for s in cited if s != sentence))
            if len(added) < 2 and not added & self._required_keys:
                cited.remove(sentence)
        return cited

    def _may_join(self, sentence: Sentence, cover: list[Sentence]) -> bool:
        """NLI models mix up subjects, so a page about one named thing must not lend facts to another."""
        first = cover[0]
        if sentence.passage.source == first.passage.source:
            return True
        is_on_subject = all(
            not (subject := find_subject(a.passage)) or subject & (self._terms | b.keys)
            for a, b in ((sentence, first), (first, sentence))
        )
        is_related = self._terms & sentence.context_keys & first.context_keys or get_entity_keys(
            sentence
        ) & get_entity_keys(first)
        # Unrelated facts may still stand side by side, each in its own clause.
        has_own_clause = any(
            len(keys & sentence.context_keys) > max(len(keys & other.context_keys) for other in cover)
            for keys in self._clause_keys
        )
        return is_on_subject and bool(is_related or has_own_clause)

    def _sort_by_position(self, premise: list[Sentence]) -> list[Sentence]:
        return [sentence for sentence in self.sentences if sentence in premise]

    def _compute_gain(self, sentence: Sentence, covered: Keys = frozenset()) -> float:
        return sum(
            weight * (1 if key in sentence.keys else _CONTEXT_WEIGHT)
            for key, weight in self._weights.items()
            if key in sentence.context_keys and key not in covered
        )
