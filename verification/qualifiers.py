"""Finds a condition, bound, attribution, plan or denial that a source sentence carries and a claim drops.

NLI models pass such claims. The cue words are English, so other languages rely on the model alone.
"""

import re
from typing import NamedTuple

from ..nlp.language import NEGATION
from ..nlp.markup import strip_markup
from ..nlp.quantities import extract_quantities
from ..nlp.tokens import extract_terms
from ..state.documents import CHECKED, UNCHECKED
from ..state.evidence import ReasonCode
from .sentences import Sentence, is_comment


class Qualifier(NamedTuple):
    code: ReasonCode
    cue: re.Pattern[str]
    """Signals it in a source."""
    kept: re.Pattern[str]
    """Shows that a claim has it too."""


class DroppedQualifier(NamedTuple):
    code: ReasonCode
    quote: str


def _compile(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{words})\b", re.I)


_CONDITION = (
    r"(?<!even )(?<!as )if|unless|only (?:when|where|after|with|for|to|on|in|once|during)|provid(?:ed|ing) that|subject to"
    r"|(?:as|so) long as|on condition|(?:depends|depending|conditional|contingent) (?:up)?on|pending|in the event|assuming|except"
    r"|^(?:should|were|had) (?:the|an?|any|you|we|they|it)"
)
_HEARSAY = (
    r"alleg\w+|claim(?:s|ed)? (?:that|to)|accus\w+|rumou?r\w*|purported\w*|supposedly|reportedly|suspect(?:s|ed)"
    r"|(?:believes?|thinks?|argues?|contends?|insists?|fears?|say|pretend|suppose|imagine) that|unconfirmed"
)
_REPORTED = (
    rf"{_HEARSAY}|according|sa(?:id|ys?)|claim\w*|report\w*|state[sd]|believ\w+|think\w*|argu\w+|fear\w*|view|opinion"
)
_TENTATIVE = (
    r"propos\w+|suggest(?:s|ed)|recommend(?:s|ed)|consider(?:ing|s whether)|hop(?:es?|ed|ing)"
    r"|(?:aims?|wants?|would like) to|might|could"
)
_PLANNED = r"plan(?:s|ning)? to|planned|intend(?:s|ed)?|expect(?:s|ed)?|forecast\w*|projected|scheduled|due to be"
_MODAL = rf"{_TENTATIVE}|{_PLANNED}|plans?|may|can|should|would|possib\w+|potential\w*|likely|aims?|goal|target\w*|suggest\w*|advis\w+"
_DENIAL = (
    r"myths?|misconceptions?|false|untrue|not (?:true|correct|the case)|incorrect"
    r"|rejected|debunked|hoax(?:es)?|rumou?rs?|(?:voted|turned) down"
)
_FUTURE = r"will|shall|going to|set to|to be"

_CONDITIONAL = Qualifier(
    "dropped_condition",
    _compile(_CONDITION),
    _compile(rf"{_CONDITION}|when\w*|where|only|once|depend\w*|requir\w+|without|{_TENTATIVE}|{_PLANNED}"),
)
_ATTRIBUTED = Qualifier("dropped_attribution", _compile(_HEARSAY), _compile(_REPORTED))
_PROPOSED = Qualifier("plan_as_fact", _compile(_TENTATIVE), _compile(_MODAL))
_SCHEDULED = Qualifier("plan_as_fact", _compile(_PLANNED), _compile(rf"{_MODAL}|{_FUTURE}"))
_DENIED = Qualifier("denied_in_context", _compile(_DENIAL), _compile(rf"{_DENIAL}|{_HEARSAY}|heard|story"))
_BOUNDS = (
    r"up to|at most|(?:no|not) (?:more than|exceed(?:ing)?)|(?<!no )(?<!not )(?:less|fewer) than"
    r"|under|below|maximum(?: of)?|within|as (?:much|many) as",
    r"at least|(?:no|not) (?:less|fewer) than|(?<!no )(?<!not )more than|over|above|minimum(?: of)?|in excess of|exceed(?:s|ing)",
)
_BOUND_BEFORE_NUMBER = [re.compile(rf"\b(?:{words}) (\S*[0-9]\S*(?: \w+)?)", re.I) for words in _BOUNDS]
_BOUND_KEPT = [
    _compile(rf"{_BOUNDS[0]}|max\w*|limit\w*|cap\w*|or (?:less|fewer)|nearly"),
    _compile(rf"{_BOUNDS[1]}|min\w*|exceed\w*|or more|plus"),
]
_INDEPENDENT_CLAUSE = re.compile(r"; |,? (?:but|whereas|although) |, (?:and|so|which|while) ")
_PAST = _compile(r"was|were|(?:has|have) (?:been|\w+ed)|had|did")
_MEASURE = re.compile(r"The ((?:[a-z-]+ ){1,3})of .+? (?:is|was|are|were) (.+)")
_UNCHECKED_ITEM = re.compile(rf"{re.escape(UNCHECKED)}[^\[]*")
_ANSWERED_NO = re.compile(rf"(?:^|; )([^;]*?)(?:[:?–—-]|{re.escape(CHECKED)}) *(?:no|false)\.? *(?=;|$|\[)", re.I)
_MIN_COVERAGE = 0.6


def find_dropped_qualifier(claim: str, claim_terms: set[str], sentence: Sentence) -> DroppedQualifier | None:
    """Applies only if `sentence` has most of `claim_terms`, the claim's distinctive terms, since cues have no parsed scope."""
    text = strip_markup(sentence.text)
    clauses = _INDEPENDENT_CLAUSE.split(text)
    restated = [
        c for c in clauses if len(claim_terms.intersection(extract_terms(c))) >= _MIN_COVERAGE * len(claim_terms)
    ]
    if not claim_terms or not (restated or len(claim_terms & sentence.keys) >= _MIN_COVERAGE * len(claim_terms)):
        return None
    # A condition at the start governs every clause.
    scope = " ".join(dict.fromkeys([*clauses[: bool(_CONDITIONAL.cue.match(text))], *(restated or clauses)]))
    next_text = strip_markup(sentence.next_text) if is_comment(sentence.next_text) else ""
    checks = [
        (scope, (_CONDITIONAL, _ATTRIBUTED, _PROPOSED, _SCHEDULED)),
        (sentence.lead_in, (_CONDITIONAL, _ATTRIBUTED, _PROPOSED, _DENIED)),
        (
            sentence.passage.heading.rpartition(" > ")[2] if " > " in sentence.passage.heading else "",
            (_DENIED, _PROPOSED, _ATTRIBUTED, _SCHEDULED),
        ),
        (next_text, (_DENIED, _CONDITIONAL)),
    ]
    for context, qualifiers in checks:
        for qualifier in qualifiers:
            if (cue := qualifier.cue.search(context)) and not _is_kept(
                claim, qualifier, context, cue, context is scope
            ):
                return DroppedQualifier(qualifier.code, _quote_cue(context, cue, context is scope))
    if (
        (cue := re.search(r"\bwill\b", scope))
        and _PAST.search(claim)
        and not (_PAST.search(scope) or _SCHEDULED.kept.search(claim))
    ):
        return DroppedQualifier("plan_as_fact", _quote_cue(scope, cue, True))
    return (
        _find_negative_answer(claim, claim_terms, sentence)
        or _find_dropped_bound(claim, scope)
        or _find_dropped_measure(claim, sentence)
    )


def _find_negative_answer(claim: str, claim_terms: set[str], sentence: Sentence) -> DroppedQualifier | None:
    """The claim asserts the label of an unticked box, or of a field or row that is answered "No"."""
    if NEGATION.search(claim):
        return None
    text = strip_markup(sentence.text)
    items = [(match[0], match[0]) for match in _UNCHECKED_ITEM.finditer(text)]
    # In a row of a label and its answer, the answer is about the label, not about its own column header.
    is_only_answer = len(sentence.passage.cells) == 2
    items += [(match[0], text if is_only_answer else match[1]) for match in _ANSWERED_NO.finditer(text)]
    for quote, label in items:
        label_terms = set(extract_terms(label))
        shared_count = len(claim_terms & label_terms)
        if shared_count and shared_count >= _MIN_COVERAGE * min(len(claim_terms), len(label_terms)):
            return DroppedQualifier("denied_in_context", quote.strip("; "))
    return None


def _is_kept(claim: str, qualifier: Qualifier, context: str, cue: re.Match[str], is_same_sentence: bool) -> bool:
    if qualifier.kept.search(claim):
        return True
    claim_terms, governed = set(extract_terms(claim)), set(extract_terms(_quote_cue(context, cue, True)))
    if qualifier is _CONDITIONAL:
        # "Cancelling late costs £20" keeps "if you cancel late".
        return 2 * len(governed & claim_terms) > len(governed)
    # A cue that follows all that the claim restates is about something else.
    return is_same_sentence and not claim_terms.intersection(extract_terms(context[cue.end() :]))


def _quote_cue(context: str, cue: re.Match[str], is_clause_only: bool) -> str:
    return re.split(r"[,;:.](?: |$)", context[cue.start() :])[0][:200] if is_clause_only else context[:200]


def _find_dropped_bound(claim: str, text: str) -> DroppedQualifier | None:
    claim_quantities = extract_quantities(claim)
    for pattern, kept in zip(_BOUND_BEFORE_NUMBER, _BOUND_KEPT, strict=True):
        for match in pattern.finditer(text):
            is_used = any(bounded.equals(q) for bounded in extract_quantities(match[1])[:1] for q in claim_quantities)
            if is_used and not kept.search(claim):
                return DroppedQualifier("dropped_bound", match[0].rstrip(".,;"))
    return None


def _find_dropped_measure(claim: str, sentence: Sentence) -> DroppedQualifier | None:
    """The claim gives "the fair value of X" as X itself, although the passage has another amount in that unit."""
    match = _MEASURE.match(strip_markup(sentence.text))
    if not match or set(extract_terms(match[1])).intersection(extract_terms(claim)):
        return None
    for quantity in extract_quantities(match[2])[:1]:
        rivals = [
            q for q in extract_quantities(sentence.passage.text) if q.unit == quantity.unit and not q.equals(quantity)
        ]
        if quantity.unit and rivals and any(map(quantity.equals, extract_quantities(claim))):
            return DroppedQualifier("dropped_measure", match[1].strip())
    return None
