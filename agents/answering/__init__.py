"""Answers one question in the form that it needs: by code where that is plain, and otherwise as the model chooses."""

import asyncio
import re

from ...inference.errors import InvalidResponseError
from ...nlp.language import is_english
from ...nlp.questions import is_polar_question
from ...state.evidence import Passage
from ...verification.locations import list_numbers, locate_value
from ..context import RunContext
from . import calculation, lookup, procedure
from .drafts import AnswerDraft
from .prompt import AnswerReply, request_answer

_SPACED_OPERATOR = re.compile(r"[0-9)] [-+*/] [($0-9]")


async def answer_question(
    question: str, evidence: list[Passage], label: str, context_keys: list[str], context: RunContext
) -> AnswerDraft | None:
    """Returns None if the answer needs prose. `label` names the model call within its request."""
    if draft := await asyncio.to_thread(_answer_without_model, question, evidence, context):
        return draft
    # The names in a table's rows say nothing about its language.
    prose = " ".join(passage.text for passage in evidence if not passage.cells)
    if prose and is_english(question) != is_english(prose):
        return None  # A quote would not be in the question's language.
    try:
        reply = await request_answer(question, evidence, label, context_keys, context)
    except InvalidResponseError:
        return None
    return await asyncio.to_thread(_build_draft, reply, question, evidence, context)


def _answer_without_model(question: str, evidence: list[Passage], context: RunContext) -> AnswerDraft | None:
    if not is_english(question) or is_polar_question(question):
        return None
    return (
        calculation.find_band(question, evidence)
        or lookup.quote_named_cell(question, evidence)
        or calculation.calculate_named_cells(question, evidence)
        or procedure.copy_procedure(question, evidence)
        or lookup.quote_reader_span(question, evidence, context, context.config.model_profile.min_reader_probability)
    )


def _build_draft(reply: AnswerReply, question: str, evidence: list[Passage], context: RunContext) -> AnswerDraft | None:
    match reply.type:
        case "long":
            return None
        case "none":
            return lookup.abstain(question, evidence, context)
        case "fact" if reply.answer.casefold() == "none" and not locate_value(reply.answer, question, evidence):
            return lookup.abstain(question, evidence, context)
        case "yes" | "no":
            return lookup.quote_deciding_sentence(reply.type, question, evidence, context)
        case "fact":
            draft = lookup.quote_value(reply.answer, question, evidence, context)
            is_formula = _SPACED_OPERATOR.search(reply.answer) and not (draft and reply.answer in draft.answer.basis)
            return calculation.calculate_operands("formula", reply.answer, question, evidence) if is_formula else draft
        case _ if len(list_numbers(reply.answer)) == 1:
            return lookup.quote_value(reply.answer, question, evidence, context)
        case operation:
            return calculation.calculate_operands(operation, reply.answer, question, evidence)
