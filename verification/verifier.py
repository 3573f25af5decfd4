"""Gives a sentence its verdict. docs/checking.md describes the algorithm."""

import re
from collections.abc import Callable

from ..nlp.comparisons import find_superlatives
from ..nlp.language import is_english
from ..nlp.markup import CODE_BLOCK, strip_markup
from ..nlp.neural.registry import ModelRegistry
from ..nlp.protocols import NliClassifier
from ..nlp.quantities import find_missing_quantities
from ..nlp.tokens import collapse_whitespace, compute_jaccard_similarity, extract_terms, tokenize_text
from ..state.base import JsonObject
from ..state.evidence import Claim, Passage, ReasonCode
from . import score
from .assessment import Assessment
from .qualifiers import find_dropped_qualifier
from .reading import MIN_POLAR_PROBABILITY, judge_answer
from .sentences import Sentence, extract_sentences, format_premise

Lookup = Callable[[str], list[Passage]]
_MIN_CONTRADICTION = 0.8
_MAX_ROW_CONTRADICTION = 0.2
_NO_VERIFIER = "the claim checker is not installed"
_MAX_FRAGMENT_WORDS = 6
_MAX_CROSS_LANGUAGE_PREMISES = 4
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|had|will|can|must|\w{2,}ed)\b|^\w+ [a-z]{3,}s\b")


class ClaimVerifier:
    def __init__(self, models: ModelRegistry, lookup: Lookup = lambda _: []) -> None:
        self._models, self._lookup = models, lookup

    def verify_claim(
        self, sentence: str, evidence: list[Passage], question: str = "", include_outdated: bool = False
    ) -> Claim:
        """Tries `evidence`, then the current sources, then outdated ones. A bare answer is read after its `question`."""
        if block := CODE_BLOCK.fullmatch(sentence):
            return _verify_code(block[2], [*evidence, *self._lookup(block[2])]).model_copy(update={"text": sentence})
        claim = strip_markup(sentence)
        if (
            question
            and len(tokenize_text(claim)) <= _MAX_FRAGMENT_WORDS
            and is_english(claim)
            and not _VERB.search(claim)
        ):
            claim = f"{question} {claim}"
        whole_passages = self._lookup(claim)
        passages = list(dict.fromkeys([*evidence, *whole_passages]))
        current = [passage for passage in passages if include_outdated or not passage.outdated]
        result = _reject_claim("not_found", "the sources do not say this", [])
        tried: list[list[Passage]] = [[]]
        for candidates in ([p for p in evidence if p in current], current, passages):
            is_fallback = candidates is passages
            if candidates in tried or result.verdict == "supported" or (is_fallback and result.contradicted):
                continue
            tried.append(candidates)
            verdict = self._verify_assessment(Assessment(claim, candidates, question, whole_passages))
            result = verdict if not is_fallback or verdict.verdict == "supported" else result
        return result.model_copy(update={"text": sentence})

    def verify_quote(self, claim: Claim, evidence: list[Passage], question: str, polarity: str = "") -> Claim:
        """Judges a claim that quotes its citation: a heading or neighbour may still deny the quote.

        With a `polarity` of "yes" or "no", the quote must also bear out that answer to `question`."""
        citation = claim.citations[0]
        passages = [*evidence, *self._lookup(citation.quote)]
        sentences = [s for p in passages if p.source == citation.source for s in extract_sentences(p)]
        matches = [s for s in sentences if (s.passage.verbatim or s.text) == citation.quote]
        for sentence in matches:
            if dropped := find_dropped_qualifier(claim.text, set(extract_terms(sentence.text)), sentence):
                return _reject_claim(dropped.code, f"it leaves out “{dropped.quote}”", [sentence]).model_copy(
                    update={"text": claim.text}
                )
        update: JsonObject = {"verdict": "supported"}
        if polarity:
            if not (judgement := judge_answer(question, "", format_premise(matches[:1]), self._models)):
                return claim.model_copy(update={"reason": _NO_VERIFIER, "reason_code": "no_verifier"})
            if judgement[polarity == "no"] < MIN_POLAR_PROBABILITY:
                reason = f"the quoted sentence does not settle the answer as “{polarity}”"
                update = {"verdict": "unsupported", "reason": reason, "reason_code": "not_entailed"}
        return claim.model_copy(update=update)

    def _verify_assessment(self, assessment: Assessment) -> Claim:
        if sentence := assessment.find_verbatim_sentence():
            return _accept_claim([sentence])
        verdict = self._judge_premise(assessment) if assessment.cover else None
        objections = assessment.qualifier_objections
        if verdict and (
            verdict.verdict == "supported" or not objections or objections[0].sentence != assessment.nearest
        ):
            return verdict
        return _reject_claim(objections[0].code, objections[0].reason, [objections[0].sentence])

    def _judge_premise(self, assessment: Assessment) -> Claim:
        claim, selector = assessment.claim, assessment.selector
        nearest = selector.ranked[0]
        is_near = selector.compute_coverage([nearest]) >= 0.5
        related = [nearest] if is_near or compute_jaccard_similarity(claim, nearest.text) > 0.15 else []
        if not selector.compute_coverage([nearest]) and not assessment.is_cross_language:
            return _reject_claim("not_found", "the sources do not say this", [])
        if objection := next(assessment.iter_objections(), None):
            is_swapped = (
                objection.code == "missing_quantity" and is_near and bool(find_missing_quantities(nearest.text, claim))
            )
            return _reject_claim(objection.code, objection.reason, related, is_contradicted=is_swapped)
        if not (classifier := self._models.load_nli_classifier(is_multilingual=not assessment.is_english)):
            citations = [sentence.to_citation() for sentence in assessment.cover]
            return Claim(
                text="",
                verdict="unchecked",
                reason=_NO_VERIFIER,
                reason_code="no_verifier",
                citations=citations,
            )
        if assessment.is_cross_language:
            return _judge_across_languages(assessment, classifier)
        entailment, contradiction = classifier.predict(assessment.premise, claim)
        # NLI models read `header: value` pairs as neutral, so the cell rules decide unless the model objects.
        is_row_match = assessment.restates_one_row and contradiction < _MAX_ROW_CONTRADICTION
        if is_row_match or score.compute_score(assessment.compute_features(entailment)) >= score.THRESHOLD:
            if rival := _find_superlative_conflict(claim, assessment.cover, classifier):
                return _reject_claim("other_subject", "the source singles out something else", [rival])
            return _accept_claim(selector.select_citations(assessment.cover))
        if contradiction >= _MIN_CONTRADICTION and is_near:
            # The editor replaces a contradicted claim with `nearest`, so that sentence must be the one that does it.
            is_single = assessment.cover == [nearest]
            if is_single or classifier.predict(format_premise([nearest]), claim)[1] >= _MIN_CONTRADICTION:
                return _reject_claim("contradicted", "the source says otherwise", [nearest], is_contradicted=True)
        return _reject_claim("not_entailed", "it does not follow from the sources", related)


def _verify_code(code: str, passages: list[Passage]) -> Claim:
    """Code is supported only if a source has it verbatim, apart from whitespace."""
    for passage in passages:
        if code.strip() and collapse_whitespace(code) in collapse_whitespace(passage.text):
            quote = code if code in passage.text else passage.text
            citation = (
                extract_sentences(passage)[0].to_citation().model_copy(update={"quote": quote, "context": passage.text})
            )
            return Claim(text="", verdict="supported", citations=[citation])
    return _reject_claim("not_found", "the sources do not have this code", [])


def _judge_across_languages(assessment: Assessment, classifier: NliClassifier) -> Claim:
    """Shared terms cannot rank the sentences, so those of the best passage are tried too."""
    candidates = [*assessment.selector.ranked[:1], *extract_sentences(assessment.cover[0].passage)]
    premises = [
        assessment.cover,
        *([sentence] for sentence in dict.fromkeys(candidates) if [sentence] != assessment.cover),
    ]
    for premise in premises[:_MAX_CROSS_LANGUAGE_PREMISES]:
        text = format_premise(premise)
        if (
            not find_missing_quantities(assessment.claim, text)
            and classifier.predict(text, assessment.claim)[0] >= score.CROSS_LANGUAGE_THRESHOLD
        ):
            return _accept_claim(premise)
    return _reject_claim("not_entailed", "it does not follow from the sources", [])


def _find_superlative_conflict(claim: str, cover: list[Sentence], classifier: NliClassifier) -> Sentence | None:
    """Two sentences read together can lend one thing the rank of another, so the one that gives it is judged alone."""
    for sentence in (s for s in cover if len(cover) > 1 and find_superlatives(s.text)):
        premise = format_premise([sentence])
        if any(classifier.predict(premise, clause)[1] >= _MIN_CONTRADICTION for clause in find_superlatives(claim)):
            return sentence
    return None


def _accept_claim(sentences: list[Sentence]) -> Claim:
    citations, calculation = [sentence.to_citation() for sentence in sentences], sentences[0].passage.calculation
    return Claim(text="", verdict="supported", citations=citations, calculation=calculation)


def _reject_claim(code: ReasonCode, reason: str, nearest: list[Sentence], is_contradicted: bool = False) -> Claim:
    citations = [sentence.to_citation() for sentence in nearest]
    return Claim(
        text="",
        verdict="unsupported",
        reason=reason,
        reason_code=code,
        citations=citations,
        contradicted=is_contradicted,
    )
