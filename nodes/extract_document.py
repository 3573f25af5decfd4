from ..agents.context import RunContext
from ..agents.execution import execute_task
from ..agents.extractor import extract_fields
from ..state.workflow import WorkerInput, WorkflowUpdate


async def extract_document(assignment: WorkerInput, context: RunContext) -> WorkflowUpdate:
    """Retrieves, answers, verifies and validates each field for one document."""
    return await execute_task(extract_fields, assignment, context)
