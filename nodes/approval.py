import asyncio

from ..agents.approval import request_user_decision
from ..agents.context import RunContext
from ..planner.view import WorkflowView
from ..report.markdown import strip_annotations
from ..report.results import build_run_result
from ..state.tasks import Draft, Section
from ..state.workflow import WorkflowState, WorkflowUpdate


async def approve_draft(state: WorkflowState, context: RunContext) -> WorkflowUpdate:
    """Pauses for `--review`. On resume it runs again from the top."""
    if not context.config.review or not state.draft.sections or state.decision:
        return WorkflowUpdate()
    result = await asyncio.to_thread(
        build_run_result, WorkflowView(state), context.config, context.retriever.describe_unread
    )
    await context.store_result(result.model_copy(update={"status": "awaiting_approval"}))
    decision, text = request_user_decision(
        "review_draft", result.text, result.stop_reason or "Every check passed.", strip_annotations
    )
    feedback = text if decision == "revise" else ""
    await context.record_event(
        {"kind": "approval", "decision": decision, "feedback": feedback, "step": len(state.entries)}
    )
    if decision == "revise":
        return WorkflowUpdate(decision=decision, feedback=[*state.feedback, feedback])
    if decision == "edit":
        context_from = list(dict.fromkeys(name for section in state.draft.sections for name in section.context_from))
        section = Section(text=strip_annotations(text), context_from=context_from)
        draft = Draft(sections=[section], merged_task_names=state.draft.merged_task_names, is_edited=True)
        return WorkflowUpdate(decision=decision, draft=draft, stop=None)
    return WorkflowUpdate(decision=decision)
