"""Asks the same questions of one document."""

import asyncio

from ..inference.errors import InvalidResponseError
from ..retrieval.protocols import ContextQuery
from ..state.results import ExtractedCell
from ..state.tasks import TaskResult
from ..state.workflow import WorkerInput
from .context import RunContext
from .sub_questions import answer_sub_question


async def extract_fields(assignment: WorkerInput, context: RunContext) -> list[TaskResult]:
    """`assignment.task.text` is the document."""
    cells = {}
    for index, (name, question) in enumerate(assignment.analysis.fields.items()):
        try:
            cells[name] = await _extract_cell(assignment, question, f"{assignment.task.name}-{index}", context)
        except InvalidResponseError as error:
            cells[name] = ExtractedCell(status="partial", stop_reason=f"the writer gave no usable answer ({error})")
    return [TaskResult(task=assignment.task, cells=cells)]


async def _extract_cell(assignment: WorkerInput, question: str, label: str, context: RunContext) -> ExtractedCell:
    source = assignment.task.text
    query = ContextQuery(question, context.config.evidence_chars, include_outdated=True, source=source)
    if answer := await answer_sub_question(assignment, query, label, context):
        claims, issues = answer.section.claims, answer.list_issues()
        if any(citation.source != source for claim in claims for citation in claim.citations):
            issues.append("the answer rests on another document")
        status = "partial" if issues else "complete"
        return ExtractedCell(status=status, text=answer.value, claims=claims, stop_reason="; ".join(issues) or None)
    if await asyncio.to_thread(lambda: context.retriever.corpus.is_fully_read(source)):
        return ExtractedCell(status="no_evidence")
    return ExtractedCell(status="partial", stop_reason="no answer was found, but the file was not read in full")
