"""A query's terms, weighted by their rarity in the sources."""

import math
import re
from dataclasses import dataclass

from ..nlp.language import FOREIGN, is_english
from ..nlp.questions import split_request
from ..nlp.tokens import extract_terms
from .postings import Postings
from .view import IndexView

_MAX_TERMS = 64
_TOPIC_WEIGHT, _BACKGROUND_WEIGHT, _TRAILING_WEIGHT = 0.3, 0.5, 0.15
_FOREIGN_TERMS = frozenset(extract_terms(" ".join(FOREIGN)))
_INSTRUCTION = re.compile(
    r"^\W*(?:(?:please|can you|could you|write|give|tell|show|explain|describe|draft|prepare|find|research|summari[sz]e"
    r"|list|me|us|a|an|the|short|brief|briefing|summary|overview|memo|report on)\b\W*)+"
    r"|\b(?:please|according to (?:the|my|our) \w+|in (?:under |at most |about )?\w+ (?:words|sentences?))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Query:
    text: str
    focus: str
    """The sentences of `text` that ask a question, or all of it if none does. The others give background."""
    terms: list[str]
    """In the order of `text`."""
    boosts: dict[str, float]
    """1 for a term of `focus`, and less for one of the background."""
    weights: dict[str, float]
    """Each term's boost times its rarity, as a share of the sum."""
    postings: dict[str, Postings]
    topic: str | None
    """Set when `text` is a section's title: the subject of the whole brief, which may be empty."""
    include_outdated: bool
    source: str | None = None
    """Confines the search to this file."""

    def compute_coverage(self, terms: set[str]) -> float:
        return sum(weight for term, weight in self.weights.items() if term in terms)


def parse_query(text: str, view: IndexView, topic: str | None = None, include_outdated: bool = False) -> Query:
    terms = extract_terms(_INSTRUCTION.sub(" ", text)) or extract_terms(text)
    if not is_english(text):
        terms = [term for term in terms if term not in _FOREIGN_TERMS] or terms
    parts = split_request(text)
    focus = " ".join(parts.questions)
    trailing_terms = set(extract_terms(parts.after)) - set(extract_terms(parts.before))
    term_boosts = dict.fromkeys(trailing_terms, _TRAILING_WEIGHT) | dict.fromkeys(extract_terms(focus), 1.0)
    topic_terms = set(extract_terms(topic or "")).difference(terms)
    boosts = {term: term_boosts.get(term, _BACKGROUND_WEIGHT) for term in terms}
    boosts |= {term: _TOPIC_WEIGHT / len(topic_terms) for term in sorted(topic_terms)}
    postings = {term: view.get_postings(term) for term in list(boosts)[: 8 * _MAX_TERMS]}
    kept = sorted(postings, key=lambda term: len(postings[term].positions) or math.inf)[:_MAX_TERMS]
    rarities = {t: boosts[t] * math.log(1 + (view.passage_count + 1) / (len(postings[t].positions) + 1)) for t in kept}
    total = sum(rarities.values())
    return Query(
        text,
        focus,
        terms,
        {term: boosts[term] for term in kept},
        {term: rarity / total for term, rarity in rarities.items()},
        {term: postings[term] for term in kept},
        topic,
        include_outdated,
    )
