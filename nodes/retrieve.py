from ..agents.context import RunContext
from ..agents.execution import execute_task
from ..agents.researcher import search_sources
from ..state.workflow import WorkerInput, WorkflowUpdate


async def retrieve_evidence(assignment: WorkerInput, context: RunContext) -> WorkflowUpdate:
    """Searches the sources for one question, section or added topic. Calls no chat model."""
    return await execute_task(search_sources, assignment, context)
