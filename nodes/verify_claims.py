import asyncio

from ..agents.context import RunContext
from ..agents.editor import DraftEditor
from ..planner.revisions import plan_corrections
from ..planner.view import WorkflowView
from ..state.stop import StopCode, StopReason
from ..state.workflow import WorkflowState, WorkflowUpdate


async def verify_claims(state: WorkflowState, context: RunContext) -> WorkflowUpdate:
    """Gives each new sentence a verdict. Unsupported ones become tasks for the writer while revisions are left."""
    view = WorkflowView(state)
    context.emit({"kind": "working", "agent": "reviewer", "label": "review", "section": ""})
    editor = DraftEditor(view, context)
    draft = await asyncio.to_thread(editor.merge_results)
    if view.needs_writer_retry:
        return WorkflowUpdate(draft=draft, tasks=[])
    tasks = plan_corrections(view, context.config, draft)
    if not tasks and not draft.is_edited:
        draft, replaced_count = await asyncio.to_thread(editor.postprocess_draft, draft)
        if replaced_count and replaced_count >= len(draft.claims):
            message = "the writer's answer was contradicted, so the nearest sentence of the sources stands in for it"
            draft = draft.model_copy(update={"review_issue": StopReason(code=StopCode.ANSWER_DOUBTED, message=message)})
        elif replaced_count:
            await context.record_warnings(
                f"{replaced_count} sentence(s) that the sources contradict gave way to the sources' own words."
            )
    return WorkflowUpdate(draft=draft, tasks=tasks)
