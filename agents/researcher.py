"""Finds evidence. Over sources that is a search, with no model; without them a model lists what it knows."""

import asyncio
from pathlib import PurePath

from ..inference.errors import InvalidResponseError
from ..inference.gateway import ModelRequest
from ..inference.prompts import Prompt
from ..nlp.questions import extract_content_terms
from ..nlp.tokens import extract_terms, tokenize_text
from ..retrieval.protocols import ContextQuery
from ..retrieval.tables.parser import is_aggregate_question
from ..state.analysis import RequestAnalysis
from ..state.evidence import Passage
from ..state.run_config import RunConfig
from ..state.stop import StopCode, StopReason
from ..state.tasks import Task, TaskResult, collect_passages
from ..state.workflow import WorkerInput
from .answering.comparison import compare_documents
from .context import RunContext
from .writer import RESERVED_WRITER_TOKENS

_SYSTEM = (
    "You are a researcher. List up to six facts that bear on the task, one short line each, and no prose. "
    "Mark a fact you are unsure of with UNVERIFIED."
)
_TOKENS_PER_PART, _MAX_PASSAGES, _MAX_RETRY_PASSAGES = 300, 5000, 2


async def recall_facts(assignment: WorkerInput, context: RunContext) -> list[TaskResult]:
    task = assignment.task
    prompt = Prompt(
        _SYSTEM, [], "\n".join(filter(None, [f"Request: {assignment.analysis.question}", task.section or task.text]))
    )
    model = context.config.models["researcher"]
    response = await context.gateway.generate(
        ModelRequest(
            task.agent, task.name, model, prompt, 400, reserved_tokens=RESERVED_WRITER_TOKENS, allows_truncation=True
        )
    )
    if not (facts := response.text.splitlines()[: -1 if response.is_truncated else None]):
        raise InvalidResponseError("the reply was cut off within its first fact")
    return [TaskResult(task=task, text="\n".join(dict.fromkeys(facts)))]


async def search_sources(assignment: WorkerInput, context: RunContext) -> list[TaskResult]:
    task, analysis = assignment.task, assignment.analysis
    if context.config.sources and analysis.intent == "summary" and not task.section and task.name.endswith("-1"):
        return await _read_documents(task, analysis, context)
    if context.config.sources and not task.section and analysis.intent == "question" and not task.is_retry:
        draft = await asyncio.to_thread(lambda: compare_documents(analysis.question, context.retriever.corpus))
        if draft:
            return [TaskResult(task=task, text=draft.text, answer=draft.answer, claims=draft.claims)]
    if task.is_retry:
        return [TaskResult(task=task, passages=await asyncio.to_thread(_retrieve_missing, assignment, context))]
    passages = await asyncio.to_thread(
        context.retriever.retrieve_context, build_context_query(task, analysis, context.config)
    )
    reason = None
    if context.retriever.web_error:
        reason = StopReason(code=StopCode.WEB_SEARCH_FAILED, message=context.retriever.web_error)
    elif task.requested_by_user and not passages:
        reason = StopReason(code=StopCode.MISSING_SECTION, message=f"nothing in the sources bears on “{task.text}”")
    table_question = _find_table_question(task, analysis, passages)
    return [TaskResult(task=task, passages=passages, incomplete_reason=reason, pending_table_question=table_question)]


def build_context_query(task: Task, analysis: RequestAnalysis, config: RunConfig) -> ContextQuery:
    task_terms, topic = set(extract_terms(task.text)), None
    if task.requested_by_user or task.section:
        text, topic = task.text if task.requested_by_user else f"{task.section} {task.text}".strip(), analysis.topic
    elif len(task_terms) > 1 and task_terms.intersection(extract_terms(analysis.question[:2000])):
        text = task.text
    else:
        # A task that shares no term with the request, such as "research", would find another subject.
        text = analysis.search_query
    is_single_section_brief = analysis.intent == "brief" and not task.section
    # Only the user's own words may leave the machine. A model's may come from the documents.
    is_users_title = bool(task.section) and task.section.lower() in config.request.lower()
    return ContextQuery(
        text,
        max_chars=config.evidence_chars * (2 if is_single_section_brief else 1),
        topic=None if text.endswith("?") else topic,
        include_outdated=analysis.include_outdated and (not task.section or task.section.endswith("?")),
        is_focused=config.model_profile.focuses_evidence and not is_single_section_brief,
        web_text=f"{analysis.topic} {task.section}" if is_users_title else config.request,
    )


def _retrieve_missing(assignment: WorkerInput, context: RunContext) -> list[Passage]:
    """Passages on the first answer that have terms of the question which the first evidence lacks."""
    analysis, seen = assignment.analysis, collect_passages(assignment.context.values())
    seen_terms = set(extract_terms(" ".join(f"{p.heading} {p.lead_in} {p.text}" for p in seen)))
    question_terms = extract_content_terms(analysis.question)
    if not (missing_terms := question_terms - seen_terms):
        return []
    # The first answer may be the step that the question leaves unnamed.
    words = [word for word in tokenize_text(analysis.question) if missing_terms.intersection(extract_terms(word))]
    text = " ".join([assignment.task.text, *words])
    query = ContextQuery(text, 2 * context.config.evidence_chars, include_outdated=analysis.include_outdated)
    known_terms, answer_terms = question_terms - missing_terms, set(extract_terms(assignment.task.text))
    return [
        passage
        for passage in context.retriever.corpus.retrieve_context(query)
        if (terms := set(extract_terms(f"{passage.heading} {passage.text}"))) & missing_terms
        and (set() < answer_terms <= terms or 2 * len(terms & known_terms) >= len(known_terms))
    ][:_MAX_RETRY_PASSAGES]


def _find_table_question(task: Task, analysis: RequestAnalysis, passages: list[Passage]) -> str:
    question = task.section or ("" if analysis.intent == "brief" else analysis.question)
    is_question = not task.requested_by_user and (len(question.split()) > 3 or question.endswith("?"))
    return (
        question
        if is_question and (not passages or any(p.verbatim for p in passages) or is_aggregate_question(question))
        else ""
    )


async def _read_documents(task: Task, analysis: RequestAnalysis, context: RunContext) -> list[TaskResult]:
    """The documents that a summary is about, in as many parts as the token budget can pay for."""
    retriever = context.retriever
    passages, total_count = await asyncio.to_thread(
        lambda: retriever.corpus.list_passages(analysis.search_query, _MAX_PASSAGES)
    )
    outdated_sources = await asyncio.to_thread(retriever.corpus.list_outdated)
    max_chars = min(4 * context.config.evidence_chars, max(context.config.evidence_chars, 12_000))
    parts: list[list[Passage]] = [[]]
    for passage in passages:
        if parts[-1] and sum(len(p.text) for p in parts[-1]) + len(passage.text) > max_chars:
            parts.append([])
        parts[-1].append(passage)
    affordable_parts = parts[: max(await context.get_remaining_tokens() // _TOKENS_PER_PART, 1)]
    reason = None
    if (read_count := sum(map(len, affordable_parts))) < total_count:
        message = f"only {read_count} of {total_count} passages could be read within the token budget"
        reason = StopReason(code=StopCode.TOKEN_BUDGET, message=message)
    return [
        TaskResult(
            task=task if len(parts) == 1 else _create_part_task(task, number, part[0]),
            passages=part,
            is_full_document=True,
            incomplete_reason=reason,
            outdated_sources=outdated_sources if number == 1 else [],
        )
        for number, part in enumerate(affordable_parts, 1)
    ]


def _create_part_task(task: Task, number: int, first_passage: Passage) -> Task:
    location = first_passage.heading
    if first_passage.page:
        location = f"{PurePath(first_passage.source).name}, from page {first_passage.page}"
    return task.model_copy(update={"name": f"{task.name}.{number}", "section": f"Part {number}: {location}"})
