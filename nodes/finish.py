import asyncio

from ..agents.context import RunContext
from ..planner.view import WorkflowView
from ..report.extraction import build_extraction_result
from ..report.results import build_run_result
from ..state.workflow import WorkflowState, WorkflowUpdate


async def finalize_run(state: WorkflowState, context: RunContext) -> WorkflowUpdate:
    """Builds the result and stores it."""
    view, config, retriever = WorkflowView(state), context.config, context.retriever
    if state.analysis.fields:
        result = build_extraction_result(view, config, await asyncio.to_thread(retriever.list_documents))
    else:
        result = await asyncio.to_thread(build_run_result, view, config, retriever.describe_unread)
    await context.record_event({"kind": "finished", "status": result.status, "stop_reason": result.stop_reason})
    return WorkflowUpdate(**dict(await context.store_result(result)))
