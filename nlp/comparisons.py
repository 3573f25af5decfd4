"""Finds where English text puts things in order.

The entailment model cannot tell which of two figures is greater, and passes such a sentence either way round.
"""

import re

from .tokens import extract_terms

_SCALE = (
    "(?:earli|lat|old|young|new|larg|small|bigg|great|high|low|long|short|cheap|dear|costli|tall|fast|quick|slow|soon"
    "|heavi|light|wid|deep|near|clos|farth|furth|few)"
)
_GRADED = rf"(?:{_SCALE}er|(?:more|less)(?: recent(?:ly)?| expensive| costly| populous| popular)?)\b"
_NO_BOUND = r"(?![^.,;]{0,40}? than (?:[$€£]?[0-9]|(?:an?|one|two|three|four|five|six|ten|half|twice)\b))"
_END = r"(?=\W{0,3}$|[.,;:?]| [(A-Z]| (?:of|at|by|with|in|on|because|as|since|and)\b)"
_EVENT = (
    r"\b(?:[a-z]+ed|born|built|came|comes|out|began|begins|starts|ends|opens|closes|expires|arrives|costs?|pays|paid)"
)
_FOREMOST = "main|chief|primary|principal"
_ORDER = re.compile(
    rf"\b({_GRADED}){_NO_BOUND}(?=[^.;]{{0,60}} than\b)"  # cheaper than
    rf"|\b(?:is|are|was|were)(?: the)? ({_GRADED}){_NO_BOUND}(?: one| option)?{_END}"  # is cheaper
    rf"|\b(?:(?:has|have|had) an?|the) (?!earlier|later)({_SCALE}er)\b{_NO_BOUND}"  # the lower price
    rf"|\b(?:has|have|had) (more|less|fewer)\b{_NO_BOUND}"
    rf"|{_EVENT} (first|last|{_GRADED}){_NO_BOUND}{_END}"  # opened first
    rf"|(?<![Oo]ne of )(?<!at )(?<!At )\b[Tt]he (?!latest|newest)({_SCALE}est|most|least)\b"
    rf"|(?<![Oo]ne of )\b[Tt]he ({_FOREMOST}) (?=(?:\w+ ){{1,2}}(?:is|are|was|were)\b)"  # the main risk is
)
_RELATION = re.compile(r"\b(?:than|before|after|ahead of|prior to|compared (?:to|with))\b(?=((?: \S+){1,5}))")
_ALWAYS_COMPARES = re.compile(rf"\b(?!earlier|later){_SCALE}er\b")
_UTMOST = re.compile(rf"\b(?:{_SCALE}est|most|least|best|top|{_FOREMOST})\b", re.I)
_SINGLED = re.compile(rf"(?<!one of )\bthe (?:{_SCALE}est|most|least|best|worst|only|{_FOREMOST})\b[^,;:]*", re.I)
_CHOICE = re.compile(r"\bor\b|\b[Bb]etween\b|^\W*Of\b")


def is_comparison_unstated(claim: str, sentences: list[str], question: str = "") -> bool:
    """Whether the claim orders things in a way that no source sentence does. Its question may name the other side."""
    if not (orders := _find_comparatives(claim)):
        return False
    involved = set(extract_terms(f"{claim} {question}")).difference(*map(extract_terms, orders))
    source = " ".join(sentence for sentence in sentences if involved.intersection(extract_terms(sentence)))
    if any(involved.intersection(extract_terms(other)) for other in _RELATION.findall(source)):
        return False
    orders -= _find_comparatives(source).union(_ALWAYS_COMPARES.findall(source.lower()))
    # Entailment does know which superlatives mean the same.
    return any(not (_UTMOST.fullmatch(word) and _UTMOST.search(source)) for word in orders)


def find_superlatives(text: str) -> list[str]:
    """What only one thing can be, to the end of its clause: "the main risk is the pier"."""
    return _SINGLED.findall(text)


def asks_for_order(question: str) -> bool:
    """As in "Which opened first, the mill or the dock?"."""
    return bool(_CHOICE.search(question) and _find_comparatives(question))


def _find_comparatives(text: str) -> set[str]:
    return {"".join(groups) for groups in _ORDER.findall(text)}
