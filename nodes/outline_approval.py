from ..agents.approval import request_user_decision
from ..agents.context import RunContext
from ..state.results import RunResult
from ..state.workflow import WorkflowState, WorkflowUpdate


async def approve_outline(state: WorkflowState, context: RunContext) -> WorkflowUpdate:
    """Pauses for `--review-outline`. On resume it runs again from the top."""
    if not (context.config.review_outline and state.outline):
        return WorkflowUpdate()
    text = "\n".join(f"- {title}" for title in state.outline)
    await context.store_result(
        RunResult(thread_id=None, status="awaiting_approval", stop_reason="this is the outline", text=text)
    )
    decision, text = request_user_decision("review_outline", text, "One section per line.")
    await context.record_event({"kind": "approval", "decision": decision, "feedback": "", "step": 0})
    if decision in ("edit", "revise"):
        titles = [title for line in text.replace(";", "\n").splitlines() if (title := line.strip("-*# \t"))]
        return WorkflowUpdate(outline=list(dict.fromkeys(titles)))
    return WorkflowUpdate(decision="reject" if decision == "reject" else "")
