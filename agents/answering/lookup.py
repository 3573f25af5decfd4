"""Answers that quote the evidence: a fact with its sentence or cell, a yes or a no, or the nearest passage."""

from typing import Literal

from ...nlp.comparisons import asks_for_order
from ...nlp.language import NEGATION
from ...nlp.markup import format_source_sentence
from ...nlp.questions import asks_for_arithmetic, extract_content_terms
from ...nlp.tokens import extract_terms, mentions_any_topic, tokenize_text
from ...state.answers import Answer
from ...state.evidence import Claim, Passage
from ...verification.locations import Location, find_named_cells, locate_value
from ...verification.reading import MIN_ENTAILMENT, MIN_POLAR_PROBABILITY, judge_answer, rank_sentences, read_evidence
from ...verification.sentences import Sentence, format_premise, list_limiting_sentences
from ..context import RunContext
from .drafts import AnswerDraft

_MAX_SELF_EVIDENT_WORDS = 12
"""A sentence this short is the answer by itself. A longer one follows the fact that it holds."""
_MIN_OVERRULING_PROBABILITY = 0.5


def quote_named_cell(question: str, evidence: list[Passage]) -> AnswerDraft | None:
    """The one cell whose labels account for every term of `question`, unless `question` has its value too."""
    cells = find_named_cells(question, evidence)
    if len(cells) != 1 or mentions_any_topic(question, [cells[0].value]):
        return None
    return _quote_cell(cells[0]) if extract_content_terms(question) <= set(extract_terms(cells[0].basis)) else None


def quote_reader_span(
    question: str, evidence: list[Passage], context: RunContext, min_probability: float
) -> AnswerDraft | None:
    """The extractive reader's answer, if the claim checker agrees. It cannot calculate, compare or tell what is outdated."""
    if (
        asks_for_arithmetic(question)
        or asks_for_order(question)
        or evidence[0].cells
        or any(passage.outdated for passage in evidence)
        or not (reading := read_evidence(question, evidence, context.models))
    ):
        return None
    span = reading.spans[0]
    if reading.get_probability(span.text) < min_probability:
        return None
    judgement = judge_answer(question, span.text, format_premise([span.sentence]), context.models)
    return _quote_sentence(span.text, span.sentence) if judgement and judgement[0] >= MIN_ENTAILMENT else None


def quote_value(value: str, question: str, evidence: list[Passage], context: RunContext) -> AnswerDraft | None:
    """None if the evidence does not hold `value`."""
    if not (locations := locate_value(value, question, evidence)):
        return None
    if locations[0].cell:
        return _quote_cell(locations[0])
    sentences = [location.sentence for location in locations]
    reading = read_evidence(question, evidence, context.models) if len(sentences) > 1 else None
    is_confirmed = (
        reading and reading.spans[0].probability > reading.null_probability and reading.spans[0].sentence in sentences
    )
    return _quote_sentence(value, reading.spans[0].sentence if reading and is_confirmed else sentences[0])


def quote_deciding_sentence(
    word: Literal["yes", "no"], question: str, evidence: list[Passage], context: RunContext
) -> AnswerDraft | None:
    """`word` with the most relevant sentence. If that says the opposite, the answer is that, with a doubt."""
    if not (sentences := rank_sentences(question, evidence, context.models)):
        return None
    # A list's lead-in decides nothing by itself, and is quoted with its item.
    sentence, issue = next((s for s in sentences if not s.text.endswith(":")), sentences[0]), ""
    judgement = judge_answer(question, "", format_premise([sentence]), context.models)
    is_opposed = judgement and judgement[word == "yes"] >= MIN_POLAR_PROBABILITY
    # A checker finds a contradiction in much that is merely unrelated, so "no" needs the source's own negation.
    if is_opposed and (word == "no" or NEGATION.search(sentence.text)):
        word, issue = "no" if word == "yes" else "yes", f"the writer answered “{word}”"
    answer = Answer(kind=word, value=word, basis=format_premise([sentence]), issue=issue)
    return AnswerDraft(answer, [quote_claim(sentence, f"{word.capitalize()}. ")])


def abstain(question: str, evidence: list[Passage], context: RunContext) -> AnswerDraft:
    """The nearest sentence, or the reader's answer with a doubt if the reader is confident of one."""
    if draft := quote_reader_span(question, evidence, context, _MIN_OVERRULING_PROBABILITY):
        return draft.add_issue("the writer found no answer in this")
    nearest = rank_sentences(question, evidence, context.models)[:1]
    return AnswerDraft(Answer(kind="none"), [quote_claim(sentence) for sentence in nearest])


def quote_claim(sentence: Sentence, prefix: str = "") -> Claim:
    """`sentence` with its list's lead-in, and with the sentence after it if that limits or denies it."""
    text = " ".join(map(format_source_sentence, list_limiting_sentences(sentence)))
    return Claim(text=prefix + text, verdict="unchecked", citations=[sentence.to_citation()])


def _quote_sentence(value: str, sentence: Sentence) -> AnswerDraft:
    value, word_count = value.strip(" ,;:."), len(tokenize_text(sentence.text))
    is_self_evident = word_count <= _MAX_SELF_EVIDENT_WORDS or 2 * len(tokenize_text(value)) > word_count
    is_verbatim = value.casefold() in sentence.text.casefold()
    prefix = "" if is_self_evident or not is_verbatim else format_source_sentence(value[:1].upper() + value[1:]) + " "
    return AnswerDraft(
        Answer(kind="quote", value=value, basis=format_premise([sentence])), [quote_claim(sentence, prefix)]
    )


def _quote_cell(location: Location) -> AnswerDraft:
    sentence, value = location.sentence, location.value
    is_row_header = location.cell is sentence.passage.cells[0]
    text = f"{value} ({sentence.passage.text if is_row_header else location.label})"
    claim = Claim(text=format_source_sentence(text), verdict="supported", citations=[sentence.to_citation()])
    basis = f"{location.basis} {sentence.passage.text}" if is_row_header else location.basis
    return AnswerDraft(Answer(kind="cell", value=value, basis=basis), [claim])
