"""Answers a how-to question by copying the source's steps or code block, whole and in order."""

import re

from ...nlp.markup import format_code_block, format_source_sentence
from ...state.answers import Answer
from ...state.evidence import Claim, Passage
from ...verification.sentences import extract_sentences
from .drafts import AnswerDraft
from .lookup import quote_claim

_HOW_TO = re.compile(r"\bhow (?:to|(?:do|can|should|would) (?:I|we|you|one))\b|\bsteps\b|\b(?:the|some) code\b", re.I)
_STEP = re.compile(r"(?m)^[ \t]*([0-9]{1,2})[.)]\s+(.+(?:\n(?![ \t]*[0-9]{1,2}[.)]\s).+)*)")


def copy_procedure(question: str, evidence: list[Passage]) -> AnswerDraft | None:
    """Uses the section of the best passage, if that has a code block or at least two numbered steps."""
    section = [p for p in evidence if (p.source, p.heading) == (evidence[0].source, evidence[0].heading)]
    blocks: list[str] = []
    claims: list[Claim] = []
    for passage in section if _HOW_TO.search(question) else []:
        sentences = extract_sentences(passage)
        if passage.kind == "code":
            lead_in = [
                s for p in section if p.kind != "code" for s in extract_sentences(p) if s.text in passage.lead_in
            ]
            new_claims = [quote_claim(sentence) for sentence in lead_in[-1:]]
            citation = sentences[0].to_citation().model_copy(update={"quote": passage.text, "context": passage.text})
            new_claims.append(Claim(text=format_code_block(passage.text), verdict="supported", citations=[citation]))
            blocks += [claim.text for claim in new_claims]
        else:
            steps = _STEP.findall(passage.text)
            citations = [sentences[0].to_citation().model_copy(update={"quote": text}) for _, text in steps]
            new_claims = [
                Claim(text=format_source_sentence(c.quote), verdict="supported", citations=[c]) for c in citations
            ]
            blocks += [
                "\n".join(f"{number}. {claim.text}" for (number, _), claim in zip(steps, new_claims, strict=True))
            ]
        claims += new_claims
    numbers = [
        int(number) for passage in section if passage.kind != "code" for number, _ in _STEP.findall(passage.text)
    ]
    has_code = any(passage.kind == "code" for passage in section)
    if not claims or not (has_code or len(numbers) > 1):
        return None
    answer = Answer(
        kind="procedure",
        basis=" ".join(f"{passage.heading} {passage.lead_in} {passage.text}" for passage in section),
        issue="some of the steps were not retrieved" * (numbers != list(range(1, len(numbers) + 1))),
    )
    return AnswerDraft(answer, claims, "\n\n".join(filter(None, blocks)))
