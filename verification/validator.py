"""Decides whether a verified answer also answers its question. docs/answering.md gives the measured limits."""

from typing import NamedTuple, Protocol

from ..nlp.comparisons import asks_for_order, is_comparison_unstated
from ..nlp.entities import extract_entities
from ..nlp.language import NEGATION, is_english
from ..nlp.neural.registry import ModelRegistry
from ..nlp.quantities import extract_quantities, find_missing_quantities
from ..nlp.questions import (
    asks_for_arithmetic,
    asks_for_quantity,
    extract_content_terms,
    find_operations,
    get_focus,
    is_open_question,
    offers_alternatives,
    strip_operation,
)
from ..nlp.sentences import split_sentences
from ..nlp.tokens import extract_terms, mentions_any_topic, tokenize_text
from ..state.answers import Answer
from ..state.evidence import Passage
from ..state.model_profile import ModelProfile
from ..state.tasks import Section
from .locations import list_locations, score_location
from .reading import MIN_ENTAILMENT, MIN_RELEVANCE, judge_answer, read_evidence, score_relevance

_MIN_COVERAGE = {"cell": 0.75, "calculation": 0.75, "procedure": 0.5}
"""The share of the question's terms that an answer's basis must have."""
_MIN_READER_PROBABILITY = 0.2
_MIN_DENYING_COVERAGE, _MIN_CONTRADICTION = 0.3, 0.5
_MIN_NULL_PROBABILITY = 0.9


class AnswerDoubt(NamedTuple):
    message: str
    is_unanswered: bool = False
    """The evidence is about the question's subject, but does not answer it."""


class AnswerValidator(Protocol):
    def validate_answer(self, question: str, section: Section, evidence: list[Passage]) -> AnswerDoubt | None:
        """Returns None if `section`, written from `evidence`, answers `question`."""
        ...


class EvidenceAnswerValidator:
    """Compares the question with the text that the answer rests on, and asks the extractive reader."""

    def __init__(self, models: ModelRegistry, profile: ModelProfile) -> None:
        self._models, self._profile = models, profile

    def validate_answer(self, question: str, section: Section, evidence: list[Passage]) -> AnswerDoubt | None:
        answer = section.answer or _describe_prose(section)
        if answer.issue:
            return AnswerDoubt(answer.issue)
        if answer.kind == "none":
            return self._find_abstention_doubt(question, evidence)
        if answer.kind in ("yes", "no", "table_query", "comparison", "steps"):
            return None
        focus = get_focus(question)
        focus = strip_operation(focus, answer.operation) if answer.operation else focus
        terms, basis_terms = extract_content_terms(focus), set(extract_terms(answer.basis))
        coverage = len(terms & basis_terms) / len(terms) if terms else 1
        if answer.kind in ("quote", "prose") and (issue := _find_wrong_kind(question, answer)):
            return AnswerDoubt(issue)
        if answer.kind == "prose":
            return self._find_prose_doubt(question, answer, evidence)
        if answer.kind == "quote" and (doubt := self._find_reading_doubt(question, answer, evidence, coverage)):
            return doubt
        if missing := _find_missing_subject(focus, answer, evidence):
            return AnswerDoubt(f"the cited text is not about “{missing}”")
        if unused := answer.kind in ("cell", "calculation") and _find_unused_operation(focus, answer):
            return AnswerDoubt(f"the question asks for a calculation ({unused.replace('_', ' ')}) that was not made")
        if coverage < _MIN_COVERAGE.get(answer.kind, 0):
            words = [word for word in tokenize_text(focus) if terms.intersection(extract_terms(word)) - basis_terms]
            return AnswerDoubt(f"the cited text does not mention “{', '.join(dict.fromkeys(words[:4]))}”")
        if answer.kind == "cell" and not offers_alternatives(question) and mentions_any_topic(focus, [answer.value]):
            return AnswerDoubt("the answer only repeats the question")
        if answer.kind == "cell" and _has_better_location(question, answer, evidence):
            return AnswerDoubt("another cell or sentence matches the question more closely")
        return None

    def _find_abstention_doubt(self, question: str, evidence: list[Passage]) -> AnswerDoubt | None:
        """`no_evidence` is a statement about the sources, so a model that misses answers cannot make it alone."""
        if asks_for_arithmetic(question) and score_relevance(question, evidence, self._models) >= MIN_RELEVANCE:
            return AnswerDoubt("the writer did not find the figures for this calculation")
        if self._profile.trusts_abstention:
            return None
        reading = read_evidence(question, evidence, self._models)
        is_confirmed = reading and reading.null_probability >= 0.5 and not any(p.cells for p in evidence)
        if is_confirmed or score_relevance(question, evidence, self._models) < MIN_RELEVANCE:
            return None
        return AnswerDoubt("the writer found no answer, but the sources may have one")

    def _find_prose_doubt(self, question: str, answer: Answer, evidence: list[Passage]) -> AnswerDoubt | None:
        if missing := _find_missing_subject(get_focus(question), answer, evidence):
            return AnswerDoubt(f"the cited text is not about “{missing}”")
        reading = read_evidence(question, evidence, self._models) if len(split_sentences(answer.value)) == 1 else None
        if not reading or not is_open_question(question):
            return None
        span = reading.spans[0]
        if reading.null_probability >= _MIN_NULL_PROBABILITY:
            return AnswerDoubt("a second reading finds no answer in the sources")
        is_missed = set(extract_terms(span.text)).isdisjoint(extract_terms(answer.value))
        if is_missed and reading.get_probability(span.text) >= 0.5:
            return AnswerDoubt(f"a second reading points to “{span.text}”")
        return None

    def _find_reading_doubt(
        self, question: str, answer: Answer, evidence: list[Passage], coverage: float
    ) -> AnswerDoubt | None:
        if not (judgement := judge_answer(question, answer.value, answer.basis, self._models)):
            return AnswerDoubt("the answer could not be checked against the question without the claim checker")
        (entailment, contradiction), reading = judgement, read_evidence(question, evidence, self._models)
        is_null = bool(reading and reading.null_probability >= _MIN_NULL_PROBABILITY)
        # A sentence on the question's own subject that denies its premise. The reader cannot judge arithmetic.
        is_near = coverage >= _MIN_DENYING_COVERAGE and not (
            any(p.cells for p in evidence) or asks_for_arithmetic(question)
        )
        if is_null and is_near and contradiction >= _MIN_CONTRADICTION:
            return AnswerDoubt("the sources do not say what the question assumes", is_unanswered=True)
        if entailment < MIN_ENTAILMENT:
            return AnswerDoubt("the quoted sentence may not answer this question")
        if reading and reading.get_probability(answer.value) < _MIN_READER_PROBABILITY:
            return AnswerDoubt("a second reading does not confirm this answer")
        return None


def _describe_prose(section: Section) -> Answer:
    citations = [citation for claim in section.claims for citation in claim.citations]
    basis = " ".join(f"{citation.source} {citation.heading} {citation.context}" for citation in citations)
    return Answer(kind="prose", value=section.text, basis=basis)


def _find_wrong_kind(question: str, answer: Answer) -> str:
    known = extract_quantities(question)
    has_quantity = any(not any(map(q.equals, known)) for q in extract_quantities(answer.value))
    if is_english(question) and asks_for_quantity(question) and not (has_quantity or NEGATION.search(answer.value)):
        return "the answer does not give the number or date that was asked for"
    if asks_for_order(question) and is_comparison_unstated(question, [answer.basis]):
        return "no source makes the comparison that was asked for"
    return ""


def _find_missing_subject(question: str, answer: Answer, evidence: list[Passage]) -> str:
    """A period or name of `question` that the basis lacks, although other evidence has it."""
    others = " ".join(f"{passage.heading} {passage.text}" for passage in evidence)
    absent = find_missing_quantities(question, others) if answer.kind not in ("cell", "calculation") else []
    missing = [q.text for q in find_missing_quantities(question, answer.basis) if q not in absent]
    basis_terms, other_terms = set(extract_terms(answer.basis)), set(extract_terms(others))
    for name in extract_entities(question) if is_english(question) else []:
        terms = extract_content_terms(name)
        missing += [name] * bool(terms and terms <= other_terms and terms.isdisjoint(basis_terms))
    return next(iter(missing), "")


def _find_unused_operation(question: str, answer: Answer) -> str:
    """An operation that `question` names, and that neither the answer made nor its labels name."""
    basis_terms = set(extract_terms(answer.basis))
    remainder = " ".join(word for word in question.split() if basis_terms.isdisjoint(extract_terms(word)))
    is_formula = answer.kind == "calculation" and not answer.operation
    return "" if is_formula else next(iter(find_operations(remainder)), "")


def _has_better_location(question: str, answer: Answer, evidence: list[Passage]) -> bool:
    own_count = len(extract_content_terms(question).intersection(extract_terms(answer.basis)))
    return any(score_location(location, question) >= own_count + 1.5 for location in list_locations(evidence))
