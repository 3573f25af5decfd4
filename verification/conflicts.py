"""Finds a current source that gives another figure for what a cited one says, or denies it."""

import re

from ..nlp.entities import extract_entities
from ..nlp.language import NEGATION
from ..nlp.quantities import extract_quantities, find_missing_quantities
from ..nlp.tokens import extract_terms
from ..state.evidence import Citation, Claim
from .sentences import Sentence, extract_sentences
from .verifier import Lookup

_ALIKE = 0.6
_PRONOUN = re.compile(r"(?:He|She|It|They|His|Her|Its|Their|This)\b")


def find_conflicts(claims: list[Claim], lookup: Lookup) -> list[tuple[Citation, Citation]]:
    conflicts: dict[frozenset[str], tuple[Citation, Citation]] = {}
    for claim in claims:
        for cited in claim.citations if claim.verdict == "supported" else []:
            for passage in lookup(cited.quote):
                if passage.source != cited.source and not passage.outdated:
                    for other in (s for s in extract_sentences(passage) if _conflicts_with(cited, s)):
                        conflicts.setdefault(frozenset([cited.quote, other.text]), (cited, other.to_citation()))
    return list(conflicts.values())[:5]


def _conflicts_with(cited: Citation, other: Sentence) -> bool:
    if cited.is_row and other.passage.verbatim:
        return False  # Rows of two tables with equal labels are usually separate records, such as two months.
    return _differs_in_quantity(cited.context if cited.is_row else cited.quote, other.text) or _is_negation(
        cited.quote, other.text
    )


def _is_negation(a: str, b: str) -> bool:
    """The same terms, with a negation in only one of the two sentences."""
    if bool(NEGATION.search(a)) == bool(NEGATION.search(b)) or _PRONOUN.match(a):
        return False
    first, second = (set(extract_terms(NEGATION.sub(" ", text))) for text in (a, b))
    return first == second and len(first) >= 2


def _differs_in_quantity(a: str, b: str) -> bool:
    """The same words about the same names, with one figure changed. Two changed figures are two facts."""
    only_a, only_b = find_missing_quantities(a, b), find_missing_quantities(b, a)
    if not (only_a and only_b) or only_a[0].unit != only_b[0].unit or _PRONOUN.match(a) or _PRONOUN.match(b):
        return False
    if any(figure.text not in max((f.text for f in only), key=len) for only in (only_a, only_b) for figure in only):
        return False
    first, second = (
        set(extract_terms(text)) - set(extract_terms(" ".join(f.text for f in extract_quantities(text))))
        for text in (a, b)
    )
    names = {term for text in (a, b) for name in extract_entities(text) for term in extract_terms(name)} & (
        first | second
    )
    alike = len(first & second) / (min(len(first), len(second)) or 1)
    return (
        len(first & second) >= 2
        and alike >= 0.75
        and len(first & second) >= _ALIKE * len(first | second) - 1
        and names <= first & second
    )
