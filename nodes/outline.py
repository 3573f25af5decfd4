from ..agents.context import RunContext
from ..agents.outliner import propose_sections
from ..state.workflow import WorkflowState, WorkflowUpdate


async def create_outline(state: WorkflowState, context: RunContext) -> WorkflowUpdate:
    """Takes the user's sections. A model is asked only for a brief that names none."""
    titles = state.analysis.sections
    if not titles and state.analysis.intent == "brief" and context.config.mode != "pipeline":
        titles = await propose_sections(state.analysis, context)
    if titles:
        await context.record_event({"kind": "outline", "sections": titles})
    return WorkflowUpdate(outline=titles)
