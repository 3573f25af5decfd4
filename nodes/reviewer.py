from ..agents.context import RunContext
from ..agents.reviewer import needs_review, request_review
from ..inference.errors import BudgetExceededError, InvalidResponseError, ModelCallError
from ..planner.revisions import has_revisions_left
from ..planner.view import WorkflowView
from ..state.stop import StopCode, StopReason
from ..state.workflow import WorkflowState, WorkflowUpdate


async def review_draft(state: WorkflowState, context: RunContext) -> WorkflowUpdate:
    """Asks the reviewer model where a draft may have gaps, and counts a revision if any task goes to the writer."""
    view, draft, verdict = WorkflowView(state), state.draft, ""
    # Unverified text comes only from store format 1, where this node also verified.
    if draft.needs_evidence or view.has_unverified_text:
        return WorkflowUpdate(tasks=[])
    tasks = [task for task in state.tasks if task.agent == "writer"]
    may_revise = has_revisions_left(view, context.config)
    if not tasks and needs_review(view, context.config.is_grounded, may_revise):
        issue = draft.review_issue
        try:
            review = await request_review(view, context)
        except (BudgetExceededError, InvalidResponseError, ModelCallError) as error:
            if isinstance(error, ModelCallError) and error.is_unreachable:
                raise
            code = error.reason.code if isinstance(error, BudgetExceededError) else StopCode.REVIEW_FAILED
            issue = StopReason(code=code, message=f"the draft could not be reviewed: {error}")
        else:
            if (verdict := review.verdict) == "revise":
                message = f"the reviewer still objects: {review.feedback or 'no reason given'}"
                issue = StopReason(code=StopCode.REVIEW_OBJECTION, message=message)
                section = next((s for s in draft.sections if s.title == review.section), draft.sections[0])
                tasks = [view.create_revision_task(section, text=review.feedback)] if may_revise else []
        draft = draft.model_copy(update={"review_issue": issue})
    await context.record_event(
        {
            "kind": "review",
            "version": len(draft.merged_task_names),
            "model_verdict": verdict,
            "revising": bool(tasks),
            "claims": [claim.model_dump(include={"text", "verdict", "reason"}) for claim in draft.claims],
        }
    )
    return WorkflowUpdate(draft=draft, tasks=tasks, revisions=state.revisions + bool(tasks))
