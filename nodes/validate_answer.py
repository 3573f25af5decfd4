import asyncio

from ..agents.context import RunContext
from ..agents.editor import DraftEditor
from ..planner.revisions import may_retrieve_again
from ..planner.view import WorkflowView
from ..state.workflow import WorkflowState, WorkflowUpdate


async def validate_answer(state: WorkflowState, context: RunContext) -> WorkflowUpdate:
    """Checks that each verified answer answers its question. The first doubt sends the orchestrator for evidence."""
    view, draft = WorkflowView(state), state.draft
    if not context.config.is_grounded or state.feedback or draft.is_edited or draft.validation_issue or state.tasks:
        return WorkflowUpdate()
    editor = DraftEditor(view, context)
    doubts = await asyncio.to_thread(editor.find_doubts)
    is_abstention = any(section.is_abstention for section in draft.sections)
    if (doubts or is_abstention) and may_retrieve_again(view, context.config):
        return WorkflowUpdate(draft=draft.model_copy(update={"needs_evidence": True}))
    return WorkflowUpdate(draft=await asyncio.to_thread(editor.apply_doubts, doubts))
