"""What happens to an answer after it is written: its verdicts, and the closest quotes if it is doubted."""

from ...nlp.questions import offers_alternatives
from ...state.answers import Answer
from ...state.evidence import Claim, Passage
from ...state.tasks import Section
from ...verification.reading import rank_sentences, read_evidence
from ...verification.validator import AnswerDoubt
from ..context import RunContext
from .lookup import abstain, quote_claim

_MAX_CLOSEST_QUOTES = 2


def verify_answer(
    answer: Answer, claims: list[Claim], question: str, evidence: list[Passage], context: RunContext
) -> list[Claim]:
    polarity = answer.kind if answer.kind in ("yes", "no") else ""
    verified = [
        context.verifier.verify_quote(claim, evidence, question, polarity) if claim.verdict == "unchecked" else claim
        for claim in claims
    ]
    for claim in verified:
        context.emit({"kind": "claim", "text": claim.text, "verdict": claim.verdict})
    return verified


def abstain_in_section(section: Section, question: str, evidence: list[Passage], context: RunContext) -> Section:
    """`section` with the nearest sentence of `evidence` in place of an answer."""
    draft = abstain(question, evidence, context)
    claims = verify_answer(draft.answer, draft.claims, question, evidence, context)
    return section.model_copy(update={"text": draft.format_text(), "claims": claims, "answer": draft.answer})


def apply_doubt(
    section: Section, doubt: AnswerDoubt, question: str, evidence: list[Passage], context: RunContext
) -> Section:
    """Lists the closest sentences that `section` does not cite, after its text."""
    if doubt.is_unanswered:
        return abstain_in_section(section, question, evidence, context)
    if section.answer and section.answer.kind in ("table_query", "comparison", "none"):
        return section
    reading = read_evidence(question, evidence, context.models)
    sentences = [*([reading.spans[0].sentence] if reading else []), *rank_sentences(question, evidence, context.models)]
    cited = {citation.quote for claim in section.claims if claim.verdict == "supported" for citation in claim.citations}
    closest = [
        s
        for s in list(dict.fromkeys(sentences))[: _MAX_CLOSEST_QUOTES + offers_alternatives(question)]
        if s.to_citation().quote not in cited
    ]
    claims = verify_answer(Answer(kind="quote"), list(map(quote_claim, closest)), question, evidence, context)
    if not (claims := [claim for claim in claims if claim.verdict == "supported"]):
        return section
    text = "\n".join([section.text, "", "Closest in the sources:", "", *(f"- {claim.text}" for claim in claims)])
    return section.model_copy(update={"text": text, "claims": [*section.claims, *claims]})
