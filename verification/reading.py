"""The neural models' own reading of the evidence, whose mistakes differ from a chat model's."""

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ..nlp.language import is_english
from ..nlp.markup import strip_markup
from ..nlp.neural.registry import ModelRegistry
from ..nlp.protocols import NliClassifier
from ..nlp.questions import format_statement, get_focus
from ..nlp.tokens import tokenize_text
from ..state.evidence import Passage
from .locations import Location, score_location
from .sentences import Sentence, extract_sentences, format_premise

if TYPE_CHECKING:
    from ..nlp.neural.extractive_reader import ExtractiveReader

MIN_ENTAILMENT, MIN_POLAR_PROBABILITY = 0.5, 0.9
MIN_RELEVANCE = -4.0
"""The `score_relevance` below which evidence is about something else."""
_MAX_RERANKED_SENTENCES = 12


class AnswerSpan(NamedTuple):
    text: str
    sentence: Sentence
    probability: float


class Reading(NamedTuple):
    spans: list[AnswerSpan]
    """The likeliest first. Never empty."""
    null_probability: float
    """That the evidence holds no answer."""

    def get_probability(self, value: str) -> float:
        """The total for the spans that contain `value` or lie within it."""
        tokens = set(tokenize_text(value))
        overlapping = (
            s for s in self.spans if (own := set(tokenize_text(s.text))) and (own <= tokens or tokens <= own)
        )
        return sum(span.probability for span in overlapping)


def read_evidence(question: str, evidence: list[Passage], models: ModelRegistry) -> Reading | None:
    """Reads the English prose in `evidence`. None if there is none, or the reader is not installed."""
    prose = tuple(p for p in evidence if p.kind not in ("table", "table_row", "code") and is_english(p.text))
    reader = prose and is_english(question) and models.load_extractive_reader()
    return _read_passages(get_focus(question), prose, reader) if reader else None


def judge_answer(question: str, value: str, premise: str, models: ModelRegistry) -> tuple[float, float] | None:
    """The probabilities that `premise` entails `value` as the answer to `question`, and that it contradicts it.

    An empty `value` stands for a yes."""
    classifier = models.load_nli_classifier(is_multilingual=not is_english(question))
    hypothesis = f"{get_focus(question)} {value}" if value else format_statement(question)
    return _predict_entailment(classifier, premise, hypothesis) if classifier else None


def rank_sentences(question: str, evidence: list[Passage], models: ModelRegistry) -> list[Sentence]:
    """The sentences of `evidence`, the most relevant to `question` first."""
    return [sentence for sentence, _ in _score_sentences(question, tuple(evidence), models)]


def score_relevance(question: str, evidence: list[Passage], models: ModelRegistry) -> float:
    """The reranker's logit for the best sentence of `evidence`, or 0 where it cannot judge."""
    return max((logit for _, logit in _score_sentences(question, tuple(evidence), models)), default=0)


@lru_cache(maxsize=8)
def _score_sentences(
    question: str, evidence: tuple[Passage, ...], models: ModelRegistry
) -> list[tuple[Sentence, float]]:
    sentences = [s for passage in evidence if passage.kind not in ("table", "code") for s in extract_sentences(passage)]
    sentences = sorted(sentences, key=lambda s: -score_location(Location(s), question))[:_MAX_RERANKED_SENTENCES]
    is_readable = sentences and is_english(question) and is_english(sentences[0].passage.text)
    if not is_readable or not (reranker := models.load_reranker()):
        return [(sentence, 0) for sentence in sentences]
    logits = reranker.score_texts(get_focus(question), [format_premise([sentence]) for sentence in sentences])
    return sorted(zip(sentences, logits, strict=True), key=lambda pair: -pair[1])


@lru_cache(maxsize=8)
def _predict_entailment(classifier: NliClassifier, premise: str, hypothesis: str) -> tuple[float, float]:
    return classifier.predict(premise, hypothesis)


@lru_cache(maxsize=8)
def _read_passages(question: str, passages: tuple[Passage, ...], reader: ExtractiveReader) -> Reading | None:
    pieces: list[tuple[str, Sentence | None]] = []
    for passage in passages:
        pieces += [(f"{passage.heading}:", None)] * (passage.heading not in passage.text[: len(passage.heading) + 4])
        pieces += [(strip_markup(sentence.text), sentence) for sentence in extract_sentences(passage)]
    spans, null_probability = reader.extract_answers(question, [text for text, _ in pieces])
    located = [AnswerSpan(span.text, s, span.probability) for span in spans if (s := pieces[span.piece][1])]
    return Reading(located, null_probability) if located else None
