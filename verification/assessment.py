"""One claim against one set of source sentences: its premise, the rules that it breaks, and its features."""

from collections.abc import Iterator
from typing import NamedTuple

from ..nlp.language import NEGATION, is_english
from ..nlp.markup import strip_markup
from ..state.evidence import Passage, ReasonCode
from .cells import restate_row
from .premises import PremiseSelector
from .qualifiers import find_dropped_qualifier
from .rules import LANGUAGE_NEUTRAL_RULES, RULES, RuleInput
from .score import Features
from .sentences import Sentence, extract_sentences, format_premise

_MAX_CANDIDATES = 12
_MIN_SHARED_TERMS = 0.5


class Objection(NamedTuple):
    code: ReasonCode
    reason: str
    sentence: Sentence


class Assessment:
    def __init__(
        self, claim: str, passages: list[Passage], question: str = "", whole_passages: list[Passage] | None = None
    ) -> None:
        """`passages` must not be empty. They may be excerpts of `whole_passages`, which then supply their context."""
        self.claim, self._question = claim, question
        sentences = [restate_row(claim, sentence) for passage in passages for sentence in extract_sentences(passage)]
        self.selector = PremiseSelector(claim, sentences)
        self.nearest = self.selector.ranked[0]
        candidates = self.selector.ranked[:_MAX_CANDIDATES]
        in_context = {
            (s.passage.source, s.passage.heading, s.text): s for p in whole_passages or [] for s in extract_sentences(p)
        }
        self.qualifier_objections = [
            Objection(dropped.code, f"it leaves out “{dropped.quote}”", sentence)
            for sentence in candidates
            for whole in [in_context.get((sentence.passage.source, sentence.passage.heading, sentence.text), sentence)]
            if (dropped := find_dropped_qualifier(claim, self.selector.distinctive_terms, whole))
        ]
        # Another sentence may state the claim without the qualifier.
        excluded = [objection.sentence for objection in self.qualifier_objections]
        remaining = [s for s in sentences if not any(_includes(s, other) for other in excluded)]
        if excluded and remaining:
            self.selector = PremiseSelector(claim, remaining)
        self.cover = self.selector.select_cover() if remaining else []
        self.premise = format_premise(self.cover)

    @property
    def is_english(self) -> bool:
        return is_english(self.claim) and is_english(" ".join(s.passage.text for s in self.cover))

    @property
    def is_cross_language(self) -> bool:
        is_source_english = is_english(" ".join(s.passage.text for s in self.cover))
        shares_few_terms = self.selector.compute_coverage(self.cover) < _MIN_SHARED_TERMS
        return is_english(self.claim) != is_source_english or (not is_source_english and shares_few_terms)

    @property
    def restates_one_row(self) -> bool:
        """Every term of the claim is in one table row, its headers or its caption."""
        is_row = len(self.cover) == 1 and bool(self.cover[0].passage.cells)
        return is_row and self.selector.compute_coverage(self.cover) == 1 and not NEGATION.search(self.premise)

    def find_verbatim_sentence(self) -> Sentence | None:
        claim = _normalize_sentence(self.claim)
        for sentence in self.selector.ranked[:_MAX_CANDIDATES] if self.cover else []:
            spellings = (
                sentence.text,
                *([sentence.passage.text, sentence.passage.verbatim] if sentence.passage.verbatim else []),
            )
            if claim in map(_normalize_sentence, spellings):
                return sentence
        return None

    def iter_objections(self) -> Iterator[Objection]:
        case = RuleInput(self.claim, self._question, self.cover, self.selector)
        for code in RULES if self.is_english else LANGUAGE_NEUTRAL_RULES:
            if reason := RULES[code](case):
                yield Objection(code, reason, self.selector.ranked[0])

    def compute_features(self, entailment: float) -> Features:
        return Features(entailment, self.selector.compute_coverage(self.selector.ranked[:1]))


def _includes(sentence: Sentence, other: Sentence) -> bool:
    """Whether the premise of `sentence` would hold the text of `other`: as itself, an antecedent or the title."""
    passage = sentence.passage
    is_same_section = (passage.source, passage.heading) == (other.passage.source, other.passage.heading)
    return is_same_section and other.text in (sentence.text, *sentence.antecedents, passage.heading)


def _normalize_sentence(text: str) -> str:
    return strip_markup(text).casefold().strip('"').rstrip(".。")
