from ..agents.context import RunContext
from ..agents.execution import execute_task
from ..agents.writer import write_section
from ..state.workflow import WorkerInput, WorkflowUpdate


async def write_draft(assignment: WorkerInput, context: RunContext) -> WorkflowUpdate:
    """Writes or revises one section."""
    return await execute_task(write_section, assignment, context)
