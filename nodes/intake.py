import asyncio

from ..agents.context import RunContext
from ..agents.request_rules import analyze_text
from ..state.workflow import WorkflowState, WorkflowUpdate


async def initialize_run(state: WorkflowState, context: RunContext) -> WorkflowUpdate:
    """Updates the index, and resets the counters and the result of the thread's previous run."""
    await context.record_warnings(*await asyncio.to_thread(context.retriever.refresh, True))
    return WorkflowUpdate(
        # A previous run in store format 1 has no analysis.
        analysis=state.analysis if state.analysis.question else analyze_text(context.config.previous_request),
        turns=0,
        revisions=0,
        tasks=[],
        corrections=[],
        outline=[],
        stop=None,
        decision="",
        status="running",
        stop_reason=None,
        stop_codes=[],
        text="",
        claims=[],
        references=[],
        rows=[],
    )
