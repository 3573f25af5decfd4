"""Answers a question that is part of a larger task: an extraction's cell, or one step of several."""

import asyncio
from typing import NamedTuple

from ..planner.view import WorkflowView
from ..retrieval.protocols import ContextQuery
from ..state.analysis import RequestAnalysis
from ..state.evidence import Passage
from ..state.tasks import Section, Task, TaskResult
from ..state.workflow import WorkerInput, WorkflowState
from ..verification.reading import score_relevance
from .answering.review import abstain_in_section
from .context import RunContext
from .editor import DraftEditor
from .writer import write_section

_MIN_RELEVANCE, _CLEAR_RELEVANCE = -6.0, -2.0
"""The `score_relevance` below which no model is asked, and from which a model's silence is doubted."""
_SHORT_KINDS = ("quote", "cell", "calculation")


class SubAnswer(NamedTuple):
    section: Section
    evidence: list[Passage]
    doubt: str

    @property
    def value(self) -> str:
        """The fact alone, where the answer is one."""
        answer = self.section.answer
        return answer.value if answer and answer.kind in _SHORT_KINDS else self.section.text

    def list_issues(self) -> list[str]:
        reasons = [claim.reason for claim in self.section.claims if claim.verdict != "supported"]
        return list(dict.fromkeys(filter(None, [self.doubt, *reasons])))


async def answer_sub_question(
    assignment: WorkerInput, query: ContextQuery, label: str, context: RunContext
) -> SubAnswer | None:
    """Retrieves, writes, verifies and validates as the graph does. None if the sources do not answer `query.text`."""
    question = query.text
    evidence = await asyncio.to_thread(lambda: context.retriever.corpus.retrieve_context(query))
    relevance = await asyncio.to_thread(score_relevance, question, evidence, context.models)
    if not evidence or relevance < _MIN_RELEVANCE:
        return None
    analysis = RequestAnalysis(question=question, search_query=question, include_outdated=query.include_outdated)
    entries = {"evidence": TaskResult(task=Task(name="evidence", agent="researcher"), passages=evidence)}
    task = Task(name=label, agent="writer", context_from=["evidence"])
    update = {"task": task, "context": entries, "analysis": analysis}
    (result,) = await write_section(assignment.model_copy(update=update), context)
    state = WorkflowState(analysis=analysis, entries={**entries, label: result})
    draft = await asyncio.to_thread(DraftEditor(WorkflowView(state), context).merge_results)
    editor = DraftEditor(WorkflowView(state.model_copy(update={"draft": draft})), context)
    doubt = (await asyncio.to_thread(editor.find_doubts)).get("")
    if not draft.sections or (doubt and doubt.is_unanswered):
        return None
    section = draft.sections[0]
    if doubt or not _is_silent(section):
        return SubAnswer(section, evidence, doubt.message if doubt else "")
    if relevance < _CLEAR_RELEVANCE:
        return None
    section = await asyncio.to_thread(abstain_in_section, section, question, evidence, context)
    return SubAnswer(section, evidence, "the writer found no answer, but this passage is on the subject")


def _is_silent(section: Section) -> bool:
    """A "no" that no sentence bears out says only that the sources are silent."""
    return section.is_abstention or bool(section.answer and section.answer.kind == "no" and section.unsupported_claims)
